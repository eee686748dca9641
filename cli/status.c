/* status.c - mpivet status: what this node's daemon last found */
#include "cli/command.h"
#include "cli/render.h"
#include "common/config.h"
#include "common/quantity.h"
#include "plugin/client.h"

#define MAX_REPLY (16 * MIB)

static const struct finding_kind unreachable = {
    "daemon.unreachable", STATUS_UNKNOWN, OWNER_UNKNOWN,
    "systemctl start mpivetd; `mpivet check` works without it"};

static json_t *report_silence(const char *cause)
{
    g_autoptr(GPtrArray) findings = findings_new();
    g_autofree char *host = config_host_name();
    struct finding *finding =
        findings_add(findings, &unreachable, "mpivetd does not answer, so jobs go unchecked");

    finding_observed(finding, "%s", cause);
    finding_expected(finding, "a report within 3 s");
    return findings_to_json(findings, host);
}

static json_t *fetch(const char *socket_path)
{
    g_autofree char *reply = g_malloc(MAX_REPLY);
    g_autoptr(json_t) report = NULL;

    if (client_ask(socket_path, "status\n", reply, MAX_REPLY) < 0)
        return report_silence(reply);
    report = json_loads(reply, 0, NULL);
    if (!json_is_array(json_object_get(report, "findings")))
        return report_silence("a reply that is not a report");
    return g_steal_pointer(&report);
}

static int run(int argc, char **argv)
{
    struct style style = {0};
    g_autofree char *socket_path = NULL;
    g_autoptr(json_t) report = NULL;
    const GOptionEntry entries[] = {
        COMMAND_JSON_OPTION(&style.json),
        COMMAND_VERBOSE_OPTION(&style.verbose),
        COMMAND_SOCKET_OPTION(&socket_path),
        {NULL},
    };

    command_parse(&status_command, entries, argc, argv);
    report = fetch(socket_path ? socket_path : CLIENT_SOCKET);
    return render_report(report, &style);
}

const struct command status_command = {"status", NULL, "Show what this node's daemon last found",
                                       run};
