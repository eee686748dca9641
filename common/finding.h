/* finding.h - one thing that a check observed, and a node's findings as JSON */
#ifndef COMMON_FINDING_H
#define COMMON_FINDING_H

#include <stdint.h>

#include "common/json.h"

/* From best to worst. */
enum status { STATUS_SKIP, STATUS_PASS, STATUS_WARN, STATUS_UNKNOWN, STATUS_FAIL };

enum owner { OWNER_NONE, OWNER_NODE, OWNER_LINK, OWNER_STACK, OWNER_JOB, OWNER_UNKNOWN };

enum trait {
    TRAIT_NEVER_DRAINS = 1 << 0,  /* whoever seems to own it, as when a user could have caused it */
    TRAIT_NO_VERDICT = 1 << 1,    /* says nothing of this node's health, so it raises no flag */
    TRAIT_PENDING = 1 << 2,       /* an answer is on its way, so it clears no flag either */
    TRAIT_BETWEEN_NODES = 1 << 3, /* it does not bear on a one-node job */
    TRAIT_NEEDS_IDLE = 1 << 4,    /* a running job could cause it, so it drains only an idle node */
    TRAIT_ADVISORY = 1 << 5,      /* old or second-hand: it neither drains nor moves a job */
    TRAIT_SPARES_JOB = 1 << 6,    /* it is about a device that this job has not been given */
    TRAIT_LEFT_OUT = 1 << 7, /* part of its check was not made, so that cannot vouch for the node */
    TRAIT_FOLLOWED_UP = 1 << 8, /* a workaround is still being looked for */
};

/* What all findings with one id have in common. The id starts with the check's name and a dot. */
struct finding_kind {
    const char *id;
    enum status status;
    enum owner owner;
    const char *remedy;
    unsigned traits;
};

/* Every string is one clean line (see text_line) or NULL. */
struct finding {
    const struct finding_kind *kind;
    enum owner owner; /* starts as the kind's */
    unsigned traits;  /* so do these */
    int64_t since;    /* for a proof: when what it depends on last changed */
    char *stack;
    char *summary;
    char *observed;
    char *expected;
    json_t *details; /* further members of the finding's JSON object */
};

/* A list of findings, which owns them. */
GPtrArray *findings_new(void);

/* Appends a finding whose summary is formatted from `format`. */
struct finding *findings_add(GPtrArray *findings, const struct finding_kind *kind,
                             const char *format, ...) G_GNUC_PRINTF(3, 4);

struct finding *findings_add_copy(GPtrArray *findings, const struct finding *other);

/* Appends a copy of each finding in `others`. */
void findings_extend(GPtrArray *findings, const GPtrArray *others);

enum status findings_worst(const GPtrArray *findings);

/* The same as a node's verdict: `unknown` if nothing at all was tested. */
enum status findings_status(const GPtrArray *findings);

/* A failure that is this node's own and could drain it at once, or NULL. One that bears on every
 * job is preferred. */
const struct finding *findings_condemn(const GPtrArray *findings);

/* The finding with that id about that stack, which may be NULL; or NULL. */
const struct finding *findings_find(const GPtrArray *findings, const char *id, const char *stack);

/* One line for the scheduler, ending in "(ID)": plain ASCII, without the quotes and bars that
 * scripts around sinfo trip over. */
char *finding_describe(const struct finding *finding);

json_t *finding_to_json(const struct finding *finding);

/* The other nodes that a finding is about, as a host list. */
GPtrArray *finding_peers(const struct finding *finding);
void finding_set_peers(struct finding *finding, const GPtrArray *peers);

/* Records that it was tested just now. */
void finding_stamp(struct finding *finding);

/* The report on one node: schema, node, status and findings. */
json_t *findings_to_json(const GPtrArray *findings, const char *node);

/* Whether a job, on `one_node` or on several, would meet what the finding is about. */
bool finding_bears_on_job(const struct finding *finding, bool one_node);

void finding_summarise(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_observed(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_expected(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_set_stack(struct finding *finding, const char *stack);

const char *owner_name(enum owner owner);
const char *status_name(enum status status);

/* A name that this release does not know is STATUS_UNKNOWN. */
enum status status_from_name(const char *name);

#endif
