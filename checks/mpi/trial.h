/* trial.h - run the probe on one MPI installation */
#ifndef CHECKS_MPI_TRIAL_H
#define CHECKS_MPI_TRIAL_H

#include "checks/mpi/installation.h"
#include "checks/mpi/transcript.h"

enum trial {
    TRIAL_ON_NODE,  /* every phase */
    TRIAL_OFF_NODE, /* the transfers, between ranks told that they are on two nodes */
    TRIAL_LAUNCHER, /* as far as the world's size, under the stack's own launcher */
    TRIAL_COUNT,
};

/* Returns within the options' timeout, once every process has gone and left nothing behind,
 * unless one is stuck in the kernel. */
struct transcript *trial_run(enum trial trial, const struct installation *installation,
                             const struct helper_options *options);

/* The same for the transfers alone, with rank 0's buffer on the first GPU that CUDA sees. */
struct transcript *trial_run_on_device(const struct installation *installation,
                                       const struct helper_options *options);

/* Windows are left out between nodes, where Debian's healthy Open MPI has none over TCP. */
#define TRIAL_GOAL_APART PHASE_SHARED_WINDOW

/* One node's part in a run on two real nodes. */
struct half {
    int node;
    const char *job; /* these are the same on both */
    const char *hosts[2];
};

/* The caller carries the helper's `relay` lines to the other half's stdin. */
struct child *trial_start_half(const struct installation *installation, const struct half *half,
                               struct helper_options options, GError **error);

#endif
