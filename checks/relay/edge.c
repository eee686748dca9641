/* edge.c - what one test between two nodes showed; no I/O */
#include "checks/relay/edge.h"

#include "common/hostlist.h"
#include "common/peer/channel.h"
#include "common/peer/resolver.h"
#include "common/text.h"

#define MAX_DETAIL 300

static const char *const result_names[RESULT_COUNT] = {
    "untested", "absent",  "silent",      "passed",     "unreachable",
    "stalled",  "corrupt", "rdma-failed", "mpi-failed", "mpi-hung",
};

struct edge *edge_create(const char *from, const char *to)
{
    struct edge *edge = g_new(struct edge, 1);

    *edge = (struct edge){g_strdup(from), g_strdup(to), .detail = g_strdup("no result in time")};
    return edge;
}

struct edge *edge_copy(const struct edge *edge)
{
    struct edge *copy = edge_create(edge->from, edge->to);

    edge_conclude(copy, edge->result, edge->layers, "%s", edge->detail);
    for (int end = 0; end < 2; end++) {
        copy->views[end] = edge->views[end];
        copy->view_details[end] = g_strdup(edge->view_details[end]);
    }
    copy->omission = g_strdup(edge->omission);
    copy->profile = json_deep_copy(edge->profile);
    copy->output = json_deep_copy(edge->output);
    return copy;
}

void edge_destroy(struct edge *edge)
{
    if (!edge)
        return;
    g_free(edge->from);
    g_free(edge->to);
    g_free(edge->detail);
    g_free(edge->view_details[0]);
    g_free(edge->view_details[1]);
    g_free(edge->omission);
    json_decref(edge->profile);
    json_decref(edge->output);
    g_free(edge);
}

GPtrArray *edges_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)edge_destroy);
}

void edge_conclude(struct edge *edge, enum result result, unsigned layers, const char *format, ...)
{
    g_autofree char *raw = NULL;
    va_list args;

    va_start(args, format);
    raw = g_strdup_vprintf(format, args);
    va_end(args);
    g_free(edge->detail);
    edge->detail = text_line(raw, MAX_DETAIL);
    edge->result = result;
    edge->layers = layers;
}

void edge_give_up(struct edge *edge, const GError *error)
{
    edge_conclude(edge,
                  g_error_matches(error, CHANNEL_ERROR, CHANNEL_UNREACHABLE) ? RESULT_SILENT
                  : g_error_matches(error, CHANNEL_ERROR, CHANNEL_NO_DAEMON) ? RESULT_ABSENT
                                                                             : RESULT_UNTESTED,
                  LAYER_LAUNCH, "%s", error->message);
    if (g_error_matches(error, RESOLVER_ERROR, RESOLVER_NO_SUCH_NAME))
        edge_set_view(edge, 0, VIEW_WRONG, error->message);
}

void edge_set_view(struct edge *edge, int end, enum view view, const char *detail)
{
    g_free(edge->view_details[end]);
    edge->view_details[end] = text_line(detail, MAX_DETAIL);
    edge->views[end] = view == VIEW_RIGHT || view == VIEW_WRONG ? view : VIEW_NONE;
}

bool edge_failed(const struct edge *edge)
{
    return edge->result > RESULT_PASSED;
}

bool edge_got_no_answer(const struct edge *edge)
{
    return edge->result == RESULT_ABSENT || edge->result == RESULT_SILENT;
}

json_t *edge_to_json(const struct edge *edge)
{
    return json_pack("{s:s, s:s, s:i, s:s, s:[{s:i, s:s?}, {s:i, s:s?}]}", "to", edge->to, "result",
                     result_names[edge->result], "layers", edge->layers, "detail", edge->detail,
                     "views", "view", edge->views[0], "detail", edge->view_details[0], "view",
                     edge->views[1], "detail", edge->view_details[1]);
}

struct edge *edge_from_json(const char *from, const json_t *json)
{
    struct edge *edge = NULL;
    enum result result = RESULT_COUNT - 1;

    if (!hostlist_is_name(member_text(json, "to")))
        return NULL;
    while (result > RESULT_UNTESTED && !member_is(json, "result", result_names[result]))
        result--;
    edge = edge_create(from, member_text(json, "to"));
    edge_conclude(edge, result, (unsigned)member_number(json, "layers"), "%s",
                  member_text(json, "detail"));
    for (int end = 0; end < 2; end++) {
        const json_t *view = json_array_get(json_object_get(json, "views"), (size_t)end);

        edge_set_view(edge, end, (enum view)member_number(view, "view"),
                      member_text(view, "detail"));
    }
    return edge;
}
