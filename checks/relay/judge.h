/* judge.h - turn an inquiry into findings; no I/O */
#ifndef CHECKS_RELAY_JUDGE_H
#define CHECKS_RELAY_JUDGE_H

#include "checks/relay/graph.h"
#include "checks/relay/inquiry.h"

GPtrArray *judge_inquiry(const struct inquiry *inquiry);

/* Adds findings for the failures among `edges` between other nodes, and for those of `nodes` from
 * which there is no result at all. */
void judge_elsewhere(GPtrArray *findings, const GPtrArray *edges, const GPtrArray *nodes,
                     const char *self);

/* Whether two profiles, of which `other` may be NULL, differ or agree where they should not. */
bool judge_is_odd(const json_t *own, const json_t *other);

/* Adds the findings on names, addresses, versions and transports. */
void judge_oddities(GPtrArray *findings, const struct inquiry *inquiry);

/* The finding of this kind and owner about `peer`. Where there is one already, `peer` joins it and
 * NULL is returned; `what` then ends with the list of them all. */
struct finding *judge_add(GPtrArray *findings, const struct finding_kind *kind, enum owner owner,
                          const char *stack, const char *what, const char *peer);

/* The same for a fault of `peer` itself, which is for that node's daemon to act on. */
void judge_add_theirs(GPtrArray *findings, const char *stack, const char *peer, const char *detail);

#endif
