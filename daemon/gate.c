/* gate.c - one request's way through the daemon: findings, policy, action, record */
#include "daemon/gate.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "checks/checker.h"
#include "common/quantity.h"
#include "daemon/actor.h"
#include "daemon/peers.h"
#include "daemon/poster.h"
#include "daemon/usher.h"
#include "sched/slurm.h"
#include "sched/slurm_conf.h"

#define MAX_GATES 64
#define MAX_ROUNDS 4
#define TIME_FOR_ACTING (3 * SECOND)
#define MIN_ROUND_GAP (100 * MILLISECOND)

static const struct finding_kind bad_reload = {
    "daemon.reload-refused", STATUS_WARN, OWNER_UNKNOWN,
    "correct the file until `mpivet config check` passes, and reload again"};

struct gate {
    struct site site;
    struct checker *checker;
    struct relay *relay;
    struct account *account;
    struct actor *actor;
    struct poster *poster;
    struct usher *usher;
    GThreadPool *pool;
    int clients; /* that are waiting for an answer */
    char *reload_problem;

    GMutex lock;
    GCond news;
    bool has_news;
    GPtrArray *findings;
    int64_t checked;       /* when the inspection behind `findings` ended */
    GPtrArray *partitions; /* that hold this node */
    int64_t next_reading;  /* of slurm.conf */
};

struct ticket {
    struct request request;
    int client; /* or -1 */
    int64_t deadline;
    struct gate *gate;
    enum status status;
};

static enum occasion occasion_of(const struct request *request)
{
    if (request->event == EVENT_EPILOG)
        return request->job_failed ? OCCASION_JOB_FAILED : OCCASION_JOB_END;
    if (request->event == EVENT_PROLOG)
        return request->one_cpu ? OCCASION_SMALL_JOB : OCCASION_JOB_START;
    if (request->event == EVENT_RECOVERY)
        return OCCASION_RECOVERY;
    return request->event == EVENT_HEALTH ? OCCASION_HEALTH : OCCASION_ROUTINE;
}

static int64_t uptime(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND;
}

static bool is_waiting(void *data)
{
    const struct ticket *ticket = data;

    return g_get_monotonic_time() < ticket->deadline
           && poll(&(struct pollfd){ticket->client, POLLRDHUP}, 1, 0) == 0;
}

static void was_told(void *data)
{
    const struct ticket *ticket = data;

    poster_forget_job(ticket->gate->poster, ticket->request.job);
}

static bool has_match(const GPtrArray *findings, const struct finding *wanted)
{
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];

        if (finding->kind == wanted->kind && g_strcmp0(finding->stack, wanted->stack) == 0)
            return true;
    }
    return false;
}

/* Keeps the findings for status, and logs the ones that are new. */
static void record(struct gate *gate, GPtrArray *findings, int64_t checked)
{
    g_mutex_lock(&gate->lock);
    if (checked >= gate->checked) {
        for (guint i = 0; i < findings->len; i++) {
            const struct finding *f = findings->pdata[i];

            if (!(f->kind->traits & TRAIT_PENDING) && !has_match(gate->findings, f))
                g_message("%s %s%s%s: %s (%s)", status_name(f->kind->status), f->kind->id,
                          f->stack ? " " : "", f->stack ? f->stack : "", f->summary, f->observed);
        }
        g_ptr_array_unref(gate->findings);
        gate->findings = g_ptr_array_ref(findings);
        gate->checked = checked;
    }
    g_mutex_unlock(&gate->lock);
}

static void hang_up(struct ticket *ticket)
{
    close(ticket->client);
    ticket->client = -1;
    g_atomic_int_add(&ticket->gate->clients, -1);
}

static void answer(void *data)
{
    struct ticket *ticket = data;

    if (ticket->client < 0)
        return;
    dprintf(ticket->client, "done %s\n", status_name(ticket->status));
    hang_up(ticket);
}

static GPtrArray *inspect(struct gate *gate, const struct ticket *ticket)
{
    const struct request *request = &ticket->request;
    g_autoptr(GPtrArray) nodes = request->hosts && request->event == EVENT_PROLOG
                                     ? hostlist_expand(request->hosts, NULL)
                                     : NULL;
    struct visit visit = {occasion_of(request),
                          ticket->deadline - TIME_FOR_ACTING,
                          NULL,
                          request->one_node,
                          request->job,
                          nodes,
                          request->gpus};
    GPtrArray *findings = checker_run(gate->checker, &visit);

    relay_confer(gate->relay, &visit, findings);
    return findings;
}

static GPtrArray *partitions_for(struct gate *gate, const struct request *request)
{
    GPtrArray *partitions = NULL;

    g_mutex_lock(&gate->lock);
    partitions = *request->partition ? hostlist_new() : g_ptr_array_ref(gate->partitions);
    g_mutex_unlock(&gate->lock);
    if (*request->partition)
        hostlist_add(partitions, request->partition);
    return partitions;
}

static void pass_through(struct gate *gate, struct ticket *ticket)
{
    const struct request *request = &ticket->request;
    g_autoptr(GPtrArray) findings = inspect(gate, ticket);
    g_autoptr(GPtrArray) partitions = partitions_for(gate, request);
    struct held_job job = {request->job, is_waiting, was_told, ticket};
    struct brief brief = {
        findings,
        {gate->site.config, request->event, uptime(), request->one_node, partitions},
        g_get_monotonic_time(),
        ticket->deadline,
        request->job ? &job : NULL,
        answer,
        ticket};

    ticket->status = findings_status(findings);
    record(gate, findings, brief.checked);
    poster_update(gate->poster, findings, &brief.situation, request->job);
    brief.deadline = MIN(brief.deadline, brief.checked + gate->site.config->deadline);
    actor_apply(gate->actor, &brief);
    answer(ticket);
}

static void serve_ticket(void *task, void *data)
{
    struct gate *gate = data;
    g_autofree struct ticket *ticket = task;

    /* With no time left the checks could only time out, which would flag a healthy node. */
    if (g_get_monotonic_time() < ticket->deadline - TIME_FOR_ACTING)
        pass_through(gate, ticket);
    else
        hang_up(ticket);
    request_clear(&ticket->request);
}

static void on_news(void *data)
{
    struct gate *gate = data;

    g_mutex_lock(&gate->lock);
    gate->has_news = true;
    g_cond_signal(&gate->news);
    g_mutex_unlock(&gate->lock);
}

/* The file may be on a server that hangs, so the next reading is put off until this one ends. */
static void read_slurm_conf(struct gate *gate)
{
    g_autoptr(SlurmConf) conf = NULL;
    g_autoptr(GPtrArray) partitions = NULL;
    g_autofree char *self = NULL;
    bool due = false;

    g_mutex_lock(&gate->lock);
    due = g_get_monotonic_time() >= gate->next_reading;
    gate->next_reading = due ? G_MAXINT64 : gate->next_reading;
    g_mutex_unlock(&gate->lock);
    if (!due)
        return;
    conf = slurm_conf_load(NULL);
    if (conf) {
        roster_set_members(gate->site.roster, slurm_conf_members(conf));
        self = roster_self(gate->site.roster);
        partitions = slurm_conf_partitions(conf, self);
    }
    g_mutex_lock(&gate->lock);
    if (partitions) {
        g_ptr_array_unref(gate->partitions);
        gate->partitions = g_steal_pointer(&partitions);
    }
    gate->next_reading =
        g_get_monotonic_time() + config_round_interval(gate->site.config) * (conf ? 5 : 1);
    g_mutex_unlock(&gate->lock);
}

static void make_round(void *task, void *data)
{
    struct gate *gate = data;
    const struct config *config = gate->site.config;
    bool recovery = actor_wants_recovery(gate->actor);
    struct ticket ticket = {{recovery ? EVENT_RECOVERY : EVENT_ROUTINE}, -1};

    read_slurm_conf(gate);
    ticket.deadline =
        g_get_monotonic_time() + config->deadline + (recovery ? 5 * config->proof_timeout : 0);
    pass_through(gate, &ticket);
}

/* Rounds may overlap, so that one waiting for a slow controller does not leave status stale. */
static void *make_rounds(void *data)
{
    struct gate *gate = data;
    GThreadPool *pool = g_thread_pool_new(make_round, gate, MAX_ROUNDS, FALSE, NULL);
    int64_t interval = config_round_interval(gate->site.config);

    for (;;) {
        int64_t next = 0;

        if (g_thread_pool_unprocessed(pool) == 0)
            g_thread_pool_push(pool, gate, NULL);
        g_usleep(MIN_ROUND_GAP);
        next = g_get_monotonic_time() + (int64_t)((double)interval * g_random_double_range(0.5, 1));
        g_mutex_lock(&gate->lock);
        while (!gate->has_news && g_cond_wait_until(&gate->news, &gate->lock, next))
            continue;
        gate->has_news = false;
        g_mutex_unlock(&gate->lock);
    }
    return NULL;
}

struct gate *gate_create(const struct site *site, const char *socket_path)
{
    struct gate *gate = g_new0(struct gate, 1);

    g_mutex_init(&gate->lock);
    g_cond_init(&gate->news);
    gate->site = *site;
    gate->site.changed = on_news;
    gate->site.is_idle = site->config->observe ? NULL : slurm_is_idle;
    gate->site.data = gate;
    gate->findings = findings_new();
    gate->checker = checker_create(&gate->site, NULL);
    gate->relay = relay_create(&gate->site, gate->checker);
    if (site->config->relay)
        peers_start((uint16_t)site->config->peer_port, gate->relay);
    gate->account = account_create(&gate->site);
    gate->actor = actor_create(&gate->site, gate->account);
    gate->poster = poster_create(&gate->site, socket_path);
    gate->usher = usher_create(gate->relay);
    gate->partitions = hostlist_new();
    read_slurm_conf(gate);
    gate->pool = g_thread_pool_new(serve_ticket, gate, MAX_GATES, FALSE, NULL);
    g_thread_unref(g_thread_new("rounds", make_rounds, gate));
    return gate;
}

void gate_submit(struct gate *gate, const struct request *request, uid_t uid, int client)
{
    struct ticket *ticket = NULL;
    int64_t allowed = gate->site.config->deadline;

    if (request->event == EVENT_CLAIM) {
        usher_submit(gate->usher, request, uid, client);
        return;
    }
    ticket = g_new(struct ticket, 1);
    *ticket = (struct ticket){*request, client, g_get_monotonic_time() + allowed, gate};
    ticket->request.gpus = g_strdup(request->gpus);
    ticket->request.hosts = g_strdup(request->hosts);
    if (*request->node)
        roster_set_self(gate->site.roster, request->node);
    g_atomic_int_inc(&gate->clients);
    dprintf(client, "wait %d\n", (int)(allowed / MILLISECOND));
    g_thread_pool_push(gate->pool, ticket, NULL);
}

bool gate_is_idle(struct gate *gate)
{
    return g_atomic_int_get(&gate->clients) == 0;
}

void gate_note_bad_reload(struct gate *gate, const char *problem)
{
    g_free(gate->reload_problem);
    gate->reload_problem = g_strdup(problem);
}

char *gate_status(struct gate *gate)
{
    g_autofree char *node = roster_self(gate->site.roster);
    g_autoptr(GPtrArray) findings = findings_new();
    g_autofree char *line = NULL;
    g_autoptr(json_t) report = NULL;
    int64_t checked = 0;

    g_mutex_lock(&gate->lock);
    findings_extend(findings, gate->findings);
    checked = gate->checked;
    g_mutex_unlock(&gate->lock);
    if (gate->reload_problem) {
        struct finding *finding =
            findings_add(findings, &bad_reload, "the new config was refused, so the old one holds");

        finding_observed(finding, "%s", gate->reload_problem);
        finding_expected(finding, "a valid file");
    }
    report = findings_to_json(findings, node);
    json_object_set_new(report, "mode",
                        json_string(gate->site.config->observe ? "observe" : "enforce"));
    account_report(gate->account, report);
    if (checked)
        json_object_set_new(
            report, "checked_at",
            json_integer((g_get_real_time() - g_get_monotonic_time() + checked) / SECOND));
    line = json_dumps(report, JSON_COMPACT);
    return g_strconcat(line, "\n", NULL);
}
