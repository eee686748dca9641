/* usher.h - answer what users ask that takes time, a few at once: history, and claims to the floor
 */
#ifndef DAEMON_USHER_H
#define DAEMON_USHER_H

#include <sys/types.h>

#include "checks/relay/relay.h"
#include "daemon/board.h"

struct usher;

/* Lives as long as the process. */
struct usher *usher_create(struct relay *relay, struct board *board);

/* Takes over `client`, a connected socket. Each uid has keys of its own to claim. */
void usher_submit(struct usher *usher, const struct request *request, uid_t uid, int client);

#endif
