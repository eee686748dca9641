/* drain.c - flag or drain this node, touching only what is mpivet's own, within the drain budget
 *
 * There is no coordinator. A node writes a claim and only then counts the claims and drains of
 * all, so of any two that race, at least one sees the other.
 */
#include "daemon/drain.h"

#include <string.h>

#include "common/quantity.h"
#include "daemon/policy.h"

#define MIN_JITTER (100 * MILLISECOND)
#define TIME_FOR_THE_JOB (2 * SECOND)

static bool starts(const char *text, const char *prefix)
{
    return text && g_str_has_prefix(text, prefix);
}

/* The field that holds our flag, else a free one, else NOTE_COUNT. */
static enum note our_note(const struct slurm_node *node)
{
    enum note free = NOTE_COUNT;

    for (enum note note = 0; note < NOTE_COUNT; note++) {
        if (starts(node->notes[note], MARK))
            return note;
        if (!node->notes[note] && free == NOTE_COUNT)
            free = note;
    }
    return free;
}

static bool write_note(const struct slurm_node *node, const char *reason, const char *text,
                       int64_t deadline, GError **error)
{
    const char *notes[NOTE_COUNT + 1] = {NULL};

    notes[our_note(node)] = text;
    return slurm_update_node(node->name, reason, notes, deadline, error);
}

bool flag_node(const struct slurm_node *node, const char *text, int64_t deadline, GError **error)
{
    enum note note = our_note(node);
    g_autofree char *flag = text ? g_strconcat(MARK, text, NULL) : NULL;

    if (note == NOTE_COUNT || g_strcmp0(node->notes[note], flag) == 0)
        return true;
    return write_note(node, NULL, flag ? flag : "", deadline, error);
}

struct census {
    const struct slurm_node *self;
    unsigned drains, claims; /* of the other nodes */
    unsigned budget;
};

static struct census take_census(const GPtrArray *nodes, const char *name)
{
    struct census census = {.budget = policy_drain_budget(nodes->len)};

    for (guint i = 0; i < nodes->len; i++) {
        const struct slurm_node *node = nodes->pdata[i];

        if (g_strcmp0(node->name, name) == 0)
            census.self = node;
        else if (node->drained_by_us)
            census.drains++;
        else if (starts(node->notes[NOTE_COMMENT], CLAIM) || starts(node->notes[NOTE_EXTRA], CLAIM))
            census.claims++;
    }
    return census;
}

/* Sets `rivals` if only other nodes' claims were in the way. */
static enum drain_result attempt(const struct slurm_node *node, const char *text, unsigned *rivals,
                                 int64_t deadline, GError **error)
{
    g_autofree char *claim = g_strconcat(CLAIM, text, NULL);
    g_autofree char *marked = g_strconcat(MARK, text, NULL);
    g_autoptr(GPtrArray) nodes = NULL;
    struct census census;

    *rivals = 0;
    if (!write_note(node, NULL, claim, deadline, error))
        return DRAIN_ERROR;
    nodes = slurm_load_nodes(NULL, deadline, error);
    if (!nodes)
        return DRAIN_ERROR;
    census = take_census(nodes, node->name);
    if (!census.self || !census.self->ordinary) {
        if (!write_note(census.self ? census.self : node, NULL, marked, deadline, error))
            return DRAIN_ERROR;
        return census.self && census.self->out ? DRAIN_ALREADY_OUT : DRAIN_NOT_OURS;
    }
    if (census.drains + census.claims < census.budget)
        return write_note(census.self, marked, "", deadline, error) ? DRAIN_DONE : DRAIN_ERROR;
    if (census.drains < census.budget)
        *rivals = census.claims;
    return write_note(census.self, NULL, marked, deadline, error) ? DRAIN_OVER_BUDGET : DRAIN_ERROR;
}

enum drain_result drain_node(const struct slurm_node *node, const char *text, int64_t deadline,
                             GError **error)
{
    if (node->drained_by_us)
        return DRAIN_ALREADY_OUT;
    if (!node->ordinary || our_note(node) == NOTE_COUNT) {
        if (!flag_node(node, text, deadline, error))
            return DRAIN_ERROR;
        return node->out ? DRAIN_ALREADY_OUT : DRAIN_NOT_OURS;
    }
    for (;;) {
        int64_t started = g_get_monotonic_time();
        unsigned rivals = 0;
        enum drain_result result = attempt(node, text, &rivals, deadline, error);
        int64_t now = g_get_monotonic_time();
        int64_t spread = MAX(MIN_JITTER, now - started) * (rivals + 1);
        int64_t pause = (int64_t)(g_random_double() * (double)spread);

        if (!rivals || result == DRAIN_ERROR)
            return result;
        if (now + pause + (now - started) + TIME_FOR_THE_JOB > deadline)
            return DRAIN_CONTESTED;
        g_usleep((gulong)pause);
    }
}
