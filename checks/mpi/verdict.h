/* verdict.h - turn the evidence on a stack into findings; no I/O */
#ifndef CHECKS_MPI_VERDICT_H
#define CHECKS_MPI_VERDICT_H

#include "checks/mpi/evidence.h"
#include "common/finding.h"

/* What the transport between nodes is judged against. */
struct standard {
    enum transport transport;
    bool rdma_port; /* the node has an active one */
};

/* Adds one finding for the trial on the node and, if that passed, one for each further fault. */
void verdict_add(GPtrArray *findings, const struct evidence *evidence,
                 const struct standard *standard);

/* For a stack that installation_resolve failed on. */
void verdict_add_unresolved(GPtrArray *findings, const GError *error);

/* Adds the findings on transports and, if the trial on the node has passed, on the other trials. */
void verdict_add_beyond(GPtrArray *findings, const struct evidence *evidence,
                        const struct standard *standard);

/* Fills in what a run that did not pass has shown, with the library's own output. */
void verdict_describe(struct finding *finding, const struct transcript *run);

/* Whether the run stumbled over the limit on locked memory, whatever came of it. */
bool verdict_blames_memlock(const struct transcript *run);

/* Whether the run speaks of a lack of something that users can use up, and leave used up. */
bool verdict_blames_resources(const struct transcript *run);

/* The first lines of a library's `output` that say something. */
json_t *verdict_output_lines(const char *output);

#endif
