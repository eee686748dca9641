/* matrix.c - the links among some nodes, each tested from both its ends */
#include "checks/relay/matrix.h"

#include <string.h>

#include "checks/relay/judge.h"
#include "checks/relay/partners.h"
#include "common/hostlist.h"

#define ROWS_AT_A_TIME 32

static GPtrArray *row_of(const GPtrArray *nodes, guint index)
{
    GPtrArray *peers = NULL;

    if (nodes->len > MATRIX_ALL_PAIRS)
        return partners_of(nodes, index, 0);
    peers = hostlist_copy(nodes);
    g_ptr_array_remove_index(peers, index);
    return peers;
}

static void test_rows(struct mesh *mesh, const GPtrArray *nodes, guint first, const char *self,
                      GPtrArray *edges)
{
    struct question question = {.patience = INQUIRY_LINK_PATIENCE};
    g_autoptr(GPtrArray) flights = flight_list_new();

    for (guint i = first; i < MIN(nodes->len, first + ROWS_AT_A_TIME); i++) {
        g_autoptr(GPtrArray) peers = row_of(nodes, i);

        if (strcmp(nodes->pdata[i], self) == 0)
            survey_test(mesh, &question, peers, flights);
        else
            survey_ask(mesh, &question, nodes->pdata[i], peers, flights);
    }
    survey_collect(flights, g_get_monotonic_time() + question.patience + 2 * CALL_PATIENCE, edges);
}

static json_t *link_to_json(const struct edge *edge)
{
    enum status status = edge->result == RESULT_PASSED ? STATUS_PASS
                         : edge_failed(edge)           ? STATUS_FAIL
                                                       : STATUS_UNKNOWN;

    return json_pack("{s:s, s:s, s:s, s:s}", "from", edge->from, "to", edge->to, "status",
                     status_name(status), "summary", edge->detail);
}

json_t *matrix_build(struct mesh *mesh, const GPtrArray *nodes, GPtrArray *findings)
{
    g_autofree char *self = roster_self(mesh->site->roster);
    g_autoptr(GPtrArray) edges = edges_new();
    json_t *links = json_array();

    for (guint first = 0; first < nodes->len; first += ROWS_AT_A_TIME)
        test_rows(mesh, nodes, first, self, edges);
    judge_elsewhere(findings, edges, nodes, self);
    for (guint i = 0; i < edges->len; i++)
        json_array_append_new(links, link_to_json(edges->pdata[i]));
    return links;
}
