/* verdict.h - turn what gpu-prove and the ranks on a GPU printed into findings; no I/O */
#ifndef CHECKS_GPU_VERDICT_H
#define CHECKS_GPU_VERDICT_H

#include "checks/mpi/transcript.h"
#include "common/finding.h"

/* The findings on one of the `units` of a run. Sets `dma_buf` if it supports that. */
GPtrArray *gpu_verdict(const json_t *unit, const json_t *units, const json_t *lines,
                       const char *trouble, bool *dma_buf);

void gpu_verdict_on_stack(GPtrArray *findings, const char *stack, const struct transcript *run);

#endif
