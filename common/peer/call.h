/* call.h - put a request to another node's daemon, by the node's name */
#ifndef COMMON_PEER_CALL_H
#define COMMON_PEER_CALL_H

#include "common/peer/channel.h"
#include "common/peer/resolver.h"
#include "common/peer/roster.h"
#include "common/quantity.h"

/* Long enough for the kernel to send a lost SYN again. */
#define CALL_PATIENCE (1200 * MILLISECOND)

struct directory {
    struct roster *roster;
    struct resolver *resolver;
    uint16_t port;
};

/* Sends `request`, which it takes over, and returns the channel on which the answer will come. */
struct channel *call_peer(struct directory directory, const char *peer, json_t *request,
                          GError **error);

#endif
