/* share.h - share a page-backed file between two processes, as MPI ranks do */
#ifndef CHECKS_SHM_HELPER_SHARE_H
#define CHECKS_SHM_HELPER_SHARE_H

#include "checks/shm/protocol.h"

/* Starts the second process and returns a socket to it. Exits on failure. */
int share_start_partner(void);

/* Creates a file in `folder`, fills it, and has the partner check and change every page through
 * its own mapping. Returns the step that failed, with errno set, or STEP_NONE. */
enum space_step share_test(int partner, const char *folder);

#endif
