/* hint.h - take a request that a user's own process has made for no more than it is */
#ifndef DAEMON_HINT_H
#define DAEMON_HINT_H

#include <sys/types.h>

#include "checks/check.h"
#include "daemon/request.h"

struct allowances;

/* For one thread. It lives as long as the process. */
struct allowances *allowances_create(void);

/* 0 if the user has asked too often of late. Else a time that is the later, the more it has asked
 * for, by which requests take fair turns. */
int64_t allowance_spend(struct allowances *allowances, uid_t uid, const struct request *request);

/* Leaves in `request` only what it is safe to act on unconfirmed: hosts of the cluster, and whether
 * the job has GPUs, but not which. */
void hint_tame(struct request *request, struct roster *roster);

/* Whether the scheduler says that the job is the user's, and has this queue and these hosts. */
bool hint_is_true(const struct site *site, const struct request *request, uid_t uid,
                  int64_t deadline);

#endif
