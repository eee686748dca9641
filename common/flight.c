/* flight.c - work on another thread, which callers wait for only as long as they can afford */
#include "common/flight.h"

struct flights {
    GMutex lock;
    GHashTable *running;
    GThreadPool *pool;
};

struct flight {
    int references;
    struct flights *flights;
    char *key;
    const struct work *work;
    void *input;
    void *result;
    GCond landed;
};

static void fly(void *task, void *data)
{
    struct flight *flight = task;
    struct flights *flights = data;
    void *result = flight->work->run(flight->input);

    flight->work->destroy_input(flight->input);
    g_mutex_lock(&flights->lock);
    flight->result = result;
    if (flight->key)
        g_hash_table_remove(flights->running, flight->key);
    g_cond_broadcast(&flight->landed);
    g_mutex_unlock(&flights->lock);
    flight_leave(flight);
}

struct flights *flights_create(void)
{
    struct flights *flights = g_new0(struct flights, 1);

    g_mutex_init(&flights->lock);
    flights->running = g_hash_table_new(g_str_hash, g_str_equal);
    /* Flights wait for other flights, so a limit here could deadlock. Their callers are bounded. */
    flights->pool = g_thread_pool_new(fly, flights, -1, FALSE, NULL);
    return flights;
}

struct flight *flight_join(struct flights *flights, const char *key, const struct work *work,
                           void *input)
{
    struct flight *flight = NULL;

    g_mutex_lock(&flights->lock);
    flight = key ? g_hash_table_lookup(flights->running, key) : NULL;
    if (flight) {
        g_atomic_int_inc(&flight->references);
        g_mutex_unlock(&flights->lock);
        work->destroy_input(input);
        return flight;
    }
    flight = g_new(struct flight, 1);
    *flight = (struct flight){2, flights, g_strdup(key), work, input};
    g_cond_init(&flight->landed);
    if (key)
        g_hash_table_insert(flights->running, flight->key, flight);
    g_mutex_unlock(&flights->lock);
    g_thread_pool_push(flights->pool, flight, NULL);
    return flight;
}

struct flight *flight_share(struct flight *flight)
{
    g_atomic_int_inc(&flight->references);
    return flight;
}

const void *flight_wait(struct flight *flight, int64_t deadline)
{
    const void *result = NULL;

    g_mutex_lock(&flight->flights->lock);
    while (!flight->result && g_cond_wait_until(&flight->landed, &flight->flights->lock, deadline))
        continue;
    result = flight->result;
    g_mutex_unlock(&flight->flights->lock);
    return result;
}

void flight_leave(struct flight *flight)
{
    if (!flight || !g_atomic_int_dec_and_test(&flight->references))
        return;
    flight->work->destroy_result(flight->result);
    g_cond_clear(&flight->landed);
    g_free(flight->key);
    g_free(flight);
}

GPtrArray *flight_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)flight_leave);
}
