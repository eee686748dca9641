/* workaround.h - whether a job meets a failing stack, and whether it may be given the cure */
#ifndef CHECKS_ENV_WORKAROUND_H
#define CHECKS_ENV_WORKAROUND_H

#include "checks/env/launch.h"
#include "common/json.h"

struct trouble {
    const json_t *stack, *fault; /* in the bulletin; NULL if the launch meets no fault */
    bool sure;                   /* it is that very stack, in the settings that were proved */
};

/* `many_nodes` is said of the launch. */
struct trouble trouble_find(const json_t *bulletin, const struct launch *launch, bool many_nodes);

/* Whether the fault's workaround can be used at all in a job on one node, or on several. */
bool trouble_has_cure(struct trouble trouble, bool one_node_job);

/* Whether that cure may be given to the launch without asking. */
bool trouble_may_cure(struct trouble trouble, const struct launch *launch, bool one_node_job);

/* The cure, as NAME=value or NAME to unset it. */
char **trouble_settings(struct trouble trouble);

#endif
