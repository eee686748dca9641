/* rounds.h - when the daemon looks at the node by itself: at jittered intervals, and on news */
#ifndef DAEMON_ROUNDS_H
#define DAEMON_ROUNDS_H

#include <stdint.h>

/* Lives as long as the process, and is safe in any thread. */
struct rounds;

struct rounds *rounds_create(int64_t interval, void (*make)(void *data), void *data);

/* Makes the first at once. Rounds may overlap, so that one that waits for a slow controller does
 * not leave status stale. */
void rounds_start(struct rounds *rounds);

/* Brings the next one forward. */
void rounds_hasten(struct rounds *rounds);

#endif
