/* poster.h - keep the bulletin up to date (see checks/env/bulletin.h) */
#ifndef DAEMON_POSTER_H
#define DAEMON_POSTER_H

#include "checks/check.h"
#include "daemon/policy.h"

struct poster;

/* Lives as long as the process, and is safe in any thread. */
struct poster *poster_create(const struct site *site, const char *socket_path);

/* Posts what jobs should know of `findings`, which are those of a gate for `job` or, with 0, of a
 * round. Writes only what is news. */
void poster_update(struct poster *poster, const GPtrArray *findings,
                   const struct situation *situation, uint32_t job);

void poster_forget_job(struct poster *poster, uint32_t job);

#endif
