/* verdict.h - turn the transcripts of a proof into a finding; no I/O */
#ifndef CHECKS_MPI_VERDICT_H
#define CHECKS_MPI_VERDICT_H

#include "checks/mpi/transcript.h"
#include "common/finding.h"

/* `last` is the deciding run. `earlier` is the run that did not pass and led to it, or NULL. */
struct finding *verdict_add(GPtrArray *findings, const struct transcript *last,
                            const struct transcript *earlier);

#endif
