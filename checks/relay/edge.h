/* edge.h - what one test between two nodes showed; no I/O */
#ifndef CHECKS_RELAY_EDGE_H
#define CHECKS_RELAY_EDGE_H

#include "common/json.h"

enum result {
    RESULT_UNTESTED, /* through mpivet's own failure, or with no fault of the network's */
    RESULT_ABSENT,   /* nothing listens on the daemon's port */
    RESULT_SILENT,   /* no packet comes back from it */
    RESULT_PASSED,
    RESULT_UNREACHABLE,
    RESULT_STALLED, /* small packets arrive and large ones do not */
    RESULT_CORRUPT,
    RESULT_RDMA_FAILED,
    RESULT_MPI_FAILED,
    RESULT_MPI_HUNG,
    RESULT_COUNT,
};

/* A pass says nothing of a layer that it did not use. */
enum layer { LAYER_LAUNCH = 1 << 0, LAYER_TCP = 1 << 1, LAYER_RDMA = 1 << 2, LAYER_MPI = 1 << 3 };

enum view { VIEW_NONE, VIEW_RIGHT, VIEW_WRONG };

struct edge {
    char *from, *to; /* `from` started the test, which goes both ways */
    enum result result;
    unsigned layers; /* those that passed, or the one that failed */
    char *detail;    /* one clean line: what was used, or what went wrong */

    /* How `from` resolves the name of `to`, and the reverse. */
    enum view views[2];
    char *view_details[2];

    /* Only at `from`, and each may be NULL. */
    json_t *profile; /* of `to` */
    char *omission;  /* why RDMA, though it is the fabric, cannot be tested on these nodes */
    json_t *output;  /* lines that MPI printed */
};

/* Untested, so far. */
struct edge *edge_create(const char *from, const char *to);
struct edge *edge_copy(const struct edge *edge);
void edge_destroy(struct edge *edge);

/* A list of edges, which owns them. */
GPtrArray *edges_new(void);

void edge_conclude(struct edge *edge, enum result result, unsigned layers, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Concludes from an error of a channel or of the resolver. */
void edge_give_up(struct edge *edge, const GError *error);

void edge_set_view(struct edge *edge, int end, enum view view, const char *detail);

/* Both daemons took part, and it did not work. */
bool edge_failed(const struct edge *edge);

bool edge_got_no_answer(const struct edge *edge);

json_t *edge_to_json(const struct edge *edge);

/* NULL unless it names a valid node. A result that this release does not know is untested. */
struct edge *edge_from_json(const char *from, const json_t *json);

#endif
