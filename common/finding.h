/* finding.h - one thing that a check observed, and a node's findings as JSON */
#ifndef COMMON_FINDING_H
#define COMMON_FINDING_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* From best to worst. */
enum status { STATUS_SKIP, STATUS_PASS, STATUS_WARN, STATUS_UNKNOWN, STATUS_FAIL };

enum owner { OWNER_NONE, OWNER_NODE, OWNER_LINK, OWNER_STACK, OWNER_JOB, OWNER_UNKNOWN };

enum trait {
    TRAIT_USERS_CAN_CAUSE = 1 << 0, /* so it never drains, whoever seems to own it */
    TRAIT_NO_VERDICT = 1 << 1,      /* says nothing of the node's health, so it raises no flag */
    TRAIT_PENDING = 1 << 2,         /* an answer is on its way, so it clears no flag either */
    TRAIT_BETWEEN_NODES = 1 << 3,   /* it does not bear on a one-node job */
    TRAIT_SETTLES = 1 << 4,         /* normal for the first minutes after boot */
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

/* Appends a copy of each finding in `others`. */
void findings_extend(GPtrArray *findings, const GPtrArray *others);

enum status findings_worst(const GPtrArray *findings);

/* The same as a node's verdict: `unknown` if nothing at all was tested. */
enum status findings_status(const GPtrArray *findings);

/* A failure that is the node's own by its nature and that no user could have caused, or NULL.
 * One that bears on every job is preferred. */
const struct finding *findings_condemn(const GPtrArray *findings);

/* The report on one node: schema, node, status and findings. */
json_t *findings_to_json(const GPtrArray *findings, const char *node);

/* Whether a job, on `one_node` or on several, would meet what the finding is about. */
bool finding_bears_on_job(const struct finding *finding, bool one_node);

void finding_observed(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_expected(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_set_stack(struct finding *finding, const char *stack);

const char *status_name(enum status status);

/* A name that this release does not know is STATUS_UNKNOWN. */
enum status status_from_name(const char *name);

#endif
