/* check.h - what a check is given and must provide
 *
 * Checks observe and never act. A new check is a `struct check` and a row in checker.c.
 */
#ifndef CHECKS_CHECK_H
#define CHECKS_CHECK_H

#include "common/config.h"
#include "common/finding.h"
#include "common/helper.h"

/* How a checker is set up. Everything in it must outlive the checker. */
struct site {
    const struct config *config;
    const char *sysfs;

    /* Both are optional, and are called from any thread. */
    void (*changed)(void *data); /* background work has news */
    void (*progress)(void *data, const char *stack, bool finished);
    void *data;
};

enum occasion {
    OCCASION_ROUTINE,    /* waits for no proof */
    OCCASION_JOB_START,  /* waits for the proofs of gate stacks */
    OCCASION_JOB_END,    /* a good moment to renew an ageing proof */
    OCCASION_JOB_FAILED, /* a reason to doubt the proofs */
    OCCASION_COMMAND,    /* waits for the proofs of all stacks */
};

/* One pass over the checks. */
struct inspection {
    enum occasion occasion;
    int64_t started;
    int64_t deadline;
    struct limits limits;
    const char *limits_source; /* "slurmd" or "this process" */
    GString *fingerprint;      /* each check appends whatever it saw that could change a proof */
    GPtrArray *findings;
};

struct check {
    const char *name;

    /* Optional. The state lives as long as the process. */
    void *(*create)(const struct site *site);

    /* Optional. Tests what can be tested in well under a millisecond, one inspection at a time. */
    void (*run)(void *state, struct inspection *inspection);

    /* Optional. Follows every check's `run`; may wait, and runs for many inspections at once. */
    void (*await)(void *state, struct inspection *inspection);
};

extern const struct check shm_check;
extern const struct check limits_check;
extern const struct check mpi_check;

#endif
