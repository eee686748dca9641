/* usage.h - find whose files fill a file system */
#ifndef CHECKS_SHM_HELPER_USAGE_H
#define CHECKS_SHM_HELPER_USAGE_H

#include <sys/statfs.h>

#include "checks/shm/protocol.h"

/* Fills in the report's holder from a brief, bounded walk of what we may see in `folder`. */
void usage_find_holder(const char *folder, const struct statfs *fs, struct space_report *report);

#endif
