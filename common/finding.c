/* finding.c - one thing that a check observed, and a node's findings as JSON */
#include "common/finding.h"

#include <string.h>

#include "common/text.h"

#define MAX_PEERS 1024
#define MAX_REASON 160
#define MAX_TEXT 400

static const char *const status_names[] = {
    [STATUS_SKIP] = "skip",       [STATUS_PASS] = "pass", [STATUS_WARN] = "warn",
    [STATUS_UNKNOWN] = "unknown", [STATUS_FAIL] = "fail",
};

static const char *const owner_names[] = {
    [OWNER_NONE] = NULL,     [OWNER_NODE] = "node", [OWNER_LINK] = "link",
    [OWNER_STACK] = "stack", [OWNER_JOB] = "job",   [OWNER_UNKNOWN] = "unknown",
};

const char *owner_name(enum owner owner)
{
    return owner_names[owner];
}

const char *status_name(enum status status)
{
    return status_names[status];
}

enum status status_from_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(status_names); i++) {
        if (g_strcmp0(name, status_names[i]) == 0)
            return (enum status)i;
    }
    return STATUS_UNKNOWN;
}

G_GNUC_PRINTF(2, 0) static void set_text(char **field, const char *format, va_list args)
{
    g_autofree char *raw = g_strdup_vprintf(format, args);

    g_free(*field);
    *field = text_line(raw, MAX_TEXT);
}

bool finding_bears_on_job(const struct finding *finding, bool one_node)
{
    return !(finding->traits & (TRAIT_SPARES_JOB | (one_node ? TRAIT_BETWEEN_NODES : 0)));
}

void finding_summarise(struct finding *finding, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    set_text(&finding->summary, format, args);
    va_end(args);
}

void finding_observed(struct finding *finding, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    set_text(&finding->observed, format, args);
    va_end(args);
}

void finding_expected(struct finding *finding, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    set_text(&finding->expected, format, args);
    va_end(args);
}

void finding_set_stack(struct finding *finding, const char *stack)
{
    g_free(finding->stack);
    finding->stack = text_line(stack, MAX_TEXT);
}

static void finding_destroy(void *data)
{
    struct finding *finding = data;

    g_free(finding->stack);
    g_free(finding->summary);
    g_free(finding->observed);
    g_free(finding->expected);
    json_decref(finding->details);
    g_free(finding);
}

GPtrArray *findings_new(void)
{
    return g_ptr_array_new_with_free_func(finding_destroy);
}

struct finding *findings_add(GPtrArray *findings, const struct finding_kind *kind,
                             const char *format, ...)
{
    struct finding *finding = g_new0(struct finding, 1);
    va_list args;

    finding->kind = kind;
    finding->owner = kind->owner;
    finding->traits = kind->traits;
    finding->details = json_object();
    va_start(args, format);
    set_text(&finding->summary, format, args);
    va_end(args);
    g_ptr_array_add(findings, finding);
    return finding;
}

struct finding *findings_add_copy(GPtrArray *findings, const struct finding *other)
{
    struct finding *copy = g_new(struct finding, 1);

    *copy = *other;
    copy->stack = g_strdup(other->stack);
    copy->summary = g_strdup(other->summary);
    copy->observed = g_strdup(other->observed);
    copy->expected = g_strdup(other->expected);
    copy->details = json_copy(other->details);
    g_ptr_array_add(findings, copy);
    return copy;
}

void findings_extend(GPtrArray *findings, const GPtrArray *others)
{
    for (guint i = 0; i < others->len; i++)
        findings_add_copy(findings, others->pdata[i]);
}

enum status findings_worst(const GPtrArray *findings)
{
    enum status worst = STATUS_SKIP;

    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];

        worst = MAX(worst, finding->kind->status);
    }
    return worst;
}

enum status findings_status(const GPtrArray *findings)
{
    enum status worst = findings_worst(findings);

    return worst == STATUS_SKIP ? STATUS_UNKNOWN : worst;
}

const struct finding *findings_condemn(const GPtrArray *findings)
{
    const struct finding *found = NULL;

    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];

        if (finding->kind->status == STATUS_FAIL && finding->owner == OWNER_NODE
            && !(finding->traits & (TRAIT_NEVER_DRAINS | TRAIT_NEEDS_IDLE | TRAIT_ADVISORY))
            && (!found
                || (found->traits & ~finding->traits & (TRAIT_BETWEEN_NODES | TRAIT_SPARES_JOB))))
            found = finding;
    }
    return found;
}

const struct finding *findings_find(const GPtrArray *findings, const char *id, const char *stack)
{
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];

        if (strcmp(finding->kind->id, id) == 0 && g_strcmp0(finding->stack, stack) == 0)
            return finding;
    }
    return NULL;
}

GPtrArray *finding_peers(const struct finding *finding)
{
    return member_names(finding->details, "peers", MAX_PEERS);
}

void finding_set_peers(struct finding *finding, const GPtrArray *peers)
{
    json_object_set_new(finding->details, "peers", names_to_json(peers));
}

void finding_stamp(struct finding *finding)
{
    json_object_set_new(finding->details, "proved_at",
                        json_integer(g_get_real_time() / G_USEC_PER_SEC));
}

char *finding_describe(const struct finding *finding)
{
    g_autofree char *full = g_strdup_printf("%s%s%s", finding->stack ? finding->stack : "",
                                            finding->stack ? ": " : "", finding->summary);
    g_autofree char *ascii = g_strdelimit(g_str_to_ascii(full, "C"), "\"'`|\\$", '_');
    g_autofree char *line = text_line(ascii, MAX_REASON);

    return g_strdup_printf("%s (%s)", line, finding->kind->id);
}

json_t *finding_to_json(const struct finding *finding)
{
    const struct finding_kind *kind = finding->kind;
    json_t *json = json_pack("{s:s%, s:s, s:s, s:s?, s:s?, s:[], s:s, s:s?, s:s?, s:s?, s:{}}",
                             "check", kind->id, strcspn(kind->id, "."), "id", kind->id, "status",
                             status_name(kind->status), "owner", owner_names[finding->owner],
                             "stack", finding->stack, "peers", "summary", finding->summary,
                             "observed", finding->observed, "expected", finding->expected, "remedy",
                             kind->remedy, "workaround");

    json_object_update(json, finding->details);
    return json;
}

json_t *findings_to_json(const GPtrArray *findings, const char *node)
{
    g_autofree char *name = text_line(node, MAX_TEXT);
    json_t *list = json_array();

    for (guint i = 0; i < findings->len; i++)
        json_array_append_new(list, finding_to_json(findings->pdata[i]));
    return json_pack("{s:i, s:s, s:s, s:o}", "schema", 1, "node", name, "status",
                     status_name(findings_status(findings)), "findings", list);
}
