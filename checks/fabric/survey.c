/* survey.c - what UCX and libfabric can move data over, and where each adapter sits
 *
 * The helpers use the libraries that mpivet was built with, and a stack may bring its own. So what
 * is found here is evidence that only warns, and no job waits for it.
 */
#include "checks/fabric/survey.h"

#include <string.h>

#include "checks/fabric/ports.h"
#include "checks/fabric/survey_parse.h"

static const struct finding_kind pending = {"fabric.pending", STATUS_SKIP, OWNER_NONE, NULL};
static const struct finding_kind stuck = {
    "fabric.stuck", STATUS_UNKNOWN, OWNER_UNKNOWN,
    "look for a hung RDMA driver; `ps -eo stat,cmd` shows waiters in state D"};
static const struct finding_kind not_built = {"fabric.not-built", STATUS_SKIP};

static const struct tool {
    const char *helper;
    const char *library;
    bool built;
    bool for_adapters_only;
    survey_parser *parse;
} tools[] = {
    {"fabric-ucx", "UCX", WITH_UCX, false, survey_parse_paths},
    {"fabric-ofi", "libfabric", WITH_LIBFABRIC, false, survey_parse_paths},
    {"fabric-topology", "hwloc", WITH_HWLOC, true, survey_parse_adapters},
};

struct errand {
    const struct tool *tool;
    const GPtrArray *ports;
    const struct helper_options *options;
    struct child *helper;
    GThread *thread;
};

/* The arguments are the ports worth trying; the live check has spoken for the others. */
static void *run_tool(void *data)
{
    struct errand *errand = data;
    g_autoptr(GPtrArray) argv = g_ptr_array_new();

    g_ptr_array_add(argv, (char *)errand->tool->helper);
    for (guint i = 0; i < errand->ports->len; i++) {
        const struct port *port = errand->ports->pdata[i];

        if (port->active && !port->obstacle)
            g_ptr_array_add(argv, port->name);
    }
    g_ptr_array_add(argv, NULL);
    errand->helper = helper_run((const char *const *)argv->pdata, errand->options);
    return NULL;
}

static void conclude(struct errand *errand, struct proof *proof)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct tool *tool = errand->tool;

    if (!tool->built) {
        struct finding *finding =
            findings_add(proof->findings, &not_built, "mpivet was built without %s", tool->library);

        finding_observed(finding, "configure did not find it");
        finding_expected(finding, "nothing");
        return;
    }
    if (errand->thread)
        g_thread_join(errand->thread);
    else
        run_tool(errand);
    tool->parse(proof->findings, tool->library, errand->helper->out->str, errand->helper->err->str,
                files);
    proof_watch(proof, files);
    child_destroy(errand->helper);
}

static void prove(const struct subject *subject, struct proof *proof, bool background)
{
    const struct site *site = subject->site;
    struct helper_options options = proof_helper_options(proof, site, background);
    g_autoptr(GPtrArray) ports = ports_read(site);
    g_auto(GStrv) env =
        g_environ_setenv(g_strdupv(site->config->env), "MPIVET_SYSFS", site->sysfs, TRUE);
    struct errand errands[G_N_ELEMENTS(tools)];
    size_t count = 0;

    options.env = env;
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        if (tools[i].for_adapters_only && ports->len == 0)
            continue;
        errands[count] = (struct errand){&tools[i], ports, &options};
        if (tools[i].built)
            errands[count].thread = g_thread_try_new("survey", run_tool, &errands[count], NULL);
        count++;
    }
    for (size_t i = 0; i < count; i++)
        conclude(&errands[i], proof);
}

struct subject *survey_subject(const struct site *site)
{
    struct subject *subject = g_new(struct subject, 1);

    *subject = (struct subject){site, "fabric", NULL, &pending, &stuck, prove};
    return subject;
}
