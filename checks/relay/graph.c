/* graph.c - whose fault a failure between two nodes is, given their tests with others; no I/O */
#include "checks/relay/graph.h"

#include <string.h>

#include "common/hostlist.h"

static const char *other_end(const struct edge *edge, const char *node)
{
    if (strcmp(edge->from, node) == 0)
        return edge->to;
    return strcmp(edge->to, node) == 0 ? edge->from : NULL;
}

static GPtrArray *passes(const GPtrArray *edges, const char *node, unsigned layer)
{
    GPtrArray *names = hostlist_new();

    for (guint i = 0; i < edges->len; i++) {
        const struct edge *edge = edges->pdata[i];

        if (other_end(edge, node) && edge->result == RESULT_PASSED && (edge->layers & layer))
            hostlist_add(names, other_end(edge, node));
    }
    return names;
}

static bool passes_with_any(const GPtrArray *edges, const char *node, unsigned layer)
{
    g_autoptr(GPtrArray) names = passes(edges, node, layer);

    return names->len > 0;
}

GPtrArray *graph_failures(const GPtrArray *edges, const char *node)
{
    GPtrArray *names = hostlist_new();

    for (guint i = 0; i < edges->len; i++) {
        const struct edge *edge = edges->pdata[i];

        if (other_end(edge, node) && edge_failed(edge))
            hostlist_add(names, other_end(edge, node));
    }
    return names;
}

static bool is_cut_off(const GPtrArray *edges, const char *node, unsigned layer)
{
    g_autoptr(GPtrArray) failed = graph_failures(edges, node);

    if (passes_with_any(edges, node, layer))
        return false;
    for (guint i = 0; i < failed->len; i++) {
        g_autoptr(GPtrArray) friends = passes(edges, failed->pdata[i], layer);

        for (guint j = 0; j < friends->len; j++) {
            if (hostlist_find(failed, friends->pdata[j]) >= 0)
                return true;
        }
    }
    return false;
}

/* At least three nodes, and most of those that were tested properly, fail with everyone. */
static bool is_widespread(const GPtrArray *edges, unsigned layer)
{
    g_autoptr(GPtrArray) nodes = hostlist_new();
    unsigned lonely = 0;
    unsigned healthy = 0;

    for (guint i = 0; i < edges->len; i++) {
        const struct edge *edge = edges->pdata[i];

        hostlist_add(nodes, edge->from);
        hostlist_add(nodes, edge->to);
    }
    for (guint i = 0; i < nodes->len; i++) {
        g_autoptr(GPtrArray) failed = graph_failures(edges, nodes->pdata[i]);

        if (passes_with_any(edges, nodes->pdata[i], layer))
            healthy++;
        else if (failed->len >= 2)
            lonely++;
    }
    return lonely >= 3 && lonely > healthy;
}

/* That a node can call others does not show that a daemon listens there. */
static bool was_reached(const GPtrArray *edges, const char *node)
{
    for (guint i = 0; i < edges->len; i++) {
        const struct edge *edge = edges->pdata[i];

        if (edge->result == RESULT_PASSED && strcmp(edge->to, node) == 0)
            return true;
    }
    return false;
}

enum culprit graph_blame(const GPtrArray *edges, const struct edge *edge)
{
    unsigned layer = edge->layers;

    if (!edge_failed(edge) && !was_reached(edges, edge->to))
        return CULPRIT_UNKNOWN;
    if (passes_with_any(edges, edge->from, layer) && passes_with_any(edges, edge->to, layer))
        return CULPRIT_LINK;
    if (!edge_failed(edge))
        return CULPRIT_UNKNOWN;
    if (is_widespread(edges, layer))
        return CULPRIT_ALL;
    if (is_cut_off(edges, edge->from, layer))
        return CULPRIT_FROM;
    return is_cut_off(edges, edge->to, layer) ? CULPRIT_TO : CULPRIT_UNKNOWN;
}

enum culprit graph_blame_view(const GPtrArray *edges, const char *viewer, const char *target)
{
    g_autoptr(GPtrArray) right = hostlist_new();
    g_autoptr(GPtrArray) wrong = hostlist_new();

    for (guint i = 0; i < edges->len; i++) {
        const struct edge *edge = edges->pdata[i];
        const char *other = other_end(edge, target);
        enum view view = edge->views[other == edge->to];

        if (other && view != VIEW_NONE && strcmp(other, viewer) != 0)
            hostlist_add(view == VIEW_RIGHT ? right : wrong, other);
    }
    if (wrong->len > 0 && wrong->len >= right->len)
        return CULPRIT_ALL;
    return right->len >= 2 ? CULPRIT_FROM : CULPRIT_UNKNOWN;
}
