/* mpi.c - every MPI stack must hold a proof that real ranks work on the node as it is now */
#include <inttypes.h>

#include "checks/fingerprint.h"
#include "checks/mpi/cache.h"
#include "checks/mpi/discover.h"

static const struct finding_kind no_stack = {
    "mpi.no-stack", STATUS_UNKNOWN, OWNER_UNKNOWN,
    "list the site's MPI installations under stacks in " CONFIG_PATH, TRAIT_NO_VERDICT};

struct mpi {
    const struct site *site;
    GPtrArray *stacks;
    GPtrArray *caches;
};

static void *create(const struct site *site)
{
    struct mpi *mpi = g_new(struct mpi, 1);
    struct provers *provers = provers_create();

    mpi->site = site;
    mpi->stacks = site->config->stacks ? site->config->stacks : discover_stacks();
    mpi->caches = g_ptr_array_new();
    for (guint i = 0; i < mpi->stacks->len; i++)
        g_ptr_array_add(mpi->caches, cache_create(site, mpi->stacks->pdata[i], provers));
    return mpi;
}

static void run(void *state, struct inspection *inspection)
{
    const struct mpi *mpi = state;

    g_string_append_printf(inspection->fingerprint, "%" PRIu64 " %" PRIu64 "\n",
                           (uint64_t)inspection->limits.memlock.rlim_cur,
                           (uint64_t)inspection->limits.nofile.rlim_cur);
    fingerprint_node(inspection->fingerprint, mpi->site->sysfs);
}

/* All proofs are started before any is waited for: they mostly sleep, so they overlap well. */
static void await(void *state, struct inspection *inspection)
{
    const struct mpi *mpi = state;
    g_autofree bool *valid = g_new0(bool, mpi->caches->len + 1);

    for (guint i = 0; i < mpi->caches->len; i++)
        valid[i] = cache_validate(mpi->caches->pdata[i], inspection);
    /* A fault that is the node's own is verdict enough, and acting on it should not be delayed. */
    if (inspection->occasion == OCCASION_JOB_START && findings_condemn(inspection->findings))
        inspection->occasion = OCCASION_ROUTINE;
    for (guint i = 0; i < mpi->caches->len; i++)
        cache_report(mpi->caches->pdata[i], inspection, valid[i]);
    if (mpi->caches->len == 0) {
        struct finding *finding = findings_add(inspection->findings, &no_stack,
                                               "no MPI was tested, because none was found");

        finding_observed(finding, "%s",
                         mpi->site->config->stacks ? "an empty list of stacks"
                                                   : "no MPI library in the usual places");
        finding_expected(finding, "at least one MPI stack");
    }
}

const struct check mpi_check = {.name = "mpi", .create = create, .run = run, .await = await};
