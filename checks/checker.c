/* checker.c - run the table of checks */
#include "checks/checker.h"

#include <inttypes.h>

#include "checks/blame.h"
#include "checks/cache.h"
#include "checks/limits/slurmd.h"
#include "common/quantity.h"

#define STUCK_AFTER (5 * SECOND)

static const struct check *const checks[] = {&shm_check, &limits_check, &fabric_check,
                                             &mpi_check, &gpu_check,    &site_check};
#define CHECK_COUNT G_N_ELEMENTS(checks)

static const struct finding_kind stuck = {
    "gate.stuck", STATUS_UNKNOWN, OWNER_UNKNOWN,
    "look for a hung file system or device: cat /proc/$(pidof mpivetd)/task/*/stack"};

struct checker {
    bool enabled[CHECK_COUNT];
    void *states[CHECK_COUNT];
    const struct site *site;
    struct slurmd *slurmd;
    GPtrArray *caches;

    GMutex lock;
    GCond freed;
    int64_t busy_since; /* when the inspection now in the live checks entered them, or 0 */
    struct limits limits;
};

const char **checker_names(void)
{
    const char **names = g_new0(const char *, CHECK_COUNT + 2);

    for (size_t i = 0; i < CHECK_COUNT; i++)
        names[i] = checks[i]->name;
    names[CHECK_COUNT] = "relay";
    return names;
}

struct checker *checker_create(const struct site *site, const char *const *only)
{
    struct checker *checker = g_new0(struct checker, 1);
    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    struct provers *provers = provers_create();

    g_mutex_init(&checker->lock);
    g_cond_init(&checker->freed);
    checker->slurmd = slurmd_create();
    getrlimit(RLIMIT_MEMLOCK, &checker->limits.memlock);
    getrlimit(RLIMIT_NOFILE, &checker->limits.nofile);
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        checker->enabled[i] = !only || g_strv_contains(only, checks[i]->name);
        if (checker->enabled[i])
            checker->states[i] = checks[i]->create(site, subjects);
    }
    checker->site = site;
    checker->caches = g_ptr_array_new();
    for (guint i = 0; i < subjects->len; i++)
        g_ptr_array_add(checker->caches, cache_create(subjects->pdata[i], provers));
    return checker;
}

static bool take_turn(struct checker *checker, int64_t deadline)
{
    bool taken = false;

    g_mutex_lock(&checker->lock);
    while (checker->busy_since) {
        int64_t limit = MIN(deadline, checker->busy_since + STUCK_AFTER);

        if (g_get_monotonic_time() >= limit)
            break;
        g_cond_wait_until(&checker->freed, &checker->lock, limit);
    }
    taken = !checker->busy_since;
    if (taken)
        checker->busy_since = g_get_monotonic_time();
    g_mutex_unlock(&checker->lock);
    return taken;
}

static void end_turn(struct checker *checker, const struct inspection *inspection)
{
    g_mutex_lock(&checker->lock);
    checker->limits = inspection->limits;
    checker->busy_since = 0;
    g_cond_signal(&checker->freed);
    g_mutex_unlock(&checker->lock);
}

static void run_live(struct checker *checker, struct inspection *inspection)
{
    inspection->limits_source = !slurmd_limits(checker->slurmd, &inspection->limits)
                                    ? "this process"
                                : checker->site->config->lsf ? "sbatchd"
                                                             : "slurmd";
    g_string_append_printf(inspection->fingerprint, "%" PRIu64 " %" PRIu64 "\n",
                           (uint64_t)inspection->limits.memlock.rlim_cur,
                           (uint64_t)inspection->limits.nofile.rlim_cur);
    fingerprint_node(inspection->fingerprint, checker->site->sysfs);
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        if (checker->enabled[i] && checks[i]->run)
            checks[i]->run(checker->states[i], inspection);
    }
}

/* All proofs are started before any is waited for: they mostly sleep, so they overlap well. */
static void consult_proofs(struct checker *checker, struct inspection *inspection)
{
    const struct finding *fault = findings_condemn(inspection->findings);
    g_autofree bool *valid = g_new0(bool, checker->caches->len + 1);

    for (guint i = 0; i < checker->caches->len; i++)
        valid[i] = cache_validate(checker->caches->pdata[i], inspection);
    /* A fault that settles the job's fate is verdict enough, and acting should not be delayed. */
    if (inspection->visit.occasion == OCCASION_JOB_START && fault
        && finding_bears_on_job(fault, inspection->visit.one_node))
        inspection->visit.occasion = OCCASION_GLANCE;
    for (guint i = 0; i < checker->caches->len; i++)
        cache_report(checker->caches->pdata[i], inspection, valid[i]);
}

struct limits checker_limits(struct checker *checker)
{
    struct limits limits;

    g_mutex_lock(&checker->lock);
    limits = checker->limits;
    g_mutex_unlock(&checker->lock);
    return limits;
}

GPtrArray *checker_run(struct checker *checker, const struct visit *visit)
{
    g_autoptr(GString) fingerprint = g_string_sized_new(1024);
    struct inspection inspection = {
        .visit = *visit,
        .started = g_get_monotonic_time(),
        .fingerprint = fingerprint,
        .findings = findings_new(),
    };

    if (!take_turn(checker, visit->deadline)) {
        struct finding *finding =
            findings_add(inspection.findings, &stuck, "an earlier check has not returned");

        finding_observed(finding, "no answer for seconds");
        finding_expected(finding, "an answer in a millisecond");
        return inspection.findings;
    }
    run_live(checker, &inspection);
    end_turn(checker, &inspection);
    consult_proofs(checker, &inspection);
    inspection.visit = *visit;
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        if (checker->enabled[i] && checks[i]->conclude)
            checks[i]->conclude(checker->states[i], &inspection);
    }
    blame_assign(inspection.findings);
    return inspection.findings;
}
