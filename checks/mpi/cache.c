/* cache.c - keep a valid proof of one stack, so that jobs seldom wait for one */
#include "checks/mpi/cache.h"

#include <string.h>

#include "checks/mpi/proof.h"
#include "common/quantity.h"

#define MAX_PARALLEL_PROOFS 8
#define FIRST_RETRY MINUTE
#define AFTER_FAILED_JOB MINUTE
#define NETWORK_PATIENCE (5 * MILLISECOND)
#define NETWORK_STUCK (30 * SECOND)

static const struct finding_kind pending = {"mpi.pending", STATUS_UNKNOWN, OWNER_UNKNOWN,
                                            "ask again in a few seconds",
                                            TRAIT_NO_VERDICT | TRAIT_PENDING};
static const struct finding_kind stuck = {
    "mpi.stuck", STATUS_UNKNOWN, OWNER_UNKNOWN,
    "look for a hung file system or device driver; `ps -eo stat,cmd` shows waiters in state D"};

struct provers {
    GThreadPool *prompt; /* proofs that someone may wait for */
    GThreadPool *single; /* the rest */
    GThreadPool *network;
};

struct cache {
    const struct site *site;
    const struct stack *stack;
    struct provers *provers;

    GMutex lock;
    GCond progress;
    struct proof *proof;
    bool outdated; /* a file on a network has changed since `proof` */
    int64_t renew_at;
    int64_t retry_after;
    struct proof_order order; /* in use while `ordered` is set */
    int64_t ordered;          /* when the proof now queued or running was asked for, or 0 */
    int64_t running;          /* when it started, or 0 */
    int64_t examining;        /* when the look at network files now under way began, or 0 */
};

static void announce(const struct cache *cache)
{
    if (cache->site->changed)
        cache->site->changed(cache->site->data);
}

static void show_progress(const struct cache *cache, bool finished)
{
    if (cache->site->progress)
        cache->site->progress(cache->site->data, cache->stack->name, finished);
}

/* Renewal is spread out, or nodes that booted together would all prove together for ever. */
static void schedule_renewal(struct cache *cache)
{
    int64_t usual =
        (int64_t)((double)cache->site->config->proof_max_age * g_random_double_range(0.6, 0.8));

    cache->retry_after =
        cache->proof->passed ? 0 : MIN(MAX(FIRST_RETRY, 2 * cache->retry_after), usual);
    cache->renew_at = cache->proof->finished + (cache->proof->passed ? usual : cache->retry_after);
}

static void prove(void *task, void *unused)
{
    struct cache *cache = task;
    struct proof *proof = NULL;

    g_mutex_lock(&cache->lock);
    cache->running = g_get_monotonic_time();
    g_cond_broadcast(&cache->progress);
    g_mutex_unlock(&cache->lock);
    show_progress(cache, false);
    proof = proof_run(&cache->order);
    show_progress(cache, true);

    g_mutex_lock(&cache->lock);
    g_free(cache->order.fingerprint);
    proof_unref(cache->proof);
    cache->proof = proof;
    cache->outdated = false;
    cache->ordered = cache->running = 0;
    schedule_renewal(cache);
    g_cond_broadcast(&cache->progress);
    g_mutex_unlock(&cache->lock);
    announce(cache);
}

static struct proof *current_proof(struct cache *cache)
{
    struct proof *proof = NULL;

    g_mutex_lock(&cache->lock);
    proof = proof_ref(cache->proof);
    g_mutex_unlock(&cache->lock);
    return proof;
}

static void examine_network(void *task, void *unused)
{
    struct cache *cache = task;
    g_autoptr(Proof) proof = current_proof(cache);
    bool changed = watchlist_changed(proof->files, REACH_NETWORK);

    g_mutex_lock(&cache->lock);
    changed = changed && proof == cache->proof;
    cache->outdated |= changed;
    cache->examining = 0;
    g_cond_broadcast(&cache->progress);
    g_mutex_unlock(&cache->lock);
    if (changed)
        announce(cache);
}

struct provers *provers_create(void)
{
    struct provers *provers = g_new(struct provers, 1);

    provers->prompt = g_thread_pool_new(prove, NULL, MAX_PARALLEL_PROOFS, FALSE, NULL);
    provers->single = g_thread_pool_new(prove, NULL, 1, FALSE, NULL);
    provers->network = g_thread_pool_new(examine_network, NULL, -1, FALSE, NULL);
    return provers;
}

struct cache *cache_create(const struct site *site, const struct stack *stack,
                           struct provers *provers)
{
    struct cache *cache = g_new(struct cache, 1);

    *cache = (struct cache){.site = site, .stack = stack, .provers = provers};
    g_mutex_init(&cache->lock);
    g_cond_init(&cache->progress);
    return cache;
}

static bool is_awaited(const struct cache *cache, const struct inspection *inspection)
{
    return inspection->occasion == OCCASION_COMMAND
           || (inspection->occasion == OCCASION_JOB_START && cache->stack->gate);
}

/* This and the next two are called with the lock held. */
static void order_proof(struct cache *cache, const struct inspection *inspection, bool renewal)
{
    bool prompt = cache->stack->gate || is_awaited(cache, inspection);

    if (cache->ordered)
        return;
    cache->ordered = g_get_monotonic_time();
    cache->order = (struct proof_order){
        .site = cache->site,
        .stack = cache->stack,
        .limits = inspection->limits,
        .fingerprint = g_strdup(inspection->fingerprint->str),
        .background = renewal || !prompt,
        .previous = cache->proof,
    };
    g_thread_pool_push(prompt ? cache->provers->prompt : cache->provers->single, cache, NULL);
}

static bool is_due(const struct cache *cache, const struct inspection *inspection)
{
    int64_t age = inspection->started - cache->proof->finished;

    if (inspection->occasion == OCCASION_JOB_FAILED && cache->stack->gate
        && age >= AFTER_FAILED_JOB)
        return true;
    /* The end of a job is the likeliest time for the node to be idle, its start the least. */
    if (inspection->occasion == OCCASION_JOB_END)
        return age >= (cache->renew_at - cache->proof->finished) * 3 / 4;
    return inspection->occasion != OCCASION_JOB_START && inspection->started >= cache->renew_at;
}

/* A file server that answers at once still gets a change caught by this very gate. */
static void look_at_network(struct cache *cache, const struct inspection *inspection)
{
    if (!cache->examining && !cache->outdated) {
        cache->examining = g_get_monotonic_time();
        g_thread_pool_push(cache->provers->network, cache, NULL);
    }
    while (
        cache->examining && is_awaited(cache, inspection)
        && g_cond_wait_until(&cache->progress, &cache->lock, cache->examining + NETWORK_PATIENCE))
        continue;
}

static bool holds(const struct cache *cache, const struct proof *proof,
                  const struct inspection *inspection)
{
    const struct config *config = cache->site->config;

    if (!proof || (config->prove_always && is_awaited(cache, inspection)))
        return false;
    return inspection->started - proof->finished < config->proof_max_age
           && strcmp(proof->fingerprint, inspection->fingerprint->str) == 0
           && !watchlist_changed(proof->files, REACH_LOCAL);
}

bool cache_validate(struct cache *cache, const struct inspection *inspection)
{
    g_autoptr(Proof) proof = current_proof(cache);
    bool valid = holds(cache, proof, inspection);

    g_mutex_lock(&cache->lock);
    if (valid && watchlist_has(proof->files, REACH_NETWORK))
        look_at_network(cache, inspection);
    /* A proof that has just arrived is unexamined; cache_report looks at it if that matters. */
    valid = valid && proof == cache->proof && !cache->outdated;
    if (proof == cache->proof && (!valid || is_due(cache, inspection)))
        order_proof(cache, inspection, valid);
    g_mutex_unlock(&cache->lock);
    return valid;
}

/* With the lock held. A proof that has outlasted one gate's patience does not hold up every later
 * gate as well, and nobody waits for one that is stuck. */
static int64_t wait_limit(const struct cache *cache, const struct inspection *inspection)
{
    int64_t patience = inspection->deadline - inspection->started;
    int64_t since = cache->running ? cache->running : g_get_monotonic_time();

    return MIN(MIN(inspection->deadline, cache->ordered + patience),
               since + proof_time_limit(cache->site->config));
}

static bool await_proof(struct cache *cache, const struct inspection *inspection)
{
    bool fresh = false;

    while (!fresh) {
        bool waiting = false;

        g_mutex_lock(&cache->lock);
        while (cache->ordered
               && g_cond_wait_until(&cache->progress, &cache->lock, wait_limit(cache, inspection)))
            continue;
        waiting = cache->ordered || g_get_monotonic_time() >= inspection->deadline;
        fresh = cache->proof && cache->proof->started >= inspection->started
                && strcmp(cache->proof->fingerprint, inspection->fingerprint->str) == 0;
        g_mutex_unlock(&cache->lock);
        if (waiting)
            break;
        fresh = fresh || cache_validate(cache, inspection);
    }
    return fresh;
}

static void add_missing(struct cache *cache, GPtrArray *findings, bool is_stuck)
{
    struct finding *finding = findings_add(findings, is_stuck ? &stuck : &pending, "%s",
                                           is_stuck ? "this stack's files or ranks do not answer"
                                                    : "a proof is under way");

    finding_set_stack(finding, cache->stack->name);
    finding_observed(finding, "%s",
                     cache->proof ? "the last proof no longer holds" : "no proof yet");
    finding_expected(finding, "a proof made since the last change to the stack or the node");
}

void cache_report(struct cache *cache, struct inspection *inspection, bool valid)
{
    int64_t now = 0;
    bool is_stuck = false;

    if (!valid && is_awaited(cache, inspection))
        valid = await_proof(cache, inspection);
    g_mutex_lock(&cache->lock);
    now = g_get_monotonic_time();
    is_stuck = (cache->examining && now - cache->examining > NETWORK_STUCK)
               || (cache->running && now - cache->running > proof_time_limit(cache->site->config));
    if (valid && !is_stuck)
        findings_extend(inspection->findings, cache->proof->findings);
    else
        add_missing(cache, inspection->findings, is_stuck);
    g_mutex_unlock(&cache->lock);
}
