/* partners.h - which of a job's nodes test each other; no I/O */
#ifndef CHECKS_RELAY_PARTNERS_H
#define CHECKS_RELAY_PARTNERS_H

#include <glib.h>
#include <stdint.h>

#define PARTNERS_ALL_PAIRS 8

/* The names that the node at `index` tests, starting with the next in the ring. Each of them picks
 * it in turn. Up to PARTNERS_ALL_PAIRS nodes, that is all; beyond, at most log2(nodes) + 7. */
GPtrArray *partners_of(const GPtrArray *nodes, guint index, uint32_t job);

#endif
