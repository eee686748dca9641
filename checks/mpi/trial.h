/* trial.h - run the probe once on one MPI library */
#ifndef CHECKS_MPI_TRIAL_H
#define CHECKS_MPI_TRIAL_H

#include "checks/mpi/transcript.h"
#include "common/helper.h"

/* Returns within the options' timeout, once every process has gone and left nothing behind,
 * unless one is stuck in the kernel. `env` is added to the ranks' environment. */
struct transcript *trial_run(const char *library, char **env, const struct helper_options *options);

#endif
