/* recorder.c - write history and metrics from a thread of its own, so that no job waits for a disk
 */
#include "daemon/recorder.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "checks/memory.h"
#include "common/history.h"
#include "common/quantity.h"
#include "daemon/metrics.h"
#include "plugin/client.h"

#define MAX_QUEUED 4096
#define METRICS_EVERY (15 * SECOND)
#define LOSS_IS_NEWS (24 * HOUR)

static const struct finding_kind no_history = {
    "daemon.history", STATUS_WARN, OWNER_NODE,
    "see that the state folder is on a local disk with room; verdicts do not depend on it"};
static const struct finding_kind no_metrics = {
    "daemon.metrics", STATUS_WARN, OWNER_NODE,
    "create the folder of metrics_file, or make room in it"};

struct recorder {
    const struct site *site;
    json_t *(*status)(void *data);
    void *data;
    GThreadPool *pool;
    char *path, *missed_path;

    /* Its thread's alone. */
    struct history *history;
    struct counts counts;
    char *published; /* the verdict and action in the metrics */
    int64_t publish_at;

    GMutex lock;
    char *history_problem, *metrics_problem, *loss;
    int64_t lost_at;
    json_t *unchecked;
};

/* Takes over `problem`, and logs it if it is news. */
static void set_problem(struct recorder *recorder, char **field, char *problem)
{
    g_mutex_lock(&recorder->lock);
    if (problem && (!*field || field == &recorder->loss))
        g_message("%s", problem);
    g_free(*field);
    *field = problem;
    recorder->lost_at = field == &recorder->loss ? g_get_monotonic_time() : recorder->lost_at;
    g_mutex_unlock(&recorder->lock);
}

/* What `sqlite3 .recover` may yet save is kept. */
static void set_aside(struct recorder *recorder, const GError *error)
{
    static const char *const suffixes[] = {"", "-wal", "-shm"};

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *from = g_strconcat(recorder->path, suffixes[i], NULL);
        g_autofree char *to = g_strconcat(recorder->path, ".corrupt", suffixes[i], NULL);

        unlink(to);
        rename(from, to);
    }
    set_problem(recorder, &recorder->loss,
                g_strdup_printf("the history was corrupt (%s), and is now %s.corrupt",
                                error->message, recorder->path));
}

static bool try_keeping(struct recorder *recorder, const json_t *entry, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(recorder->path);

    if (!recorder->history) {
        g_mkdir_with_parents(folder, 0755);
        recorder->history =
            history_open(recorder->path, MAX(recorder->site->config->history_size, MIB), error);
    }
    if (recorder->history && history_append(recorder->history, entry, error))
        return true;
    g_clear_pointer(&recorder->history, history_close);
    return false;
}

static void keep(struct recorder *recorder, const json_t *entry)
{
    g_autoptr(GError) error = NULL;

    if (!try_keeping(recorder, entry, &error) && error->code == HISTORY_CORRUPT) {
        set_aside(recorder, error);
        g_clear_error(&error);
        try_keeping(recorder, entry, &error);
    }
    set_problem(recorder, &recorder->history_problem,
                error ? g_strdup_printf("cannot write %s: %s", recorder->path, error->message)
                      : NULL);
}

/* Each line of that file is "TIME JOB" (see plugin/client.h). */
static void take_in_missed_jobs(struct recorder *recorder)
{
    g_autofree char *taken = g_strconcat(recorder->missed_path, ".taken", NULL);
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = NULL;

    if (rename(recorder->missed_path, taken) < 0 || !g_file_get_contents(taken, &text, NULL, NULL))
        return;
    lines = g_strsplit(text, "\n", -1);
    for (size_t i = 0; lines[i] && *lines[i]; i++) {
        char *rest = NULL;
        json_int_t time = g_ascii_strtoll(lines[i], &rest, 10);
        json_int_t job = g_ascii_strtoll(rest, NULL, 10);
        g_autoptr(json_t) entry = json_pack("{s:I, s:s, s:I, s:s}", "time", time, "event",
                                            "unchecked", "job", job, "status", "unknown");

        keep(recorder, entry);
        g_message("job %lld started unchecked", job);
        g_mutex_lock(&recorder->lock);
        json_decref(recorder->unchecked);
        recorder->unchecked =
            json_pack("{s:I, s:I, s:I}", "count", (json_int_t)++recorder->counts.unchecked,
                      "last_job", job, "last_at", time);
        g_mutex_unlock(&recorder->lock);
    }
    unlink(taken);
}

static void publish(struct recorder *recorder, const json_t *entry)
{
    const char *path = recorder->site->config->metrics_file;
    g_autofree char *key = g_strconcat(member_text(entry, "status"), member_text(entry, "action"),
                                       member_text(entry, "job_action"), NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) report = NULL;
    g_autofree char *text = NULL;

    if (!path
        || (g_strcmp0(key, recorder->published) == 0 && !member_is(entry, "event", "round")
            && g_get_monotonic_time() < recorder->publish_at))
        return;
    report = recorder->status(recorder->data);
    text = metrics_format(report, &recorder->counts);
    g_file_set_contents(path, text, -1, &error);
    set_problem(recorder, &recorder->metrics_problem, error ? g_strdup(error->message) : NULL);
    g_free(recorder->published);
    recorder->published = g_steal_pointer(&key);
    recorder->publish_at = g_get_monotonic_time() + METRICS_EVERY;
}

static void record(void *task, void *data)
{
    struct recorder *recorder = data;
    g_autoptr(json_t) entry = task;
    const char *job_action = member_text(entry, "job_action");

    if (member_is(entry, "event", "prolog")) {
        recorder->counts.gates++;
        recorder->counts.seconds += json_number_value(json_object_get(entry, "ms")) / 1000;
    }
    recorder->counts.moved +=
        strstr(job_action, " was requeued") || strstr(job_action, " was cancelled");
    take_in_missed_jobs(recorder);
    keep(recorder, entry);
    publish(recorder, entry);
}

struct recorder *recorder_create(const struct site *site, const char *socket_path,
                                 json_t *(*status)(void *data), void *data)
{
    struct recorder *recorder = g_new(struct recorder, 1);

    *recorder = (struct recorder){site, status, data, .path = memory_history_path(site),
                                  .missed_path = g_strconcat(socket_path, CLIENT_MISSED, NULL)};
    g_mutex_init(&recorder->lock);
    recorder->pool = g_thread_pool_new(record, recorder, 1, FALSE, NULL);
    return recorder;
}

void recorder_submit(struct recorder *recorder, json_t *entry)
{
    if (entry && g_thread_pool_unprocessed(recorder->pool) < MAX_QUEUED) {
        g_thread_pool_push(recorder->pool, entry, NULL);
        return;
    }
    json_decref(entry);
    set_problem(recorder, &recorder->history_problem,
                g_strdup_printf("%s does not keep up, so entries are lost", recorder->path));
}

static void add_problem(GPtrArray *findings, const struct finding_kind *kind, const char *summary,
                        const char *problem)
{
    struct finding *finding = problem ? findings_add(findings, kind, "%s", summary) : NULL;

    if (!finding)
        return;
    finding_observed(finding, "%s", problem);
    finding_expected(finding, "a file that can be written and read back");
}

json_t *recorder_report(struct recorder *recorder, GPtrArray *findings)
{
    json_t *unchecked = NULL;

    g_mutex_lock(&recorder->lock);
    add_problem(findings, &no_history, "history is not being kept", recorder->history_problem);
    if (g_get_monotonic_time() < recorder->lost_at + LOSS_IS_NEWS)
        add_problem(findings, &no_history, "history has started afresh", recorder->loss);
    add_problem(findings, &no_metrics, "metrics are not being written", recorder->metrics_problem);
    unchecked = json_deep_copy(recorder->unchecked);
    g_mutex_unlock(&recorder->lock);
    return unchecked;
}
