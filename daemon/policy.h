/* policy.h - decide the fate of a node and of a job; no I/O and no clock */
#ifndef DAEMON_POLICY_H
#define DAEMON_POLICY_H

#include "common/finding.h"
#include "daemon/request.h"
#include "sched/slurm.h"

enum node_fate {
    NODE_UNCHANGED, /* no news: whatever the scheduler shows may stay */
    NODE_CLEAR,
    NODE_FLAG,
    NODE_DRAIN,
};

struct decision {
    enum node_fate fate;
    const struct finding *cause; /* for NODE_FLAG and NODE_DRAIN */
    bool condemned;              /* the cause drains the node, now or at the next job */
};

struct decision policy_decide_node(const GPtrArray *findings, enum event event, int64_t uptime);

/* Whether the node's faults would harm the job that `request` is about to start. */
bool policy_bears_on_job(const GPtrArray *findings, const struct request *request);

/* How many nodes of a cluster mpivet may have drained at once. */
unsigned policy_drain_budget(unsigned nodes);

#define POLICY_MAX_REQUEUES 3

/* Why a job that is starting on a condemned node must run there, or NULL if it is requeued. */
const char *policy_why_job_stays(const struct slurm_job *job, bool node_is_out);

#endif
