/* evidence.h - all the trials of one proof of a stack */
#ifndef CHECKS_MPI_EVIDENCE_H
#define CHECKS_MPI_EVIDENCE_H

#include "checks/mpi/trial.h"

struct evidence {
    struct transcript *last[TRIAL_COUNT];  /* NULL for a trial that was not run */
    struct transcript *first[TRIAL_COUNT]; /* the run that did not pass and was repeated, or NULL */
    char *libfabric_error; /* why libfabric does not load, if that was the trouble */
};

/* Runs the `wanted` trials side by side. With `confirm`, repeats each that does not pass and looks
 * for the cause. */
struct evidence *evidence_gather(const struct installation *installation,
                                 const bool wanted[TRIAL_COUNT], bool confirm,
                                 const struct helper_options *options);
void evidence_destroy(struct evidence *evidence);

typedef struct evidence Evidence;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_destroy)

#endif
