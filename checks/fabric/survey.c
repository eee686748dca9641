/* survey.c - what UCX and libfabric can move data over, and where each adapter sits
 *
 * The helpers use the libraries that mpivet was built with, and a stack may bring its own. So what
 * is found here is evidence that only warns, and no job waits for it.
 */
#include "checks/fabric/survey.h"

#include <string.h>

#include "checks/fabric/ports.h"
#include "checks/fabric/survey_parse.h"

/* Virtual functions can number hundreds. */
#define MAX_PATHS 18

static const struct finding_kind pending = {"fabric.pending", STATUS_SKIP, OWNER_NONE, NULL};
static const struct finding_kind stuck = {
    "fabric.stuck", STATUS_UNKNOWN, OWNER_UNKNOWN,
    "look for a hung RDMA driver; `ps -eo stat,cmd` shows waiters in state D"};
static const struct finding_kind not_built = {"fabric.not-built", STATUS_SKIP};

static const struct tool {
    const char *helper;
    const char *library;
    bool built;
    bool per_path; /* a run for each, so that one that hangs or crashes hides no other */
    survey_parser *parse;
    bool channel_adapters_only; /* it does not drive iWARP or EFA as it does InfiniBand and RoCE */
} tools[] = {
    {"fabric-ucx", "UCX", WITH_UCX, true, survey_parse_paths, true},
    {"fabric-ofi", "libfabric", WITH_LIBFABRIC, true, survey_parse_paths},
    {"fabric-topology", "hwloc", WITH_HWLOC, false, survey_parse_adapters},
};

struct errand {
    const char *argv[3];
    const struct helper_options *options;
    struct child *helper;
    GThread *thread;
};

static void *run_errand(void *data)
{
    struct errand *errand = data;

    errand->helper = helper_run(errand->argv, errand->options);
    return NULL;
}

static void errand_destroy(void *data)
{
    struct errand *errand = data;

    child_destroy(errand->helper);
    g_free(errand);
}

static void start(GPtrArray *errands, const struct tool *tool, const char *path,
                  const struct helper_options *options)
{
    struct errand *errand = g_new(struct errand, 1);

    *errand = (struct errand){{tool->helper, path}, options};
    g_ptr_array_add(errands, errand);
    errand->thread = g_thread_try_new("survey", run_errand, errand, NULL);
}

/* Only usable ports are tried; the live check has spoken for the others. */
static GPtrArray *start_tool(const struct tool *tool, const GPtrArray *ports,
                             const struct helper_options *options)
{
    GPtrArray *errands = g_ptr_array_new_with_free_func(errand_destroy);

    if (!tool->built)
        return errands;
    if (!tool->per_path) {
        start(errands, tool, NULL, options);
        return errands;
    }
    start(errands, tool, "shm", options);
    start(errands, tool, "tcp", options);
    for (guint i = 0; i < ports->len && errands->len < MAX_PATHS; i++) {
        const struct port *port = ports->pdata[i];
        char type[ATTRIBUTE_SIZE];

        if (tool->channel_adapters_only && attribute_read(type, "%s/../../node_type", port->folder)
            && !g_str_has_prefix(type, "1:"))
            continue;
        if (port->active && !port->obstacle)
            start(errands, tool, port->name, options);
    }
    return errands;
}

static void conclude(const struct tool *tool, const GPtrArray *errands, struct proof *proof)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) answers = g_array_new(FALSE, FALSE, sizeof(struct answer));

    if (!tool->built) {
        struct finding *finding =
            findings_add(proof->findings, &not_built, "mpivet was built without %s", tool->library);

        finding_observed(finding, "configure did not find it");
        finding_expected(finding, "nothing");
        return;
    }
    for (guint i = 0; i < errands->len; i++) {
        struct errand *errand = errands->pdata[i];
        struct answer answer;

        if (errand->thread)
            g_thread_join(errand->thread);
        else
            run_errand(errand);
        answer =
            (struct answer){errand->argv[1], errand->helper->out->str, errand->helper->err->str};
        g_array_append_val(answers, answer);
    }
    tool->parse(proof->findings, tool->library, answers, files);
    proof_watch(proof, files);
}

static void prove(const struct subject *subject, struct proof *proof, bool background)
{
    const struct site *site = subject->site;
    struct helper_options options = proof_helper_options(proof, site, background);
    g_autoptr(GPtrArray) ports = ports_read(site);
    g_auto(GStrv) env =
        g_environ_setenv(g_strdupv(site->config->env), "MPIVET_SYSFS", site->sysfs, TRUE);
    GPtrArray *errands[G_N_ELEMENTS(tools)] = {NULL};

    options.env = env;
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        if (tools[i].per_path || ports->len > 0)
            errands[i] = start_tool(&tools[i], ports, &options);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        if (!errands[i])
            continue;
        conclude(&tools[i], errands[i], proof);
        g_ptr_array_unref(errands[i]);
    }
}

struct subject *survey_subject(const struct site *site)
{
    struct subject *subject = g_new(struct subject, 1);

    *subject = (struct subject){site, "fabric", NULL, &pending, &stuck, prove};
    return subject;
}
