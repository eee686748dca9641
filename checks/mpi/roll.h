/* roll.h - one run of the probe through a site's launcher, with a rank on each of some nodes */
#ifndef CHECKS_MPI_ROLL_H
#define CHECKS_MPI_ROLL_H

#include "checks/check.h"
#include "checks/mpi/installation.h"
#include "checks/mpi/protocol.h"

/* One way to start a stack's ranks. */
struct way {
    const struct site *site;
    const struct installation *installation;
    const char *pmi; /* for srun --mpi=; NULL for the stack's own launcher */
};

struct roll {
    GPtrArray *absent;     /* nodes on which no rank started */
    GPtrArray *failing;    /* those whose rank reported a failure */
    GPtrArray *unfinished; /* those whose rank, for whatever reason, did not pass */
    enum phase phase;      /* how far every rank came */
    char *problem;         /* the first that a rank reported, or NULL */
    char *output;
    bool timed_out;
};

/* The launcher's exit status counts for nothing: some exit 0 after losing a node. */
struct roll *roll_take(const struct way *way, const GPtrArray *nodes);
void roll_destroy(struct roll *roll);

typedef struct roll Roll;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roll, roll_destroy)

/* The types that `srun --mpi=list` offers. */
GPtrArray *roll_pmi_types(const struct site *site);

#endif
