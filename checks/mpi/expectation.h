/* expectation.h - which transport a stack should choose between nodes */
#ifndef CHECKS_MPI_EXPECTATION_H
#define CHECKS_MPI_EXPECTATION_H

#include "checks/check.h"

/* As configured, else TRANSPORT_RDMA if the stack has used that here, else TRANSPORT_AUTO. */
enum transport expectation_of(const struct site *site, const struct stack *stack);

/* Notes that the stack has used RDMA on this node. */
void expectation_raise(const struct site *site, const struct stack *stack);

/* Whether any of `stacks` is expected to use RDMA. */
bool expectation_any_rdma(const struct site *site, const GPtrArray *stacks);

#endif
