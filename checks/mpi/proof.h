/* proof.h - prove one stack, and remember what the result depends on */
#ifndef CHECKS_MPI_PROOF_H
#define CHECKS_MPI_PROOF_H

#include "checks/check.h"
#include "checks/fingerprint.h"

/* Never changes once made, so any thread that holds a reference may read it. */
struct proof {
    int references;
    GPtrArray *findings;
    bool passed;
    int64_t started, finished;
    char *fingerprint; /* of the node, from before it started */
    struct watchlist *files;
};

struct proof_order {
    const struct site *site;
    const struct stack *stack;
    struct limits limits;
    char *fingerprint;
    bool background;        /* nobody is waiting for it */
    struct proof *previous; /* or NULL */
};

/* Starts real ranks, a second time if they fail. May block on a network file system. */
struct proof *proof_run(const struct proof_order *order);

/* The longest that proof_run takes, unless it is stuck. */
int64_t proof_time_limit(const struct config *config);

/* Both accept NULL. */
struct proof *proof_ref(struct proof *proof);
void proof_unref(struct proof *proof);

typedef struct proof Proof;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Proof, proof_unref)

#endif
