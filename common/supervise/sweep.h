/* sweep.h - end a helper's processes and remove what they left behind */
#ifndef COMMON_SUPERVISE_SWEEP_H
#define COMMON_SUPERVISE_SWEEP_H

#include <sys/types.h>

/* Kills and reaps process group `leader` and every other descendant, and removes their System V
 * segments made since `started`. The caller must be a subreaper, and must not have reaped the
 * leader. */
void sweep_processes(pid_t leader, time_t started);

/* Removes the files listed in `litter` (see protocol.h) and the folder `scratch`, if not NULL. */
void sweep_files(int litter, const char *scratch);

#endif
