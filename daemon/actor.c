/* actor.c - make the scheduler show what policy has decided, with as few calls as that takes */
#include "daemon/actor.h"

#include <string.h>

#include "common/config.h"
#include "common/quantity.h"
#include "common/spawn.h"
#include "common/text.h"
#include "daemon/drain.h"

#define MAX_REASON 160
#define BRIEFLY SECOND
#define QUIET_AFTER_ERROR (30 * SECOND)
#define QUIET_AFTER_BUDGET (5 * MINUTE)

struct actor {
    bool observe;

    GMutex lock; /* never held across a call to the scheduler */
    GCond freed;
    char *node;
    bool node_is_certain;
    char *account;
    bool busy; /* a thread is changing the node; it alone may touch the members below */

    int64_t decided;
    char *shown; /* the key of the decision that the scheduler shows; NULL if we do not know */
    int64_t next_flag, next_drain;
};

struct actor *actor_create(const char *node, bool observe)
{
    struct actor *actor = g_new0(struct actor, 1);

    g_mutex_init(&actor->lock);
    g_cond_init(&actor->freed);
    actor->observe = observe;
    actor->node = node ? g_strdup(node) : config_host_name();
    actor->node_is_certain = node != NULL;
    return actor;
}

void actor_set_node(struct actor *actor, const char *node)
{
    g_mutex_lock(&actor->lock);
    g_free(actor->node);
    actor->node = g_strdup(node);
    actor->node_is_certain = true;
    g_mutex_unlock(&actor->lock);
}

static char *copy_locked(struct actor *actor, char *const *field)
{
    char *copy = NULL;

    g_mutex_lock(&actor->lock);
    copy = g_strdup(*field);
    g_mutex_unlock(&actor->lock);
    return copy;
}

char *actor_node(struct actor *actor)
{
    return copy_locked(actor, &actor->node);
}

char *actor_account(struct actor *actor)
{
    return copy_locked(actor, &actor->account);
}

/* `what` is NULL when there is nothing to tell. */
static void tell(struct actor *actor, const char *what, const char *why)
{
    g_autofree char *account = what ? g_strconcat(what, ": ", why, NULL) : NULL;

    g_mutex_lock(&actor->lock);
    if (account && g_strcmp0(account, actor->account) != 0)
        g_message("%s", account);
    g_free(actor->account);
    actor->account = g_steal_pointer(&account);
    g_mutex_unlock(&actor->lock);
}

/* Summaries hold figures that move, so it is the id that says whether anything has changed. */
static char *key_of(const struct finding *cause)
{
    return cause ? g_strdup_printf("%s %s %d", cause->kind->id, cause->stack ? cause->stack : "",
                                   cause->owner)
                 : g_strdup("");
}

/* Plain ASCII, without the quotes and bars that scripts around sinfo trip over. */
static char *describe(const struct finding *cause)
{
    g_autofree char *full = g_strdup_printf("%s%s%s", cause->stack ? cause->stack : "",
                                            cause->stack ? ": " : "", cause->summary);
    g_autofree char *ascii = g_strdelimit(g_str_to_ascii(full, "C"), "\"'`|\\$", '_');
    g_autofree char *line = text_line(ascii, MAX_REASON);

    return g_strdup_printf("%s (%s)", line, cause->kind->id);
}

/* A guess from the host name must not lead us to a node that is another machine. */
static GPtrArray *load_self(struct actor *actor, int64_t deadline, GError **error)
{
    g_autofree char *name = NULL;
    g_autoptr(GPtrArray) nodes = NULL;
    const struct slurm_node *node = NULL;
    bool certain = false;

    g_mutex_lock(&actor->lock);
    name = g_strdup(actor->node);
    certain = actor->node_is_certain;
    g_mutex_unlock(&actor->lock);
    nodes = slurm_load_nodes(name, deadline, error);
    if (!nodes)
        return NULL;
    node = nodes->len == 1 ? nodes->pdata[0] : NULL;
    if (node && g_strcmp0(node->name, name) == 0 && (certain || g_strcmp0(node->host, name) == 0))
        return g_steal_pointer(&nodes);
    g_set_error(error, SPAWN_ERROR, 0, "Slurm's node %s is not this machine", name);
    return NULL;
}

static bool flag(struct actor *actor, const struct slurm_node *node, const char *text,
                 int64_t deadline, GError **error)
{
    /* Our drain reason says enough already. */
    if (!flag_node(node, node->drained_by_us ? NULL : text, deadline, error))
        return false;
    if (node->drained_by_us)
        tell(actor, "drained", node->reason + strlen(MARK));
    else
        tell(actor, text ? "flagged" : NULL, text);
    return true;
}

static bool drain(struct actor *actor, const struct slurm_node *node, const char *text, bool *out,
                  int64_t deadline, GError **error)
{
    static const char *const accounts[] = {
        [DRAIN_DONE] = "drained",
        [DRAIN_ALREADY_OUT] = "already out of service",
        [DRAIN_OVER_BUDGET] = "flagged, because the drain budget is spent",
        [DRAIN_CONTESTED] = "flagged, because many nodes failed at once",
        [DRAIN_NOT_OURS] = "not drained, because its state or notes are someone else's",
    };
    enum drain_result result = drain_node(node, text, deadline, error);

    if (result == DRAIN_ERROR)
        return false;
    /* Counting reads every node, which a large cluster must not be asked for at every job. */
    if (result == DRAIN_OVER_BUDGET)
        actor->next_drain =
            g_get_monotonic_time() + (int64_t)(QUIET_AFTER_BUDGET * g_random_double_range(1, 2));
    *out = result == DRAIN_DONE || result == DRAIN_ALREADY_OUT;
    tell(actor, accounts[node->drained_by_us ? DRAIN_DONE : result], text);
    return true;
}

static bool needs_call(const struct actor *actor, struct decision decision, enum event event,
                       const char *key)
{
    if (decision.fate == NODE_DRAIN)
        return true;
    if (g_strcmp0(key, actor->shown) == 0 || g_get_monotonic_time() < actor->next_flag)
        return false;
    /* Looking for a flag left by an earlier life is the daemon's own work, never a healthy gate's.
     */
    return decision.fate == NODE_FLAG || actor->shown || event == EVENT_ROUTINE;
}

/* Returns whether the node is known to be out of service. */
static bool act_on_node(struct actor *actor, struct decision decision, enum event event,
                        const char *text, int64_t deadline)
{
    g_autofree char *key = key_of(decision.cause);
    g_autoptr(GPtrArray) nodes = NULL;
    g_autoptr(GError) error = NULL;
    const struct slurm_node *node = NULL;
    bool out = false;
    bool ok = false;

    if (!needs_call(actor, decision, event, key))
        return false;
    nodes = load_self(actor, deadline, &error);
    node = nodes ? nodes->pdata[0] : NULL;
    if (node && decision.fate == NODE_DRAIN
        && (node->out || g_get_monotonic_time() >= actor->next_drain))
        ok = drain(actor, node, text, &out, deadline, &error);
    else if (node)
        ok = (decision.fate == NODE_DRAIN && g_strcmp0(key, actor->shown) == 0)
             || flag(actor, node, text, deadline, &error);
    g_free(actor->shown);
    /* An admin may resume a drained node at any time, so the rounds keep looking at it. */
    actor->shown = ok && !out && !node->drained_by_us ? g_steal_pointer(&key) : NULL;
    if (!ok) {
        actor->next_flag = g_get_monotonic_time() + QUIET_AFTER_ERROR;
        tell(actor, "could not update Slurm", error->message);
    }
    return out;
}

static bool requeue(const struct slurm_job *job, const char *node, const char *text,
                    int64_t deadline, GError **error)
{
    g_autofree char *note = g_strdup_printf(REQUEUE_NOTE "%u of %d, from %s: %s",
                                            job->our_requeues + 1, POLICY_MAX_REQUEUES, node, text);

    if (!slurm_requeue(job, deadline, error))
        return false;
    g_message("requeued job %s", job->address);
    return slurm_annotate(job, note, deadline, error);
}

static bool warn(const struct slurm_job *job, uint32_t id, const char *node, const char *text,
                 const char *why, int64_t deadline, GError **error)
{
    g_autofree char *note =
        g_strdup_printf(MARK "%s: %s; the job runs there because %s", node, text, why);

    g_message("job %s runs here because %s", job->address, why);
    return slurm_annotate(job, note, deadline, error)
           && (job->batch || slurm_notify(id, note, deadline, error));
}

static void act_on_job(struct actor *actor, const struct held_job *held, bool node_is_out,
                       const char *text, int64_t deadline)
{
    g_autofree char *node = actor_node(actor);
    g_autoptr(GError) error = NULL;
    g_autoptr(SlurmJob) job = slurm_load_job(held->id, deadline, &error);
    const char *why = job ? policy_why_job_stays(job, node_is_out) : NULL;

    /* Once its prolog has stopped waiting, the job may be at work and must be left alone. */
    if (job && job->running && held->is_waiting(held->data)) {
        if (why)
            warn(job, held->id, node, text, why, deadline, &error);
        else
            requeue(job, node, text, deadline, &error);
    }
    if (error)
        g_message("job %u: %s", held->id, error->message);
}

static bool take_turn(struct actor *actor, int64_t deadline)
{
    bool taken = false;

    g_mutex_lock(&actor->lock);
    while (actor->busy && g_cond_wait_until(&actor->freed, &actor->lock, deadline))
        continue;
    taken = !actor->busy;
    actor->busy = true;
    g_mutex_unlock(&actor->lock);
    return taken;
}

static void end_turn(struct actor *actor)
{
    g_mutex_lock(&actor->lock);
    actor->busy = false;
    g_cond_signal(&actor->freed);
    g_mutex_unlock(&actor->lock);
}

void actor_apply(struct actor *actor, struct decision decision, enum event event, int64_t decided,
                 const struct held_job *job, int64_t deadline)
{
    static const char *const would[] = {
        [NODE_FLAG] = "observe mode; would flag", [NODE_DRAIN] = "observe mode; would drain"};
    g_autofree char *text = decision.cause ? describe(decision.cause) : NULL;
    bool draining = decision.fate == NODE_DRAIN;
    bool out = false;

    if (decision.fate == NODE_UNCHANGED)
        return;
    if (actor->observe) {
        tell(actor, would[decision.condemned ? NODE_DRAIN : decision.fate], text);
        return;
    }
    /* Only a drain is worth a long wait: anything less is repeated by a later round. */
    if (!take_turn(actor, draining ? deadline : MIN(deadline, decided + BRIEFLY)))
        return;
    if (draining || decided >= actor->decided) {
        actor->decided = MAX(decided, actor->decided);
        out = act_on_node(actor, decision, event, text, deadline);
    }
    end_turn(actor);
    if (draining && job)
        act_on_job(actor, job, out, text, deadline);
}
