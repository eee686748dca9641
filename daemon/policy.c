/* policy.c - decide the fate of a node and of a job; no I/O and no clock */
#include "daemon/policy.h"

#include "common/quantity.h"

#define BOOT_GRACE (2 * MINUTE)
#define TIME_TO_SETTLE (5 * MINUTE)

/* The daemon's own rounds never drain: they also run while an admin works on a node, and before
 * slurmd is up. A health check just after boot may find a node that is merely not ready. */
static bool may_drain(const struct finding *cause, enum event event, int64_t uptime)
{
    if ((cause->kind->traits & TRAIT_SETTLES) && uptime < TIME_TO_SETTLE)
        return false;
    return event == EVENT_PROLOG || event == EVENT_EPILOG
           || (event == EVENT_HEALTH && uptime >= BOOT_GRACE);
}

struct decision policy_decide_node(const GPtrArray *findings, enum event event, int64_t uptime)
{
    const struct finding *worst = findings_condemn(findings);
    bool pending = false;

    if (worst)
        return (struct decision){may_drain(worst, event, uptime) ? NODE_DRAIN : NODE_FLAG, worst,
                                 true};
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];
        const struct finding_kind *kind = finding->kind;

        pending |= kind->traits & TRAIT_PENDING;
        if (!(kind->traits & TRAIT_NO_VERDICT)
            && kind->status > (worst ? worst->kind->status : STATUS_WARN))
            worst = finding;
    }
    if (worst)
        return (struct decision){NODE_FLAG, worst};
    return (struct decision){pending ? NODE_UNCHANGED : NODE_CLEAR};
}

/* A one-node job is spared a fault between nodes, unless MPI has also failed on the node. */
bool policy_bears_on_job(const GPtrArray *findings, const struct request *request)
{
    if (request->event != EVENT_PROLOG || !request->job)
        return false;
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];

        if (finding->kind->status == STATUS_FAIL && finding->owner == OWNER_NODE
            && finding_bears_on_job(finding, request->one_node))
            return true;
    }
    return false;
}

unsigned policy_drain_budget(unsigned nodes)
{
    return MAX(2, nodes / 50);
}

const char *policy_why_job_stays(const struct slurm_job *job, bool node_is_out)
{
    if (!job->batch)
        return "it is not a batch job";
    if (!job->requeue)
        return "it may not be requeued";
    if (!job->starting)
        return "it has been running for a while";
    if (job->our_requeues >= POLICY_MAX_REQUEUES)
        return "mpivet has requeued it enough";
    if (!node_is_out)
        return "the node stays in service";
    return NULL;
}
