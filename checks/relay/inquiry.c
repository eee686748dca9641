/* inquiry.c - test with some partners and, if anything is amiss, find out from witnesses why
 *
 * There are three steps, and within each the tests run side by side: the partners; other nodes, to
 * learn whether this one can reach anybody; then the witnesses among themselves, while the partners
 * that failed are tried again.
 */
#include "checks/relay/inquiry.h"

#include <string.h>

#include "checks/relay/judge.h"
#include "checks/relay/pair.h"
#include "common/hostlist.h"

/* For doubts that may last for days, and must not cost every job the wait for a dead witness. */
#define BRIEFLY (500 * MILLISECOND)

/* How many nodes take part. Pair proofs are dear, so they get the fewest that can settle it. */
struct breadth {
    guint witnesses; /* that this node tests with */
    guint asked;     /* of the partners that failed, and again of the witnesses */
    guint each;      /* that those test with */
};

static const struct breadth for_links = {8, 2, 3};
static const struct breadth for_pairs = {3, 1, 1};

struct plan {
    struct mesh *mesh;
    struct question question;
    const struct breadth *breadth;
    GPtrArray *suspects; /* partners to test again */
    GPtrArray *unheard;  /* those of them that cannot be asked anything */
};

static bool answered(const struct edge *edge)
{
    return edge->result >= RESULT_PASSED;
}

static bool is_suspect(const struct edge *edge)
{
    return edge_failed(edge) || edge_got_no_answer(edge) || edge->views[0] == VIEW_WRONG;
}

static void add_edges(GPtrArray *edges, const GPtrArray *others)
{
    for (guint i = 0; i < others->len; i++)
        g_ptr_array_add(edges, edge_copy(others->pdata[i]));
}

static void add_some(GPtrArray *names, const GPtrArray *others, guint most, const char *except)
{
    for (guint i = 0; others && i < others->len && most > 0; i++) {
        if (strcmp(others->pdata[i], except) == 0 || hostlist_find(names, others->pdata[i]) >= 0)
            continue;
        hostlist_add(names, others->pdata[i]);
        most--;
    }
}

/* Returns whether witnesses are needed. When no partner at all can be heard, none will be. */
static bool take_stock(struct plan *plan, const struct inquiry *inquiry)
{
    bool grave = false;
    bool odd = false;
    guint heard = 0;

    for (guint i = 0; i < inquiry->first->len; i++) {
        const struct edge *edge = inquiry->first->pdata[i];

        heard += edge->result != RESULT_SILENT;
        grave |= edge_failed(edge) || edge->result == RESULT_SILENT;
        odd |= edge->views[1] == VIEW_WRONG || judge_is_odd(inquiry->own, edge->profile);
        if (is_suspect(edge))
            hostlist_add(plan->suspects, edge->to);
        if (is_suspect(edge) && (!answered(edge) || edge->views[0] == VIEW_WRONG))
            hostlist_add(plan->unheard, edge->to);
    }
    if (!grave)
        plan->question.patience = BRIEFLY;
    return (odd || plan->suspects->len > 0) && (heard > 0 || inquiry->first->len < 2);
}

static void test_with_witnesses(const struct plan *plan, const GPtrArray *partners,
                                struct inquiry *inquiry)
{
    g_autofree char *self = roster_self(plan->mesh->site->roster);
    g_autoptr(GPtrArray) around =
        roster_witnesses(plan->mesh->site->roster, self, for_links.witnesses);
    g_autoptr(GPtrArray) names = hostlist_new();
    g_autoptr(GPtrArray) edges = NULL;

    hostlist_merge(names, partners);
    add_some(names, plan->question.job, plan->breadth->witnesses, self);
    add_some(names, around, plan->breadth->witnesses - (names->len - partners->len), self);
    g_ptr_array_remove_range(names, 0, partners->len);
    edges = survey_run(plan->mesh, &plan->question, names);
    add_edges(inquiry->all, edges);
}

/* Those that answered and are no suspects. The ones that we failed with come first, because it is
 * their passing with each other that would show the fault to be ours. */
static GPtrArray *list_witnesses(const struct plan *plan, const GPtrArray *edges)
{
    GPtrArray *names = hostlist_new();

    for (int failed = 1; failed >= 0; failed--) {
        for (guint i = 0; i < edges->len; i++) {
            const struct edge *edge = edges->pdata[i];

            if (answered(edge) && edge_failed(edge) == failed
                && hostlist_find(plan->suspects, edge->to) < 0)
                hostlist_add(names, edge->to);
        }
    }
    return names;
}

static void ask_around(const struct plan *plan, const GPtrArray *edges, GPtrArray *flights)
{
    const struct breadth *breadth = plan->breadth;
    g_autofree char *self = roster_self(plan->mesh->site->roster);
    g_autoptr(GPtrArray) witnesses = list_witnesses(plan, edges);
    g_autoptr(GPtrArray) accused = hostlist_new();
    g_autoptr(GPtrArray) asked = hostlist_new();

    for (guint i = 0; i < plan->suspects->len; i++) {
        if (hostlist_find(plan->unheard, plan->suspects->pdata[i]) < 0)
            hostlist_add(accused, plan->suspects->pdata[i]);
    }
    add_some(asked, accused, breadth->asked, self);
    add_some(asked, witnesses, breadth->asked + (plan->unheard->len > 0), self);
    for (guint i = 0; i < asked->len; i++) {
        const char *name = asked->pdata[i];
        g_autoptr(GPtrArray) peers = hostlist_new();
        g_autoptr(GPtrArray) near = NULL;

        add_some(peers, plan->unheard, for_links.each, name);
        add_some(peers, witnesses, accused->len ? breadth->each : 0, name);
        /* An accused node may get on well with its own neighbours, in the other half of a split. */
        if (!plan->question.stack && accused->len > 0) {
            near = roster_witnesses(plan->mesh->site->roster, name, 4);
            add_some(peers, accused, breadth->each, name);
            add_some(peers, hostlist_find(accused, name) >= 0 ? near : NULL, 4, self);
        }
        survey_ask(plan->mesh, &plan->question, name, peers, flights);
    }
}

/* A daemon that was restarting may have come up just in time for a witness, which would accuse the
 * link. So a refusal must outlast the witnesses' tests. It costs no wait. */
static void recall_absent(const struct plan *plan, GPtrArray *edges)
{
    g_autoptr(GPtrArray) names = hostlist_new();
    g_autoptr(GPtrArray) again = NULL;

    for (guint i = 0; i < edges->len; i++) {
        const struct edge *edge = edges->pdata[i];

        if (edge->result == RESULT_ABSENT)
            hostlist_add(names, edge->to);
    }
    again = survey_run(plan->mesh, &plan->question, names);
    for (guint i = 0; i < edges->len; i++) {
        struct edge *edge = edges->pdata[i];
        int position = hostlist_find(names, edge->to);

        if (position >= 0) {
            edges->pdata[i] = again->pdata[position];
            again->pdata[position] = edge;
        }
    }
}

static void consult(const struct plan *plan, struct inquiry *inquiry)
{
    int64_t deadline = g_get_monotonic_time() + plan->question.patience + CALL_PATIENCE;
    g_autoptr(GPtrArray) flights = flight_list_new();
    g_autoptr(GPtrArray) again = NULL;

    ask_around(plan, inquiry->all, flights);
    again = survey_run(plan->mesh, &plan->question, plan->suspects);
    survey_collect(flights, deadline, inquiry->all);
    recall_absent(plan, again);
    add_edges(inquiry->all, again);
    for (guint i = 0, next = 0; i < inquiry->last->len; i++) {
        if (is_suspect(inquiry->last->pdata[i])) {
            edge_destroy(inquiry->last->pdata[i]);
            inquiry->last->pdata[i] = edge_copy(again->pdata[next++]);
        }
    }
}

struct inquiry *inquiry_run(struct mesh *mesh, const char *stack, const GPtrArray *partners,
                            const GPtrArray *job)
{
    struct inquiry *inquiry = g_new(struct inquiry, 1);
    g_autoptr(GPtrArray) suspects = hostlist_new();
    g_autoptr(GPtrArray) unheard = hostlist_new();
    struct plan plan = {
        mesh,
        {stack, job, stack ? pair_patience(mesh->site->config) : INQUIRY_LINK_PATIENCE},
        stack ? &for_pairs : &for_links,
        suspects,
        unheard};

    *inquiry =
        (struct inquiry){g_strdup(stack), mesh_profile(mesh),
                         survey_run(mesh, &plan.question, partners), edges_new(), edges_new()};
    add_edges(inquiry->last, inquiry->first);
    add_edges(inquiry->all, inquiry->first);
    if (!take_stock(&plan, inquiry))
        return inquiry;
    test_with_witnesses(&plan, partners, inquiry);
    if (suspects->len > 0)
        consult(&plan, inquiry);
    return inquiry;
}

void inquiry_destroy(struct inquiry *inquiry)
{
    if (!inquiry)
        return;
    g_free(inquiry->stack);
    json_decref(inquiry->own);
    g_ptr_array_unref(inquiry->first);
    g_ptr_array_unref(inquiry->last);
    g_ptr_array_unref(inquiry->all);
    g_free(inquiry);
}
