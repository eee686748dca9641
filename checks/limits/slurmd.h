/* slurmd.h - the resource limits that slurmd, or LSF's sbatchd, hands down to jobs */
#ifndef CHECKS_LIMITS_SLURMD_H
#define CHECKS_LIMITS_SLURMD_H

#include "common/helper.h"

struct slurmd;

struct slurmd *slurmd_create(void);

/* Stores the running slurmd's limits. With no slurmd, stores our own and returns false. */
bool slurmd_limits(struct slurmd *slurmd, struct limits *limits);

bool slurmd_is_running(void);

/* Whether a step, or the SPANK prolog or epilog of a job, is running on this machine. */
bool slurmd_runs_jobs(void);

#endif
