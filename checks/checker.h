/* checker.h - run the table of checks */
#ifndef CHECKS_CHECKER_H
#define CHECKS_CHECKER_H

#include "checks/check.h"

struct checker;

/* The names of all checks, in order, with `relay` (see relay/relay.h) last.
 * Free the array, not the names. */
const char **checker_names(void);

/* `only` lists the checks to run; NULL means all. A checker lives as long as the process, because
 * one of its threads may be stuck in the kernel. */
struct checker *checker_create(const struct site *site, const char *const *only);

/* Returns this node's own findings by the visit's deadline, unless this very call sticks in the
 * kernel; later calls then report that. Any number of threads may call it. */
GPtrArray *checker_run(struct checker *checker, const struct visit *visit);

/* The limits that the last run found a job would have. */
struct limits checker_limits(struct checker *checker);

#endif
