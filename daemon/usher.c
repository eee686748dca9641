/* usher.c - answer what users ask that takes time, a few at once: history, and claims to the floor
 */
#include "daemon/usher.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_THREADS 16
#define MAX_PER_USER 8
#define USER_SLOTS 61 /* uids that fall into one share its limit */
#define MAX_ANSWER (4 * MIB)

struct usher {
    struct relay *relay;
    struct board *board;
    GThreadPool *pool;
    int errands[USER_SLOTS];
};

struct errand {
    int client;
    int *count;       /* of its user's errands */
    char *node, *key; /* of a claim */
    json_t *query;    /* or NULL for a claim */
};

static void send_line(int client, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    int64_t deadline = g_get_monotonic_time() + SECOND;
    size_t length = strlen(line);
    ssize_t count = 0;

    for (size_t sent = 0;
         sent < length && count >= 0
         && poll(&(struct pollfd){client, POLLOUT}, 1, quantity_timeout(deadline)) > 0;
         sent += (size_t)count)
        count = send(client, line + sent, length - sent, MSG_NOSIGNAL);
}

static void serve(void *task, void *data)
{
    static const char *const answers[] = {
        [FLOOR_YOURS] = "yours", [FLOOR_TAKEN] = "taken", [FLOOR_UNKNOWN] = "error no answer"};
    const struct usher *usher = data;
    g_autofree struct errand *errand = task;
    g_autoptr(json_t) history =
        errand->query ? board_inform(usher->board, errand->query, MAX_ANSWER) : NULL;
    g_autofree char *text =
        history ? json_dumps(history, JSON_COMPACT)
                : g_strdup(answers[relay_claim(usher->relay, errand->node, errand->key)]);

    send_line(errand->client, text ? text : "error out of memory");
    g_atomic_int_add(errand->count, -1);
    close(errand->client);
    json_decref(errand->query);
    g_free(errand->node);
    g_free(errand->key);
}

struct usher *usher_create(struct relay *relay, struct board *board)
{
    struct usher *usher = g_new(struct usher, 1);

    *usher =
        (struct usher){relay, board, g_thread_pool_new(serve, usher, MAX_THREADS, FALSE, NULL)};
    return usher;
}

void usher_submit(struct usher *usher, const struct request *request, uid_t uid, int client)
{
    g_autoptr(json_t) query = request->query ? json_loads(request->query, 0, NULL) : NULL;
    int *count = &usher->errands[uid % USER_SLOTS];
    struct errand *errand = NULL;

    if (g_atomic_int_get(count) >= MAX_PER_USER || (request->event == EVENT_HISTORY && !query)) {
        dprintf(client, "error mpivetd is busy, or the query is not JSON\n");
        close(client);
        return;
    }
    errand = g_new(struct errand, 1);
    g_atomic_int_inc(count);
    *errand = (struct errand){client, count, g_strdup(request->node),
                              g_strdup_printf("%u %s", (unsigned)uid, request->key),
                              g_steal_pointer(&query)};
    g_thread_pool_push(usher->pool, errand, NULL);
}
