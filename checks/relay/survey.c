/* survey.c - many tests between nodes at once, made by this node or by witnesses at its request */
#include "checks/relay/survey.h"

#include <string.h>

#include "checks/limits/slurmd.h"
#include "checks/relay/link.h"
#include "checks/relay/pair.h"
#include "common/hostlist.h"

#define LONGEST_PATIENCE HOUR

struct errand {
    struct mesh *mesh;
    char *peer;
    char *stack;
    bool in_job, same_job; /* this node is starting a job; so is the peer */
    json_t *request;       /* for a witness */
};

static struct errand *errand_create(struct mesh *mesh, const struct question *question,
                                    const char *peer)
{
    struct errand *errand = g_new(struct errand, 1);

    *errand = (struct errand){mesh, g_strdup(peer), g_strdup(question->stack),
                              question->job && question->job->len > 0,
                              hostlist_find(question->job, peer) >= 0};
    return errand;
}

static void errand_destroy(void *data)
{
    struct errand *errand = data;

    g_free(errand->peer);
    g_free(errand->stack);
    json_decref(errand->request);
    g_free(errand);
}

static void *test(void *data)
{
    const struct errand *errand = data;
    g_autofree char *self = roster_self(errand->mesh->site->roster);
    struct edge *edge = edge_create(self, errand->peer);
    GPtrArray *edges = edges_new();

    if (errand->stack && !errand->in_job && slurmd_runs_jobs())
        edge_conclude(edge, RESULT_UNTESTED, 0, "%s is busy with a job", self);
    else if (errand->stack)
        pair_test(errand->mesh, errand->stack, errand->same_job, edge);
    else
        link_test(errand->mesh, edge);
    g_ptr_array_add(edges, edge);
    return edges;
}

void survey_test(struct mesh *mesh, const struct question *question, const GPtrArray *peers,
                 GPtrArray *flights)
{
    static const struct work work = {test, errand_destroy, (GDestroyNotify)g_ptr_array_unref};

    for (guint i = 0; i < peers->len; i++) {
        g_autofree char *key = g_strjoin(" ", "test", peers->pdata[i], question->stack, NULL);

        g_ptr_array_add(flights, flight_join(mesh->flights, key, &work,
                                             errand_create(mesh, question, peers->pdata[i])));
    }
}

static void *ask(void *data)
{
    struct errand *errand = data;
    int64_t patience = member_number(errand->request, "patience_ms") * MILLISECOND + CALL_PATIENCE;
    g_autoptr(json_t) answer =
        mesh_ask(errand->mesh, errand->peer, g_steal_pointer(&errand->request), patience, NULL);
    GPtrArray *edges = edges_new();
    const json_t *json = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(answer, "edges"), index, json) {
        struct edge *edge = index < SURVEY_MAX_PEERS ? edge_from_json(errand->peer, json) : NULL;

        if (edge)
            g_ptr_array_add(edges, edge);
    }
    return edges;
}

void survey_ask(struct mesh *mesh, const struct question *question, const char *witness,
                const GPtrArray *peers, GPtrArray *flights)
{
    static const struct work work = {ask, errand_destroy, (GDestroyNotify)g_ptr_array_unref};
    struct errand *errand = errand_create(mesh, question, witness);

    errand->request =
        json_pack("{s:s, s:o, s:s?, s:o, s:I}", "type", "witness", "peers", names_to_json(peers),
                  "stack", question->stack, "job", names_to_json(question->job), "patience_ms",
                  (json_int_t)(question->patience / MILLISECOND));
    g_ptr_array_add(flights, flight_join(mesh->flights, NULL, &work, errand));
}

void survey_collect(const GPtrArray *flights, int64_t deadline, GPtrArray *edges)
{
    for (guint i = 0; i < flights->len; i++) {
        const GPtrArray *landed = flight_wait(flights->pdata[i], deadline);

        for (guint j = 0; landed && j < landed->len; j++)
            g_ptr_array_add(edges, edge_copy(landed->pdata[j]));
    }
}

GPtrArray *survey_run(struct mesh *mesh, const struct question *question, const GPtrArray *peers)
{
    g_autofree char *self = roster_self(mesh->site->roster);
    g_autoptr(GPtrArray) flights = flight_list_new();
    int64_t deadline = g_get_monotonic_time() + question->patience;
    GPtrArray *edges = edges_new();

    survey_test(mesh, question, peers, flights);
    for (guint i = 0; i < flights->len; i++) {
        const GPtrArray *landed = flight_wait(flights->pdata[i], deadline);

        g_ptr_array_add(edges,
                        landed ? edge_copy(landed->pdata[0]) : edge_create(self, peers->pdata[i]));
    }
    return edges;
}

bool survey_serve(struct mesh *mesh, struct channel *channel, const json_t *request, GError **error)
{
    g_autofree char *self = roster_self(mesh->site->roster);
    g_autoptr(GPtrArray) peers = member_names(request, "peers", SURVEY_MAX_PEERS);
    g_autoptr(GPtrArray) job = member_names(request, "job", SURVEY_MAX_PEERS);
    struct question question = {
        json_string_value(json_object_get(request, "stack")), job,
        CLAMP(member_number(request, "patience_ms"), 0, LONGEST_PATIENCE / MILLISECOND)
            * MILLISECOND};
    g_autoptr(GPtrArray) edges = NULL;
    json_t *list = NULL;

    if (hostlist_find(job, self) < 0)
        question.job = NULL;
    if (hostlist_find(peers, self) >= 0)
        g_ptr_array_remove_index(peers, (guint)hostlist_find(peers, self));
    edges = survey_run(mesh, &question, peers);
    list = json_array();
    for (guint i = 0; i < edges->len; i++)
        json_array_append_new(list, edge_to_json(edges->pdata[i]));
    return channel_send(channel, json_pack("{s:o}", "edges", list),
                        g_get_monotonic_time() + MESH_REPLY_PATIENCE, error);
}
