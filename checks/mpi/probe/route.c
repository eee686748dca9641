/* route.c - see which way messages really went, from what the kernel knows of this process
 *
 * A library's own variables echo what was asked for, and the libraries that it has loaded include
 * those it rejected. The byte counts of our own sockets are true for every stack, whatever else
 * the node is doing.
 */
#include "checks/mpi/probe/route.h"

#include <dirent.h>
#include <ifaddrs.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "checks/helper/report.h"
#include "checks/mpi/protocol.h"

struct usage {
    uint64_t tcp_bytes, busiest_bytes;
    int busiest;
    bool rdma_device;
};

static void examine(struct usage *usage, DIR *descriptors, const char *name)
{
    static const char *const devices[] = {"/dev/infiniband/uverbs", "/dev/hfi1", "/dev/cxi"};
    int fd = (int)strtol(name, NULL, 10);
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    char target[64] = "";

    if (readlinkat(dirfd(descriptors), name, target, sizeof target - 1) < 0)
        return;
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++)
        usage->rdma_device |= strncmp(target, devices[i], strlen(devices[i])) == 0;
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) < 0)
        return;
    usage->tcp_bytes += info.tcpi_bytes_received;
    if (info.tcpi_bytes_received > usage->busiest_bytes) {
        usage->busiest_bytes = info.tcpi_bytes_received;
        usage->busiest = fd;
    }
}

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static bool same_host(const struct sockaddr *a, const union address *b)
{
    if (!a || a->sa_family != b->any.sa_family)
        return false;
    if (a->sa_family == AF_INET)
        return memcmp(&((const struct sockaddr_in *)a)->sin_addr, &b->v4.sin_addr,
                      sizeof b->v4.sin_addr)
               == 0;
    return memcmp(&((const struct sockaddr_in6 *)a)->sin6_addr, &b->v6.sin6_addr,
                  sizeof b->v6.sin6_addr)
           == 0;
}

static void report_tcp(int fd)
{
    union address local = {.v6 = {0}};
    socklen_t size = sizeof local;
    struct ifaddrs *list = NULL;
    const struct ifaddrs *entry = NULL;

    if (getsockname(fd, &local.any, &size) == 0 && getifaddrs(&list) == 0)
        entry = list;
    while (entry && !same_host(entry->ifa_addr, &local))
        entry = entry->ifa_next;
    report("transport", "tcp%s%s", entry ? "/" : "", entry ? entry->ifa_name : "");
    freeifaddrs(list);
}

/* Having an RDMA device open says nothing about ranks that know they share a node. */
void route_report(uint64_t bytes)
{
    DIR *descriptors = opendir("/proc/self/fd");
    const struct dirent *entry = NULL;
    struct usage usage = {0};

    if (!descriptors)
        report_and_exit("cannot", "cannot list the rank's descriptors");
    while ((entry = readdir(descriptors)))
        examine(&usage, descriptors, entry->d_name);
    closedir(descriptors);
    if (usage.tcp_bytes >= bytes / 2)
        report_tcp(usage.busiest);
    else
        report("transport", "%s", usage.rdma_device && getenv(APART_VARIABLE) ? "rdma" : "shm");
}
