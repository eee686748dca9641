/* reload.h - take on a new config at SIGHUP, unless it is bad
 *
 * The daemon runs itself afresh at a moment when it has no client, handing its socket on. So no
 * request is lost, no thread ever sees two configs, and nothing of the old one is left behind.
 */
#ifndef DAEMON_RELOAD_H
#define DAEMON_RELOAD_H

#include "daemon/server.h"

/* `arguments` are the daemon's own, as it was started. The socket must be listener_open's. */
void reload_on_hangup(char **arguments, const char *config_path, struct gate *gate,
                      const struct server *server);

/* Sees to the children of the previous life, which are ending. Call it before starting any. */
void reload_tidy_up(void);

#endif
