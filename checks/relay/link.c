/* link.c - the test of one link: what a launcher and MPI would do, in both directions */
#include "checks/relay/link.h"

#include <string.h>

#include "checks/relay/rails.h"
#include "checks/relay/wires.h"
#include "common/peer/address.h"

#define NAME_PATIENCE (500 * MILLISECOND)

/* Hydra's proxies call the launching node back by its host name. Open MPI never does. */
static void look_at_name(struct mesh *mesh, const json_t *own, const json_t *other,
                         struct edge *edge)
{
    const char *host = member_text(other, "host");
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) addresses = NULL;
    g_autofree char *seen = NULL;
    bool is_ours = false;

    if (!(member_is_true(own, "hydra") || member_is_true(other, "hydra"))
        || member_is(own, "host", host))
        return;
    addresses =
        resolver_lookup(mesh->resolver, host, g_get_monotonic_time() + NAME_PATIENCE, &error);
    if (!addresses) {
        edge_set_view(edge, 0, error->code == RESOLVER_NO_SUCH_NAME ? VIEW_WRONG : VIEW_NONE,
                      error->message);
        return;
    }
    is_ours = address_is_loopback(*addresses) || paths_find(own, *addresses);
    seen = g_strdup_printf("%s resolves to %s", host, *addresses);
    edge_set_view(edge, 0, is_ours ? VIEW_WRONG : VIEW_RIGHT, seen);
}

static void do_our_half(struct mesh *mesh, struct channel *channel, struct wires *wires,
                        const json_t *own, const json_t *greeting, struct edge *edge)
{
    const json_t *other = json_object_get(greeting, "profile");
    struct path paths[PATHS_MAX];
    char reached[INET6_ADDRSTRLEN];

    address_of_peer(reached, channel_fd(channel));
    wires_dial(wires, json_object_get(greeting, "invitation"), paths,
               paths_choose(paths, own, other, reached), edge);
    look_at_name(mesh, own, other, edge);
}

static json_t *greet(const json_t *own, const struct wires *wires)
{
    return json_pack("{s:s, s:O, s:o}", "type", "link", "profile", own, "invitation",
                     wires_invitation(wires));
}

static void join_halves(struct edge *edge, const json_t *report, bool disturbed)
{
    struct edge *back = edge_from_json(edge->to, json_object_get(report, "edge"));

    if (!back) {
        edge_conclude(edge, RESULT_UNTESTED, 0, "its answer makes no sense");
        return;
    }
    edge_set_view(edge, 1, back->views[0], back->view_details[0]);
    if (back->result != RESULT_PASSED && !edge_failed(edge))
        edge_conclude(edge, back->result, back->layers, "%s", back->detail);
    if (edge_failed(edge) && (disturbed || member_is_true(report, "disturbed")))
        edge_conclude(edge, RESULT_UNTESTED, 0, "another program flooded the test's port");
    edge_destroy(back);
}

/* Our half counts only once the other has reported, which shows that it was still listening. */
static bool converse(struct mesh *mesh, const json_t *own, struct edge *edge, GError **error)
{
    g_autoptr(Wires) wires = wires_open(mesh->site->config->port_range, error);
    g_autoptr(Channel) channel = wires ? mesh_call(mesh, edge->to, greet(own, wires), error) : NULL;
    g_autoptr(json_t) greeting = NULL;
    g_autoptr(json_t) report = NULL;
    int64_t deadline = g_get_monotonic_time() + MESH_REPLY_PATIENCE;

    greeting = channel ? channel_receive(channel, deadline, error) : NULL;
    if (!greeting)
        return false;
    edge->profile = json_incref(json_object_get(greeting, "profile"));
    do_our_half(mesh, channel, wires, own, greeting, edge);
    shutdown(channel_fd(channel), SHUT_WR);
    deadline = g_get_monotonic_time() + MESH_REPLY_PATIENCE;
    wires_answer(wires, channel_fd(channel), deadline);
    report = channel_receive(channel, deadline, error);
    if (report)
        join_halves(edge, report, wires_were_disturbed(wires));
    return report != NULL;
}

void link_test(struct mesh *mesh, struct edge *edge)
{
    g_autoptr(json_t) own = mesh_profile(mesh);
    g_autoptr(GError) error = NULL;

    if (!converse(mesh, own, edge, &error))
        edge_give_up(edge, error);
    else if (edge->result == RESULT_PASSED)
        rails_test(mesh, own, edge);
}

bool link_serve(struct mesh *mesh, struct channel *channel, const json_t *request, GError **error)
{
    g_autofree char *self = roster_self(mesh->site->roster);
    g_autoptr(json_t) own = mesh_profile(mesh);
    g_autoptr(Wires) wires = wires_open(mesh->site->config->port_range, error);
    int64_t deadline = g_get_monotonic_time() + 2 * MESH_REPLY_PATIENCE;
    struct edge *edge = NULL;
    g_autoptr(json_t) result = NULL;

    if (!wires || !channel_send(channel, greet(own, wires), deadline, error))
        return false;
    edge = edge_create(self, channel_peer(channel));
    do_our_half(mesh, channel, wires, own, request, edge);
    result = edge_to_json(edge);
    edge_destroy(edge);
    return !wires_answer(wires, channel_fd(channel), deadline)
           || channel_send(
               channel,
               json_pack("{s:O, s:b}", "edge", result, "disturbed", wires_were_disturbed(wires)),
               deadline, error);
}
