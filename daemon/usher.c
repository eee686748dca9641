/* usher.c - answer users' claims to the floor (see checks/relay/floor.h), a few at a time */
#include "daemon/usher.h"

#include <stdio.h>
#include <unistd.h>

#define MAX_THREADS 2
#define MAX_QUEUED 32

struct usher {
    GThreadPool *pool;
};

struct claim {
    int client;
    char *node, *key;
};

static void serve(void *task, void *relay)
{
    static const char *const answers[] = {
        [FLOOR_YOURS] = "yours", [FLOOR_TAKEN] = "taken", [FLOOR_UNKNOWN] = "error no answer"};
    g_autofree struct claim *claim = task;

    dprintf(claim->client, "%s\n", answers[relay_claim(relay, claim->node, claim->key)]);
    close(claim->client);
    g_free(claim->node);
    g_free(claim->key);
}

struct usher *usher_create(struct relay *relay)
{
    struct usher *usher = g_new(struct usher, 1);

    usher->pool = g_thread_pool_new(serve, relay, MAX_THREADS, FALSE, NULL);
    return usher;
}

void usher_submit(struct usher *usher, const struct request *request, uid_t uid, int client)
{
    struct claim *claim = NULL;

    if (g_thread_pool_unprocessed(usher->pool) >= MAX_QUEUED) {
        close(client);
        return;
    }
    claim = g_new(struct claim, 1);
    *claim = (struct claim){client, g_strdup(request->node),
                            g_strdup_printf("%u %s", (unsigned)uid, request->key)};
    g_thread_pool_push(usher->pool, claim, NULL);
}
