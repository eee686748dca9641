/* flight.h - work on another thread, which callers wait for only as long as they can afford
 *
 * Callers that ask for the same key while it runs share one flight, so work that is stuck never
 * piles up.
 */
#ifndef COMMON_FLIGHT_H
#define COMMON_FLIGHT_H

#include <glib.h>
#include <stdint.h>

struct flights;
struct flight;

struct work {
    void *(*run)(void *input); /* never returns NULL */
    GDestroyNotify destroy_input, destroy_result;
};

/* Lives as long as the process. */
struct flights *flights_create(void);

/* Joins the flight called `key`, or starts one; a NULL key is never shared. Takes over `input`. */
struct flight *flight_join(struct flights *flights, const char *key, const struct work *work,
                           void *input);

/* The same flight, for one more caller, who must leave it too. */
struct flight *flight_share(struct flight *flight);

/* The result, which is shared and lasts as long as the flight, or NULL at `deadline`. */
const void *flight_wait(struct flight *flight, int64_t deadline);

/* The work goes on. Accepts NULL. */
void flight_leave(struct flight *flight);

/* A list of flights, which leaves them. */
GPtrArray *flight_list_new(void);

typedef struct flight Flight;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flight, flight_leave)

#endif
