/* wires.c - one node's half of the TCP test of a link: dial every path, and answer the other's
 *
 * A caller sends the listener's token, a size and a pattern, and gets one byte that says whether
 * the pattern was intact. A daemon can be starved of CPU, so only what the kernel has seen counts
 * as a failure: a refusal, an unanswered SYN, or data that it had to send again.
 */
#include "checks/relay/wires.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "checks/helper/payload.h"
#include "checks/relay/mesh.h"
#include "common/peer/address.h"

#define MAX_CALLERS ((size_t)2 * PATHS_MAX)
#define MAX_PAYLOAD (256 * KIB)
#define MAX_PORT_TRIES 256

struct header {
    char token[CHANNEL_TOKEN_SIZE - 1];
    uint32_t size; /* of the pattern, big-endian like its words */
};

struct call {
    int fd; /* -1 once it is over */
    GByteArray *data;
    size_t sent;
    int error;
    char verdict;
};

struct wires {
    int listener;
    char token[CHANNEL_TOKEN_SIZE];
    struct call incoming[MAX_CALLERS], outgoing[PATHS_MAX];
    size_t callers, dialled;
    bool crowded;
};

static GByteArray *make_message(const char *token, size_t size)
{
    GByteArray *message = g_byte_array_sized_new((guint)(sizeof(struct header) + size));
    struct header header = {.size = htonl((uint32_t)size)};
    uint32_t seed = g_str_hash(token);
    uint32_t *words = NULL;

    memcpy(header.token, token, MIN(strlen(token), sizeof header.token));
    g_byte_array_append(message, (const guint8 *)&header, sizeof header);
    g_byte_array_set_size(message, (guint)(sizeof header + size));
    words = (void *)(message->data + sizeof header);
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] = htonl(payload_word(seed, i));
    return message;
}

struct wires *wires_open(struct port_range range, GError **error)
{
    int width = range.last - range.first + 1;
    int start = g_random_int_range(0, width);
    struct wires *wires = NULL;
    int listener = -1;

    for (int i = 0; listener < 0 && i < MIN(width, MAX_PORT_TRIES); i++)
        listener = address_listen((uint16_t)(range.first + (start + i) % width), 0);
    if (listener < 0) {
        g_set_error(error, CHANNEL_ERROR, CHANNEL_FAILED, "no port is free to listen on: %s",
                    g_strerror(errno));
        return NULL;
    }
    wires = g_new0(struct wires, 1);
    wires->listener = listener;
    channel_make_token(wires->token);
    return wires;
}

static void hang_up(struct call *call)
{
    if (call->fd >= 0)
        close(call->fd);
    call->fd = -1;
    g_clear_pointer(&call->data, g_byte_array_unref);
}

void wires_close(struct wires *wires)
{
    if (!wires)
        return;
    for (size_t i = 0; i < wires->callers; i++)
        hang_up(&wires->incoming[i]);
    close(wires->listener);
    g_free(wires);
}

json_t *wires_invitation(const struct wires *wires)
{
    return json_pack("{s:i, s:s}", "port", address_port(wires->listener), "token", wires->token);
}

bool wires_were_disturbed(const struct wires *wires)
{
    return wires->crowded;
}

static void accept_caller(struct wires *wires)
{
    int fd = accept4(wires->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    wires->crowded |= fd < 0 ? errno != EAGAIN : wires->callers == MAX_CALLERS;
    if (fd >= 0 && wires->callers == MAX_CALLERS)
        close(fd);
    else if (fd >= 0)
        wires->incoming[wires->callers++] = (struct call){fd, g_byte_array_new()};
}

/* The caller hangs up, with a reset, so that neither side is left with a port in TIME_WAIT. */
static void hear(struct wires *wires, struct call *call)
{
    guint8 buffer[16384];
    ssize_t count = recv(call->fd, buffer, sizeof buffer, 0);
    g_autoptr(GByteArray) expected = NULL;
    struct header header;

    if (count <= 0 || call->verdict) {
        hang_up(call);
        return;
    }
    g_byte_array_append(call->data, buffer, (guint)count);
    if (call->data->len < sizeof header)
        return;
    memcpy(&header, call->data->data, sizeof header);
    if (memcmp(header.token, wires->token, sizeof header.token) != 0
        || ntohl(header.size) > MAX_PAYLOAD) {
        hang_up(call);
        return;
    }
    if (call->data->len < sizeof header + ntohl(header.size))
        return;
    expected = make_message(wires->token, ntohl(header.size) & ~3U);
    call->verdict = memcmp(expected->data, call->data->data, expected->len) == 0 ? 'y' : 'n';
    send(call->fd, &call->verdict, 1, MSG_NOSIGNAL);
}

static void speak(struct call *call)
{
    ssize_t count = 0;

    call->error = address_outcome(call->fd);
    if (!call->error && call->sent < call->data->len) {
        count = send(call->fd, call->data->data + call->sent, call->data->len - call->sent,
                     MSG_NOSIGNAL);
        call->sent += (size_t)MAX(count, 0);
    } else if (!call->error) {
        count = recv(call->fd, &call->verdict, 1, 0);
        call->error = count == 0 ? ECONNRESET : 0;
    }
    if (count < 0 && errno != EAGAIN)
        call->error = errno;
    if (call->error || call->verdict)
        hang_up(call);
}

/* Waits once, and returns whether `other` is readable. */
static bool turn(struct wires *wires, int other, int64_t deadline)
{
    struct pollfd fds[2 + MAX_CALLERS + PATHS_MAX] = {{other, POLLIN}, {wires->listener, POLLIN}};
    struct pollfd *in = fds + 2;
    struct pollfd *out = in + wires->callers;

    for (size_t i = 0; i < wires->callers; i++)
        in[i] = (struct pollfd){wires->incoming[i].fd, POLLIN};
    for (size_t i = 0; i < wires->dialled; i++) {
        const struct call *call = &wires->outgoing[i];

        out[i] = (struct pollfd){call->fd,
                                 call->data && call->sent < call->data->len ? POLLOUT : POLLIN};
    }
    poll(fds, 2 + wires->callers + wires->dialled, quantity_timeout(deadline));
    for (size_t i = 0; i < wires->callers; i++) {
        if (in[i].revents)
            hear(wires, &wires->incoming[i]);
    }
    for (size_t i = 0; i < wires->dialled; i++) {
        if (out[i].revents)
            speak(&wires->outgoing[i]);
    }
    if (fds[1].revents)
        accept_caller(wires);
    return fds[0].revents != 0;
}

bool wires_answer(struct wires *wires, int fd, int64_t deadline)
{
    do {
        if (turn(wires, fd, deadline))
            return true;
    } while (g_get_monotonic_time() < deadline);
    return false;
}

static bool is_the_networks(int error)
{
    return error == ECONNREFUSED || error == ECONNRESET || error == EPIPE || error == EHOSTUNREACH
           || error == ENETUNREACH || error == ENETDOWN || error == EHOSTDOWN || error == ETIMEDOUT
           || error == EACCES || error == EPERM;
}

static enum result judge(const struct call *call, const char **cause)
{
    struct tcp_info info = {0};

    if (call->verdict) {
        *cause = "the payload arrived damaged";
        return call->verdict == 'y' ? RESULT_PASSED : RESULT_CORRUPT;
    }
    if (call->error) {
        *cause = g_strerror(call->error);
        return is_the_networks(call->error) ? RESULT_UNREACHABLE : RESULT_UNTESTED;
    }
    getsockopt(call->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    if (info.tcpi_state == TCP_SYN_SENT) {
        *cause = "packets are dropped";
        return RESULT_UNREACHABLE;
    }
    if (info.tcpi_unacked > 0 && info.tcpi_retransmits > 0) {
        *cause = "small packets arrive, but full-sized ones are dropped";
        return RESULT_STALLED;
    }
    *cause = "the test was too slow";
    return RESULT_UNTESTED;
}

static void conclude(const struct wires *wires, const struct path *paths, int port,
                     struct edge *edge)
{
    g_autoptr(GString) used = g_string_new(NULL);
    unsigned layers = 0;
    bool passed = true;

    for (size_t i = 0; i < wires->dialled && !edge_failed(edge); i++) {
        const char *cause = NULL;
        enum result result = judge(&wires->outgoing[i], &cause);
        const char *name = *paths[i].interface ? paths[i].interface : paths[i].address;

        g_string_append_printf(used, "%s%s", i ? ", " : "", name);
        layers |= paths[i].layers;
        passed &= result == RESULT_PASSED;
        if (result != RESULT_PASSED)
            edge_conclude(edge, result, paths[i].layers, "from %s to %s on %s (%s port %d): %s",
                          edge->from, edge->to, name, paths[i].address, port, cause);
    }
    if (passed)
        edge_conclude(edge, RESULT_PASSED, layers, "%s", used->str);
}

static bool is_dialling(const struct wires *wires)
{
    for (size_t i = 0; i < wires->dialled; i++) {
        if (wires->outgoing[i].fd >= 0)
            return true;
    }
    return false;
}

void wires_dial(struct wires *wires, const json_t *invitation, const struct path *paths,
                size_t count, struct edge *edge)
{
    uint16_t port = (uint16_t)member_number(invitation, "port");
    int64_t deadline = 0;

    for (size_t i = 0; i < count; i++) {
        struct call *call = &wires->outgoing[i];

        call->data = make_message(member_text(invitation, "token"), paths[i].size);
        call->fd = address_dial(paths[i].address, port, 0);
        if (call->fd < 0)
            call->error = errno;
        else
            setsockopt(call->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                       sizeof(struct linger));
    }
    wires->dialled = count;
    deadline = g_get_monotonic_time() + CALL_PATIENCE;
    do
        turn(wires, -1, deadline);
    while (is_dialling(wires) && g_get_monotonic_time() < deadline);
    conclude(wires, paths, port, edge);
    for (size_t i = 0; i < count; i++)
        hang_up(&wires->outgoing[i]);
    wires->dialled = 0;
}
