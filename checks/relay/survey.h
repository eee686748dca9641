/* survey.h - many tests between nodes at once, made by this node or by witnesses at its request
 *
 *   caller: {"type": "witness", "peers": [NAME, ...], "stack": NAME or null, "job": [NAME, ...],
 *            "patience_ms": N}
 *   callee: {"edges": [...]}
 */
#ifndef CHECKS_RELAY_SURVEY_H
#define CHECKS_RELAY_SURVEY_H

#include "checks/relay/edge.h"
#include "checks/relay/mesh.h"

#define SURVEY_MAX_PEERS 64

/* What is to be tested. */
struct question {
    const char *stack;    /* for pair proofs; NULL for links */
    const GPtrArray *job; /* nodes that are starting a job with this one; may be NULL */
    int64_t patience;     /* a test that takes longer is left untested */
};

/* Each adds one flight, or one for each peer, to `flights`. Tests of the same thing are shared. */
void survey_test(struct mesh *mesh, const struct question *question, const GPtrArray *peers,
                 GPtrArray *flights);
void survey_ask(struct mesh *mesh, const struct question *question, const char *witness,
                const GPtrArray *peers, GPtrArray *flights);

/* Adds the edges of the flights that land by `deadline`. */
void survey_collect(const GPtrArray *flights, int64_t deadline, GPtrArray *edges);

/* The tests with `peers`, one edge for each, in order. */
GPtrArray *survey_run(struct mesh *mesh, const struct question *question, const GPtrArray *peers);

bool survey_serve(struct mesh *mesh, struct channel *channel, const json_t *request,
                  GError **error);

#endif
