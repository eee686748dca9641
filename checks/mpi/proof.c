/* proof.c - prove one stack, and remember what the result depends on */
#include "checks/mpi/proof.h"

#include <string.h>

#include "checks/mpi/discover.h"
#include "checks/mpi/trial.h"
#include "checks/mpi/verdict.h"
#include "common/quantity.h"
#include "common/text.h"

/* The loader and the resolver read these from inside libc, where the probe cannot see it. */
static void watch_environment(struct watchlist *files, char **env, int64_t since)
{
    static const char *const implicit[] = {"/etc/ld.so.cache", "/etc/ld.so.preload", "/etc/hosts"};
    const char *path = g_environ_getenv(env, "LD_LIBRARY_PATH");
    g_auto(GStrv) folders = g_strsplit(path ? path : "", ":", -1);

    for (size_t i = 0; i < G_N_ELEMENTS(implicit); i++)
        watchlist_add(files, implicit[i], since);
    for (size_t i = 0; folders[i]; i++) {
        if (*folders[i] == '/')
            watchlist_add(files, folders[i], since);
    }
}

static void watch_used(struct watchlist *files, const struct transcript *run, int64_t since)
{
    GHashTableIter iter;
    void *path = NULL;

    g_hash_table_iter_init(&iter, run->files);
    while (g_hash_table_iter_next(&iter, &path, NULL))
        watchlist_add(files, path, since);
}

/* A failure must repeat to count. A hang has had its time already, unless it ran at low priority.
 */
static bool deserves_retry(const struct transcript *run, bool background)
{
    return run->outcome != OUTCOME_PASSED && (run->outcome != OUTCOME_OPEN || background);
}

static void label(struct finding *finding, const struct stack *stack, const char *library)
{
    g_autofree char *path = text_line(library, 1024);

    finding_set_stack(finding, stack->name);
    json_object_set_new(finding->details, "library", json_string(path));
    json_object_set_new(finding->details, "proved_at", json_integer(g_get_real_time() / SECOND));
}

struct proof *proof_run(const struct proof_order *order)
{
    struct proof *proof = g_new0(struct proof, 1);
    int64_t since = watchlist_clock();
    struct helper_options options = {
        .limits = &order->limits,
        .scratch_parent = order->site->config->tmpdir,
        .timeout = order->site->config->proof_timeout,
        .background = order->background,
    };
    g_autofree char *library = NULL;
    g_auto(GStrv) env = NULL;
    g_autoptr(Transcript) earlier = NULL;
    g_autoptr(Transcript) last = NULL;

    proof->references = 1;
    proof->started = g_get_monotonic_time();
    proof->fingerprint = g_strdup(order->fingerprint);
    proof->files = watchlist_create();
    proof->findings = findings_new();
    library = discover_library(order->stack);
    env = discover_environment(order->stack, library);
    watchlist_add(proof->files, library, G_MAXINT64);
    watch_environment(proof->files, env, G_MAXINT64);

    last = trial_run(library, env, &options);
    if (deserves_retry(last, options.background)) {
        earlier = g_steal_pointer(&last);
        options.background = false;
        last = trial_run(library, env, &options);
    }
    label(verdict_add(proof->findings, last, earlier), order->stack, library);
    proof->passed = last->outcome == OUTCOME_PASSED;
    watch_used(proof->files, last, since);
    /* A run that stopped early never reached the file whose repair would cure it. */
    if (!proof->passed && order->previous)
        watchlist_add_all(proof->files, order->previous->files, since);
    proof->finished = g_get_monotonic_time();
    return proof;
}

int64_t proof_time_limit(const struct config *config)
{
    return 2 * config->proof_timeout + 5 * SECOND;
}

struct proof *proof_ref(struct proof *proof)
{
    if (proof)
        g_atomic_int_inc(&proof->references);
    return proof;
}

void proof_unref(struct proof *proof)
{
    if (!proof || !g_atomic_int_dec_and_test(&proof->references))
        return;
    g_ptr_array_unref(proof->findings);
    watchlist_destroy(proof->files);
    g_free(proof->fingerprint);
    g_free(proof);
}
