/* fingerprint.h - notice that something a proof relied on has changed */
#ifndef CHECKS_FINGERPRINT_H
#define CHECKS_FINGERPRINT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Appends the state of the machine that bears on every stack: interfaces, devices and their
 * permissions, sysctls and driver versions. */
void fingerprint_node(GString *fingerprint, const char *sysfs);

/* Whether the node had an address on which another node could reach it. */
bool fingerprint_has_network(const char *fingerprint);

/* A set of files, each as it was when added. A file that is absent counts too. Once filled, it
 * may be read from many threads. */
struct watchlist;

enum reach { REACH_LOCAL, REACH_NETWORK };

struct watchlist *watchlist_create(void);
void watchlist_destroy(struct watchlist *watchlist);

/* Adds `path` unless it is there. `used_since` is the wall-clock time at which a proof began to use
 * it: a file modified since then counts as changed already. May block on a network file system. */
void watchlist_add(struct watchlist *watchlist, const char *path, int64_t used_since);

/* Adds the paths in `other`, as they are now. */
void watchlist_add_all(struct watchlist *watchlist, const struct watchlist *other,
                       int64_t used_since);

bool watchlist_has(const struct watchlist *watchlist, enum reach reach);

/* Whether any file with this reach differs now. May block with REACH_NETWORK. */
bool watchlist_changed(const struct watchlist *watchlist, enum reach reach);

/* The wall clock that file times are taken from. */
int64_t watchlist_clock(void);

#endif
