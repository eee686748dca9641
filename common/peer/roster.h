/* roster.h - the cluster's nodes, as the scheduler names and addresses them; safe in any thread */
#ifndef COMMON_PEER_ROSTER_H
#define COMMON_PEER_ROSTER_H

#include <glib.h>
#include <stdbool.h>

struct member {
    char *name;
    char *host;    /* what the machine calls itself, if that is not `name` */
    char *address; /* how the scheduler reaches it, if that is not `host` */
};

/* A list of struct member, which owns them. */
GPtrArray *members_new(void);
void members_add(GPtrArray *members, const char *name, const char *host, const char *address);

struct roster;

/* `self` is this node's name, or NULL to go by the host name. Lives as long as the process. */
struct roster *roster_create(const char *self);

/* Takes over `members`, in place of those it had. */
void roster_set_members(struct roster *roster, GPtrArray *members);

/* The scheduler has said what it calls this node. */
void roster_set_self(struct roster *roster, const char *name);

char *roster_self(struct roster *roster);

/* Whether that name is more than a guess from the host name. */
bool roster_is_certain(struct roster *roster);

GPtrArray *roster_names(struct roster *roster);
bool roster_has(struct roster *roster, const char *name);

/* Both are `name` itself for a node that the roster does not have. */
char *roster_host(struct roster *roster, const char *name);
char *roster_address(struct roster *roster, const char *name);

/* Up to `count` other nodes: first the four listed nearest to `name`, which most likely share its
 * switch and hardware, then some from all over the cluster. */
GPtrArray *roster_witnesses(struct roster *roster, const char *name, guint count);

#endif
