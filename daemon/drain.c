/* drain.c - drain this node, touching only what is mpivet's own, within the drain budget
 *
 * There is no coordinator. A node writes a claim and only then counts the claims and drains of
 * all, so of any two that race, at least one sees the other. Where other nodes cannot see a claim,
 * the drain itself is the claim, and a loser takes it back at once.
 */
#include "daemon/drain.h"

#include <string.h>

#include "common/quantity.h"
#include "daemon/policy.h"
#include "sched/marks.h"

#define MIN_JITTER (100 * MILLISECOND)
#define TIME_FOR_THE_JOB (2 * SECOND)

struct census {
    const struct sched_node *self;
    unsigned drains, claims; /* of the other nodes */
    unsigned budget;
};

static struct census take_census(const struct config *config, const GPtrArray *nodes,
                                 const char *name)
{
    struct census census = {.budget = policy_drain_budget(config, nodes->len)};

    for (guint i = 0; i < nodes->len; i++) {
        const struct sched_node *node = nodes->pdata[i];

        if (g_strcmp0(node->name, name) == 0)
            census.self = node;
        else if (node->drained_by_us)
            census.drains++;
        else if (marks_flag(node) && g_str_has_prefix(marks_flag(node), CLAIM))
            census.claims++;
    }
    return census;
}

struct plea {
    const struct config *config;
    struct scheduler *scheduler;
    char *claim, *flag, *reason;
    int64_t deadline;
};

static enum drain_result withdraw(const struct plea *plea, const struct sched_node *node,
                                  enum drain_result why, GError **error)
{
    struct node_update update = marks_update(node, plea->flag, true);

    return plea->scheduler->update_nodes(plea->scheduler, node->name, &update, plea->deadline,
                                         error)
               ? why
               : DRAIN_ERROR;
}

/* Sets `rivals` if only other nodes' claims were in the way. */
static enum drain_result attempt(const struct plea *plea, const struct sched_node *node,
                                 unsigned *rivals, GError **error)
{
    struct node_update update = marks_update(node, plea->claim, true);
    g_autoptr(GPtrArray) nodes = NULL;
    struct census census;

    *rivals = 0;
    if (!plea->scheduler->update_nodes(plea->scheduler, node->name, &update, plea->deadline, error))
        return DRAIN_ERROR;
    nodes = plea->scheduler->load_nodes(plea->scheduler, NULL, plea->deadline, error);
    if (!nodes)
        return DRAIN_ERROR;
    census = take_census(plea->config, nodes, node->name);
    if (!census.self || !census.self->ordinary)
        return withdraw(plea, census.self ? census.self : node,
                        census.self && census.self->out ? DRAIN_ALREADY_OUT : DRAIN_NOT_OURS,
                        error);
    if (census.drains + census.claims >= census.budget) {
        *rivals = census.drains < census.budget ? census.claims : 0;
        return withdraw(plea, census.self, DRAIN_OVER_BUDGET, error);
    }
    update = marks_update(census.self, NULL, false);
    update.reason = plea->reason;
    return plea->scheduler->update_nodes(plea->scheduler, node->name, &update, plea->deadline,
                                         error)
               ? DRAIN_DONE
               : DRAIN_ERROR;
}

bool drain_take_back(const struct site *site, const struct sched_node *node, int64_t deadline,
                     GError **error)
{
    return !node->drained_by_us
           || site->scheduler->update_nodes(site->scheduler, node->name,
                                            &(struct node_update){.undrain = true}, deadline,
                                            error);
}

static enum drain_result count_after_drain(const struct plea *plea, const struct sched_node *node,
                                           unsigned *rivals, GError **error)
{
    struct scheduler *scheduler = plea->scheduler;
    g_autoptr(GPtrArray) nodes = scheduler->load_nodes(scheduler, NULL, plea->deadline, error);
    struct node_update update = marks_update(node, plea->flag, true);
    struct census census;

    if (!nodes)
        return DRAIN_UNSETTLED;
    census = take_census(plea->config, nodes, node->name);
    if (!census.self || !census.self->drained_by_us)
        return withdraw(plea, node, DRAIN_NOT_OURS, error);
    if (census.drains < census.budget)
        return DRAIN_DONE;
    *rivals = census.drains;
    update.undrain = true;
    return scheduler->update_nodes(scheduler, node->name, &update, plea->deadline, error)
               ? DRAIN_OVER_BUDGET
               : DRAIN_UNSETTLED;
}

/* Counting first as well spares a spent budget even that moment. Drains beyond the budget are
 * claims that are about to be taken back. */
static enum drain_result attempt_by_drain(const struct plea *plea, const struct sched_node *node,
                                          unsigned *rivals, GError **error)
{
    struct scheduler *scheduler = plea->scheduler;
    g_autoptr(GPtrArray) nodes = scheduler->load_nodes(scheduler, NULL, plea->deadline, error);
    struct census census;

    *rivals = 0;
    if (!nodes)
        return DRAIN_ERROR;
    census = take_census(plea->config, nodes, node->name);
    if (!census.self || !census.self->ordinary)
        return withdraw(plea, node,
                        census.self && census.self->out ? DRAIN_ALREADY_OUT : DRAIN_NOT_OURS,
                        error);
    if (census.drains >= census.budget) {
        *rivals = census.drains - census.budget;
        return withdraw(plea, census.self, DRAIN_OVER_BUDGET, error);
    }
    if (!scheduler->update_nodes(scheduler, node->name,
                                 &(struct node_update){.reason = plea->reason}, plea->deadline,
                                 error))
        return DRAIN_UNSETTLED;
    return count_after_drain(plea, census.self, rivals, error);
}

enum drain_result drain_node(const struct site *site, const struct sched_node *node,
                             const char *text, const char *suffix, int64_t deadline, GError **error)
{
    g_autofree char *claim = g_strconcat(CLAIM, text, NULL);
    g_autofree char *flag = g_strconcat(MARK, text, NULL);
    g_autofree char *reason = g_strconcat(flag, suffix, NULL);
    struct plea plea = {site->config, site->scheduler, claim, flag, reason, deadline};

    if (!node->ordinary || !marks_have_room(node)) {
        if (!marks_show(site->scheduler, node, flag, !node->out, deadline, error))
            return DRAIN_ERROR;
        return node->out ? DRAIN_ALREADY_OUT : DRAIN_NOT_OURS;
    }
    for (;;) {
        int64_t started = g_get_monotonic_time();
        unsigned rivals = 0;
        enum drain_result result = (site->scheduler->marks_are_local ? attempt_by_drain : attempt)(
            &plea, node, &rivals, error);
        int64_t now = g_get_monotonic_time();
        int64_t spread = MAX(MIN_JITTER, now - started) * (rivals + 1);
        int64_t pause = (int64_t)(g_random_double() * (double)spread);

        if (!rivals || result <= DRAIN_UNSETTLED)
            return result;
        if (now + pause + (now - started) + TIME_FOR_THE_JOB > deadline)
            return DRAIN_CONTESTED;
        g_usleep((gulong)pause);
    }
}
