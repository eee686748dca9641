/* inquiry.h - test with some partners and, if anything is amiss, find out from witnesses why */
#ifndef CHECKS_RELAY_INQUIRY_H
#define CHECKS_RELAY_INQUIRY_H

#include "checks/relay/survey.h"

struct inquiry {
    char *stack;      /* for pair proofs; NULL for links */
    json_t *own;      /* this node's profile */
    GPtrArray *first; /* of struct edge: with each partner */
    GPtrArray *last;  /* the same, with each that did not pass tested again */
    GPtrArray *all;   /* those, and all that witnesses added */
};

/* `job` is as in struct question. Dropped packets cost three times CALL_PATIENCE. */
struct inquiry *inquiry_run(struct mesh *mesh, const char *stack, const GPtrArray *partners,
                            const GPtrArray *job);
void inquiry_destroy(struct inquiry *inquiry);

typedef struct inquiry Inquiry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inquiry, inquiry_destroy)

/* The longest that one test of a link is waited for. */
#define INQUIRY_LINK_PATIENCE (20 * SECOND)

#endif
