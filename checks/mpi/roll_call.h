/* roll_call.h - inside an allocation: does every node check in under each real launcher? */
#ifndef CHECKS_MPI_ROLL_CALL_H
#define CHECKS_MPI_ROLL_CALL_H

#include "checks/check.h"

/* Starts each gate stack on all the job's `nodes`, with srun and each PMI type, and with its own
 * launcher. Returns the findings. */
GPtrArray *roll_call_run(const struct site *site, const GPtrArray *nodes);

#endif
