/* hint.c - take a request that a user's own process has made for no more than it is */
#include "daemon/hint.h"

#include <string.h>

#include "common/quantity.h"
#include "sched/sched.h"

/* Enough for the elements of an array to fill a large host at once. */
#define BURST (32 * SECOND)
#define COST (60 * MILLISECOND)
#define COST_WITH_HOSTS SECOND
#define MAX_USERS 1024

struct allowances {
    GHashTable *paid_until; /* by uid: when all that it has spent will have been earned again */
};

struct allowances *allowances_create(void)
{
    struct allowances *allowances = g_new(struct allowances, 1);

    allowances->paid_until = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return allowances;
}

struct debt {
    gint64 uid;
    int64_t until;
};

static gboolean is_paid(void *debt, void *unused, void *now)
{
    return ((struct debt *)debt)->until < *(int64_t *)now;
}

int64_t allowance_spend(struct allowances *allowances, uid_t uid, const struct request *request)
{
    int64_t now = g_get_monotonic_time();
    struct debt *debt = NULL;

    if (g_hash_table_size(allowances->paid_until) > MAX_USERS)
        g_hash_table_foreach_remove(allowances->paid_until, is_paid, &now);
    debt = g_hash_table_lookup(allowances->paid_until, &(gint64){uid});
    if (!debt) {
        debt = g_new0(struct debt, 1);
        debt->uid = uid;
        g_hash_table_add(allowances->paid_until, debt);
    }
    if (debt->until > now + BURST)
        return 0;
    debt->until = MAX(debt->until, now)
                  + (request->hosts && strpbrk(request->hosts, ",[") ? COST_WITH_HOSTS : COST);
    return debt->until;
}

/* The members among `list`, each once and in order, joined by commas. */
static char *keep_members(const char *list, struct roster *roster)
{
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GString *kept = g_string_new(NULL);

    for (size_t i = 0; names[i]; i++) {
        if (roster_has(roster, names[i]) && g_hash_table_add(seen, names[i]))
            g_string_append_printf(kept, "%s%s", kept->len ? "," : "", names[i]);
    }
    return g_string_free(kept, FALSE);
}

void hint_tame(struct request *request, struct roster *roster)
{
    g_autofree char *hosts = request->hosts;
    g_autofree char *gpus = request->gpus;

    request->hosts = keep_members(hosts, roster);
    request->gpus = gpus ? g_strdup("some") : NULL;
}

static bool has_uid(const char *user, uid_t uid, int64_t deadline)
{
    /* A command can be given up on, where a call to NSS cannot. */
    g_autofree char *output = sched_run((const char *[]){"id", "-u", "--", user, NULL},
                                        (const char *[]){NULL}, deadline, NULL);

    return output && g_ascii_strtoull(output, NULL, 10) == uid;
}

/* The order of hosts is the scheduler's own affair. */
static bool are_among(const char *some, const char *all)
{
    g_auto(GStrv) wanted = g_strsplit(some, ",", -1);
    g_auto(GStrv) names = g_strsplit(all, ",", -1);
    g_autoptr(GHashTable) set = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; names[i]; i++)
        g_hash_table_add(set, names[i]);
    for (size_t i = 0; wanted[i]; i++) {
        if (!g_hash_table_contains(set, wanted[i]))
            return false;
    }
    return true;
}

static const char *find_falsehood(const struct sched_job *job, const struct request *request,
                                  const char *self, uid_t uid, int64_t deadline)
{
    if (!are_among(self, job->nodes) || !are_among(request->hosts, job->nodes))
        return "it has other hosts";
    if (*request->partition && g_strcmp0(job->partition, request->partition) != 0)
        return "it is in another queue";
    if (request->event == EVENT_PROLOG && !job->running)
        return "it is not running";
    return uid == 0 || has_uid(job->user, uid, deadline) ? NULL : "it is someone else's";
}

bool hint_is_true(const struct site *site, const struct request *request, uid_t uid,
                  int64_t deadline)
{
    g_autofree char *self = roster_self(site->roster);
    g_autoptr(GError) error = NULL;
    g_autoptr(SchedJob) job = site->scheduler->load_job(
        site->scheduler, (struct job_id){request->job, request->index}, deadline, &error);
    const char *falsehood =
        job ? find_falsehood(job, request, self, uid, deadline) : error->message;

    if (falsehood)
        g_message("not acting for uid %u's job %u: %s", (unsigned)uid, request->job, falsehood);
    return !falsehood;
}
