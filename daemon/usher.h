/* usher.h - answer users' claims to the floor (see checks/relay/floor.h), a few at a time */
#ifndef DAEMON_USHER_H
#define DAEMON_USHER_H

#include <sys/types.h>

#include "checks/relay/relay.h"
#include "daemon/request.h"

struct usher;

/* Lives as long as the process. */
struct usher *usher_create(struct relay *relay);

/* Takes over `client`, a connected socket. Each uid has keys of its own. */
void usher_submit(struct usher *usher, const struct request *request, uid_t uid, int client);

#endif
