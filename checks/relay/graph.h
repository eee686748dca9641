/* graph.h - whose fault a failure between two nodes is, given their tests with others; no I/O */
#ifndef CHECKS_RELAY_GRAPH_H
#define CHECKS_RELAY_GRAPH_H

#include "checks/relay/edge.h"

enum culprit {
    CULPRIT_UNKNOWN,
    CULPRIT_FROM,
    CULPRIT_TO,
    CULPRIT_LINK,
    CULPRIT_ALL, /* the others fail alike */
};

/* For an edge that failed or got no answer. An end is the culprit only if it passed with nobody,
 * and failed with two nodes that passed with each other. Silence can only be the link's. */
enum culprit graph_blame(const GPtrArray *edges, const struct edge *edge);

/* For a `viewer` that resolves `target` wrongly: CULPRIT_FROM, CULPRIT_ALL or CULPRIT_UNKNOWN. */
enum culprit graph_blame_view(const GPtrArray *edges, const char *viewer, const char *target);

/* The nodes that `node` failed with. */
GPtrArray *graph_failures(const GPtrArray *edges, const char *node);

#endif
