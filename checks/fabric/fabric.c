/* fabric.c - the RDMA ports that this node should have are up, and users can open them */
#include <string.h>

#include "checks/fabric/survey.h"
#include "checks/fabric/wear.h"
#include "checks/memory.h"
#include "checks/mpi/discover.h"
#include "checks/mpi/expectation.h"
#include "common/quantity.h"

#define FLAP SECOND
#define CABLE                                                                                      \
    "check the cable, the switch port and the subnet manager; for a port that is retired, remove " \
    "what expects it"
#define PERMIT "load ib_uverbs and restore rdma-core's udev rule, which gives mode 666"

static const struct finding_kind none = {"fabric.no-ports", STATUS_SKIP};
static const struct finding_kind unused = {"fabric.port-unused", STATUS_SKIP};
static const struct finding_kind up = {"fabric.port-up", STATUS_PASS};
static const struct finding_kind down = {"fabric.port-down", STATUS_FAIL, OWNER_NODE, CABLE,
                                         TRAIT_BETWEEN_NODES};
static const struct finding_kind lost = {"fabric.port-lost", STATUS_WARN, OWNER_NODE, CABLE,
                                         TRAIT_BETWEEN_NODES};
static const struct finding_kind denied = {"fabric.device-denied", STATUS_FAIL, OWNER_NODE, PERMIT,
                                           TRAIT_BETWEEN_NODES};
static const struct finding_kind closed = {"fabric.device-closed", STATUS_WARN, OWNER_NODE, PERMIT,
                                           TRAIT_BETWEEN_NODES};

struct fabric {
    const struct site *site;
    GPtrArray *error_findings; /* from the last look at the counters */
    bool failing;
};

static void *create(const struct site *site, GPtrArray *subjects)
{
    struct fabric *fabric = g_new(struct fabric, 1);

    *fabric = (struct fabric){site, findings_new()};
    g_ptr_array_add(subjects, survey_subject(site));
    return fabric;
}

static bool is_listed(const struct site *site, const char *name)
{
    return site->config->ports && g_strv_contains((const char *const *)site->config->ports, name);
}

/* Many Ethernet adapters are RDMA devices that MPI never uses. So unless the config says which
 * ports matter, one matters if MPI has used RDMA here and no other port can stand in for it. */
static bool is_essential(const struct site *site, const GPtrArray *ports, const char *name,
                         bool infiniband)
{
    g_autoptr(GPtrArray) stacks = NULL;

    if (site->config->ports)
        return is_listed(site, name);
    for (guint i = 0; i < ports->len; i++) {
        const struct port *other = ports->pdata[i];

        if (other->active && !other->obstacle
            && (!infiniband || strcmp(other->link_layer, "InfiniBand") == 0))
            return false;
    }
    stacks = discover_stacks(site->config);
    return expectation_any_rdma(site, stacks);
}

static void judge_inactive(GPtrArray *findings, const struct site *site, const GPtrArray *ports,
                           const char *name, const char *state)
{
    g_autofree char *fact = g_strconcat(PORT_FACT, name, NULL);
    g_autofree char *path = memory_path(site, fact);
    char past[ATTRIBUTE_SIZE];
    bool was_up = memory_recall(site, fact, past);
    struct finding *finding = NULL;

    if (site->config->ports ? !is_listed(site, name) : !was_up) {
        finding = findings_add(findings, &unused, "%s is not in use", name);
        finding_expected(finding, "nothing: it %s",
                         site->config->ports ? "is not listed under ports" : "has never been up");
    } else {
        bool essential = is_essential(site, ports, name, strstr(past, "InfiniBand") != NULL);

        finding = findings_add(findings, essential ? &down : &lost, "RDMA port %s is down", name);
        finding_expected(finding, "ACTIVE, because of %s",
                         site->config->ports ? "ports in mpivet.yaml" : path);
    }
    finding_observed(finding, "%s", state);
}

static void judge_active(GPtrArray *findings, const struct site *site, const GPtrArray *ports,
                         const struct port *port)
{
    bool worn = wear_judge_link(findings, site, port);
    struct finding *finding = NULL;

    if (port->obstacle) {
        bool essential =
            is_essential(site, ports, port->name, strcmp(port->link_layer, "InfiniBand") == 0);

        finding = findings_add(findings, essential ? &denied : &closed,
                               "users cannot open RDMA port %s", port->name);
        finding_observed(finding, "%s", port->obstacle);
    } else if (!worn) {
        finding = findings_add(findings, &up, "%s is up: %g Gb/s %s", port->name, port->rate,
                               port->link_layer);
        finding_observed(finding, "%s", port->state);
    }
    if (finding)
        finding_expected(finding, "an active port whose device users can read and write");
}

static void judge_vanished(GPtrArray *findings, const struct site *site, const GPtrArray *ports)
{
    g_autoptr(GPtrArray) remembered = memory_list(site, PORT_FACT);
    char **names = NULL;

    g_ptr_array_add(remembered, NULL);
    for (names = site->config->ports ? site->config->ports : (char **)remembered->pdata; *names;
         names++) {
        /* A name with a dot is a file still being written. */
        if (!strchr(*names, '.') && !ports_find(ports, *names))
            judge_inactive(findings, site, ports, *names, "no such port");
    }
}

static GPtrArray *judge(const struct site *site, const GPtrArray *ports)
{
    GPtrArray *findings = findings_new();

    for (guint i = 0; i < ports->len; i++) {
        const struct port *port = ports->pdata[i];

        if (port->active)
            judge_active(findings, site, ports, port);
        else
            judge_inactive(findings, site, ports, port->name, port->state);
    }
    judge_vanished(findings, site, ports);
    if (findings->len == 0) {
        struct finding *finding = findings_add(findings, &none, "this node has no RDMA port");

        finding_observed(finding, "none in %s/class/infiniband", site->sysfs);
        finding_expected(finding, "nothing: none is configured, and none has been seen");
    }
    return findings;
}

static void count_errors(struct fabric *fabric, const GPtrArray *ports)
{
    g_ptr_array_set_size(fabric->error_findings, 0);
    for (guint i = 0; i < ports->len; i++) {
        const struct port *port = ports->pdata[i];

        if (port->active)
            wear_judge_errors(fabric->error_findings, fabric->site, port);
    }
}

static void run(void *state, struct inspection *inspection)
{
    struct fabric *fabric = state;
    g_autoptr(GPtrArray) ports = ports_read(fabric->site);
    g_autoptr(GPtrArray) findings = judge(fabric->site, ports);

    /* A link that has only flapped gets time to come back. */
    if (findings_condemn(findings) && !fabric->failing) {
        g_usleep(FLAP);
        g_ptr_array_unref(ports);
        g_ptr_array_unref(findings);
        ports = ports_read(fabric->site);
        findings = judge(fabric->site, ports);
    }
    fabric->failing = findings_condemn(findings) != NULL;
    if (inspection->visit.occasion == OCCASION_ROUTINE
        || inspection->visit.occasion == OCCASION_COMMAND)
        count_errors(fabric, ports);
    findings_extend(inspection->findings, findings);
    findings_extend(inspection->findings, fabric->error_findings);
    for (guint i = 0; i < ports->len; i++) {
        const struct port *port = ports->pdata[i];

        g_string_append_printf(inspection->fingerprint, "%s %d %g\n", port->name, port->active,
                               port->rate);
    }
}

const struct check fabric_check = {.name = "fabric", .create = create, .run = run};
