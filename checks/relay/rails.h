/* rails.h - the RDMA part of the test of a link: a live exchange between verbs on two nodes
 *
 *   caller: {"type": "rails", "rails": the callee's ports}, then a duet of `relay-rdma`
 */
#ifndef CHECKS_RELAY_RAILS_H
#define CHECKS_RELAY_RAILS_H

#include "checks/relay/edge.h"
#include "checks/relay/mesh.h"

/* Adds `rails` and `rails_known` to this node's profile. */
void rails_describe(const struct site *site, const GPtrArray *stacks, json_t *profile);

/* Amends `edge`, which has passed so far, if both profiles have rails. */
void rails_test(struct mesh *mesh, const json_t *own, struct edge *edge);

bool rails_serve(struct mesh *mesh, struct channel *channel, const json_t *request, GError **error);

#endif
