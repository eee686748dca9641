/* rounds.c - when the daemon looks at the node by itself: at jittered intervals, and on news */
#include "daemon/rounds.h"

#include <glib.h>

#include "common/quantity.h"

#define MAX_ROUNDS 4
#define MIN_GAP (100 * MILLISECOND)

struct rounds {
    int64_t interval;
    void (*make)(void *data);
    void *data;

    GMutex lock;
    GCond news;
    bool has_news;
};

struct rounds *rounds_create(int64_t interval, void (*make)(void *data), void *data)
{
    struct rounds *rounds = g_new(struct rounds, 1);

    *rounds = (struct rounds){interval, make, data};
    g_mutex_init(&rounds->lock);
    g_cond_init(&rounds->news);
    return rounds;
}

static void make_one(void *task, void *unused)
{
    const struct rounds *rounds = task;

    rounds->make(rounds->data);
}

static void *keep_time(void *data)
{
    struct rounds *rounds = data;
    GThreadPool *pool = g_thread_pool_new(make_one, NULL, MAX_ROUNDS, FALSE, NULL);

    for (;;) {
        int64_t next = 0;

        if (g_thread_pool_unprocessed(pool) == 0)
            g_thread_pool_push(pool, rounds, NULL);
        g_usleep(MIN_GAP);
        next = g_get_monotonic_time()
               + (int64_t)((double)rounds->interval * g_random_double_range(0.5, 1));
        g_mutex_lock(&rounds->lock);
        while (!rounds->has_news && g_cond_wait_until(&rounds->news, &rounds->lock, next))
            continue;
        rounds->has_news = false;
        g_mutex_unlock(&rounds->lock);
    }
    return NULL;
}

void rounds_start(struct rounds *rounds)
{
    g_thread_unref(g_thread_new("rounds", keep_time, rounds));
}

void rounds_hasten(struct rounds *rounds)
{
    g_mutex_lock(&rounds->lock);
    rounds->has_news = true;
    g_cond_signal(&rounds->news);
    g_mutex_unlock(&rounds->lock);
}
