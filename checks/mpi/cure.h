/* cure.h - find the smallest change of settings with which a failing stack passes */
#ifndef CHECKS_MPI_CURE_H
#define CHECKS_MPI_CURE_H

#include "checks/mpi/patient.h"

/* Whether any of a stack's findings is of a kind that settings can cure. */
bool cure_is_conceivable(const GPtrArray *findings);

/* Tries candidates with real proofs, for a bounded time, and records the first that passes as the
 * `workaround` of the stack's findings. */
void cure_search(const struct patient *patient, GPtrArray *findings, bool background);

#endif
