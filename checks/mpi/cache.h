/* cache.h - keep a valid proof of one stack, so that jobs seldom wait for one */
#ifndef CHECKS_MPI_CACHE_H
#define CHECKS_MPI_CACHE_H

#include "checks/check.h"

struct cache;

/* The threads that run proofs, shared by the caches of all stacks. */
struct provers;

struct provers *provers_create(void);

struct cache *cache_create(const struct site *site, const struct stack *stack,
                           struct provers *provers);

/* Whether the cached proof holds for the node as `inspection` found it. Starts a proof if it does
 * not, or soon will not. Examines local files, and leaves those on a network to another thread. */
bool cache_validate(struct cache *cache, const struct inspection *inspection);

/* Adds the stack's findings to `inspection`. If the proof was not `valid` and the occasion calls
 * for it, first waits for a new one, which it shares with all others that are waiting. */
void cache_report(struct cache *cache, struct inspection *inspection, bool valid);

#endif
