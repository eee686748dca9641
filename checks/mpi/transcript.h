/* transcript.h - what the lines of protocol.h say about one run of the probe; no I/O */
#ifndef CHECKS_MPI_TRANSCRIPT_H
#define CHECKS_MPI_TRANSCRIPT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "checks/mpi/protocol.h"

enum outcome {
    OUTCOME_OPEN, /* a rank has yet to report */
    OUTCOME_PASSED,
    OUTCOME_FAILED,
    OUTCOME_CORRUPT,
    OUTCOME_CANNOT, /* mpivet's own failure */
};

struct transcript {
    enum phase goal;      /* the phases before this one are the test */
    enum outcome outcome; /* the first verdict stands */
    enum phase phase;     /* where it went wrong, else how far every rank has come */
    char *problem;        /* what went wrong, there or in finalize */
    char *version;
    char *wire_up;
    char *transport;
    GPtrArray *interfaces; /* those that carried messages over TCP */
    GHashTable *files;     /* a set of paths */
    char *output;          /* what the ranks printed */
    int64_t duration;

    enum phase reached[PROOF_RANKS];
};

struct transcript *transcript_create(enum phase goal);
void transcript_destroy(struct transcript *transcript);

typedef struct transcript Transcript;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transcript, transcript_destroy)

/* Takes in and removes the complete lines in `text`. Malformed ones are ignored. */
void transcript_consume(struct transcript *transcript, GString *text);

/* Records that mpivet could not finish the run, unless there is a verdict already. */
void transcript_abandon(struct transcript *transcript, const char *cause);

/* Whether the transport that the ranks reported is of this kind: shm, rdma or tcp. */
bool transcript_used(const struct transcript *transcript, const char *kind);

/* Whether further lines could change nothing. */
bool transcript_is_final(const struct transcript *transcript);

#endif
