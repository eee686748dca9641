/* discover.h - find the MPI stacks of a node */
#ifndef CHECKS_MPI_DISCOVER_H
#define CHECKS_MPI_DISCOVER_H

#include "common/config.h"

/* The configured stacks, else those in the places where packages put them. */
GPtrArray *discover_stacks(const struct config *config);

#endif
