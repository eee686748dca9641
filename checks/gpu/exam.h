/* exam.h - run the GPU helpers once: the survey, and then proofs on the GPUs that are free */
#ifndef CHECKS_GPU_EXAM_H
#define CHECKS_GPU_EXAM_H

#include "checks/fingerprint.h"
#include "checks/gpu/bus.h"

/* Shared with other threads, so that a job can have the GPUs back by its deadline. */
struct curfew {
    GMutex lock;
    int64_t at; /* when every context must be closed; 0 once a job has arrived */
};

struct exam {
    const struct site *site;
    struct limits limits;
    struct curfew *curfew;
    GArray *cards;

    /* The survey fills in these. */
    GPtrArray *findings;
    json_t *gpus;
    struct watchlist *files;
    GHashTable *proofs; /* from a UUID to its findings, of which one in use has none */
    bool dma_buf;
};

/* Among UUIDs, this stands for the trial of the MPI stacks on a GPU. */
#define EXAM_STACKS "stacks"

/* Takes a copy of `cards`. */
struct exam *exam_create(const struct site *site, const struct limits *limits,
                         struct curfew *curfew, const GArray *cards);
void exam_destroy(struct exam *exam);

/* A failure must repeat to count, in both. Each returns when its helpers have gone. */
void exam_survey(struct exam *exam);

/* Opens a context on those of `uuids` on which the survey saw no process, and on no other. */
void exam_prove(struct exam *exam, const GPtrArray *uuids);

/* The UUIDs that CUDA could use: of each GPU or, if it has them, of its MIG instances. */
GPtrArray *exam_list_units(const json_t *gpus);

#endif
