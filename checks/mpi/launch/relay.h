/* relay.h - carry wire-up data between the launchers of two nodes */
#ifndef CHECKS_MPI_LAUNCH_RELAY_H
#define CHECKS_MPI_LAUNCH_RELAY_H

#include <glib.h>

/* Which ranks this launcher starts. */
struct layout {
    int nodes; /* 1 or 2 */
    int node;
    int first, count;
    int relay; /* a socket to the other node's launcher, or -1 */
};

/* Sends `data` and appends what the other launcher sends in the same call. With one node it does
 * nothing. Exits if the other has gone. */
void relay_exchange(const struct layout *layout, GString *data);

#endif
