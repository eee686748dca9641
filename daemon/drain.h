/* drain.h - flag or drain this node, touching only what is mpivet's own, within the drain budget */
#ifndef DAEMON_DRAIN_H
#define DAEMON_DRAIN_H

#include "sched/slurm.h"

enum drain_result {
    DRAIN_ERROR,
    DRAIN_DONE,
    DRAIN_ALREADY_OUT,
    DRAIN_OVER_BUDGET, /* flagged instead */
    DRAIN_CONTESTED,   /* flagged, because other nodes' claims were in the way until the deadline */
    DRAIN_NOT_OURS,    /* someone else's state or notes are in the way; flagged if possible */
};

/* Shows `text` as the node's flag, or with NULL removes the flag. Writes only on a change, and
 * does nothing where the site uses both Comment and Extra. */
bool flag_node(const struct slurm_node *node, const char *text, int64_t deadline, GError **error);

/* Drains `node` for `text`, unless that would exceed the budget, however many try at once. */
enum drain_result drain_node(const struct slurm_node *node, const char *text, int64_t deadline,
                             GError **error);

#endif
