/* discover.h - find MPI stacks, and the library and environment of each */
#ifndef CHECKS_MPI_DISCOVER_H
#define CHECKS_MPI_DISCOVER_H

#include "common/config.h"

/* The stacks in the places where packages put them. */
GPtrArray *discover_stacks(void);

/* The stack's library. For a prefix that holds none, the place where one was expected. */
char *discover_library(const struct stack *stack);

/* What the stack adds to the environment of its ranks. */
char **discover_environment(const struct stack *stack, const char *library);

#endif
