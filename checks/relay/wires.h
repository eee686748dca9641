/* wires.h - one node's half of the TCP test of a link: dial every path, and answer the other's */
#ifndef CHECKS_RELAY_WIRES_H
#define CHECKS_RELAY_WIRES_H

#include "checks/relay/paths.h"
#include "common/config.h"

struct wires;

/* Listens on a port of the kind that a launcher or a rank would get. */
struct wires *wires_open(struct port_range range, GError **error);
void wires_close(struct wires *wires);

typedef struct wires Wires;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wires, wires_close)

/* What the other node needs in order to dial us. */
json_t *wires_invitation(const struct wires *wires);

/* Sends a payload over each path and records the outcome in `edge`, answering all the while. */
void wires_dial(struct wires *wires, const json_t *invitation, const struct path *paths,
                size_t count, struct edge *edge);

/* Keeps answering until `fd` is readable, which it returns, or until `deadline`. */
bool wires_answer(struct wires *wires, int fd, int64_t deadline);

/* Whether someone else connected, and so may have kept the other node out. */
bool wires_were_disturbed(const struct wires *wires);

#endif
