/* server.h - accept clients and read their requests on the main loop, never blocking it */
#ifndef DAEMON_SERVER_H
#define DAEMON_SERVER_H

#include "daemon/gate.h"

struct server;

/* Serves `listener` for the life of the process. Anyone may ask for status or history, or claim the
 * floor. Only root and the daemon's own account may start a gate, unless `users_gate` lets anyone
 * ask for a job's. */
struct server *server_start(int listener, struct gate *gate, bool users_gate);

/* Whether no request of root's is half read. */
bool server_is_idle(const struct server *server);

#endif
