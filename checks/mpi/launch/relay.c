/* relay.c - carry wire-up data between the launchers of two nodes */
#include "checks/mpi/launch/relay.h"

#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>

#define MAX_SIZE (1 << 24)

static void send_data(int relay, const char *data, uint32_t size)
{
    if (send(relay, &size, sizeof size, MSG_NOSIGNAL) != sizeof size
        || send(relay, data, size, MSG_NOSIGNAL) != size)
        err(EXIT_FAILURE, "cannot reach the other launcher");
}

static void receive_data(int relay, GString *data)
{
    gsize start = data->len;
    uint32_t size = 0;

    if (recv(relay, &size, sizeof size, MSG_WAITALL) != sizeof size || size > MAX_SIZE)
        errx(EXIT_FAILURE, "the other launcher has gone");
    g_string_set_size(data, start + size);
    if (size && recv(relay, data->str + start, size, MSG_WAITALL) != size)
        errx(EXIT_FAILURE, "the other launcher has gone");
}

/* The two take turns, or with more data than the socket holds both would wait to send. */
void relay_exchange(const struct layout *layout, GString *data)
{
    uint32_t own = (uint32_t)data->len;

    if (layout->nodes == 1)
        return;
    if (layout->node == 0)
        send_data(layout->relay, data->str, own);
    receive_data(layout->relay, data);
    if (layout->node != 0)
        send_data(layout->relay, data->str, own);
}
