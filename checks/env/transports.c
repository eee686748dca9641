/* transports.c - settings of UCX, libfabric and Intel MPI that this node or job cannot meet */
#include <string.h>

#include "checks/env/env.h"
#include "common/text.h"

static const struct finding_kind no_providers = {"env.provider-path", STATUS_WARN, OWNER_JOB,
                                                 "load the MPI's module again"};

enum reach { SHM = 1 << 0, TCP = 1 << 1, RDMA = 1 << 2, OTHER = 1 << 3 };

static bool is_unknown(const struct scene *scene)
{
    return !scene->launch->library || !scene->launch->library->core;
}

static bool netmod_is(const struct scene *scene, const char *name)
{
    const char *netmod = scene_value(scene, "MPIR_CVAR_CH4_NETMOD");

    return netmod && g_ascii_strcasecmp(netmod, name) == 0;
}

/* Open MPI takes UCX by itself only where there is RDMA. */
static bool uses_ucx(const struct scene *scene)
{
    const struct library *library = scene->launch->library;
    const char *pml = scene_value(scene, "OMPI_MCA_pml");

    if (launch_may_be(scene->launch, MPICH))
        return !netmod_is(scene, "ofi") && (is_unknown(scene) || library_needs(library, "libucp"));
    if (launch_may_be(scene->launch, INTEL))
        return scene_has_rdma(scene, "mlx") && !scene_value(scene, "FI_PROVIDER");
    if (pml && (*pml == '^') == (strstr(pml, "ucx") != NULL))
        return false;
    return (pml && *pml != '^') || scene_has_rdma(scene, "");
}

static bool uses_libfabric(const struct scene *scene)
{
    const struct library *library = scene->launch->library;
    const char *fabrics = scene_value(scene, "I_MPI_FABRICS");

    if (launch_may_be(scene->launch, INTEL))
        return g_strcmp0(fabrics, "shm") != 0;
    if (launch_may_be(scene->launch, MPICH))
        return netmod_is(scene, "ofi")
               || (library_needs(library, "libfabric") && !library_needs(library, "libucp"));
    return g_strcmp0(scene_value(scene, "OMPI_MCA_pml"), "cm") == 0;
}

/* A name that is not known here may be a newer transport, and so silences the rule. */
static unsigned reach_of_ucx(const char *name)
{
    if (IS_ONE_OF(name, "sm", "shm", "mm", "posix", "sysv"))
        return SHM;
    if (IS_ONE_OF(name, "self", "cma", "knem", "xpmem", "gdr_copy", "")
        || g_str_has_prefix(name, "cuda") || g_str_has_prefix(name, "rocm"))
        return 0;
    if (g_regex_match_simple("^(ib|srd|(rc|ud|dc)(_[a-z0-9]+)?)$", name, 0, 0))
        return RDMA;
    return strcmp(name, "tcp") == 0 ? TCP : OTHER;
}

static void check_ucx(const struct scene *scene)
{
    const char *list = scene_value(scene, "UCX_TLS");
    g_auto(GStrv) names = g_strsplit(list ? list : "all", ",", 64);
    bool rdma = scene_has_rdma(scene, "");
    unsigned reach = 0;

    for (size_t i = 0; names[i]; i++)
        reach |= reach_of_ucx(names[i]);
    if (reach & OTHER)
        return;
    if (!(reach & TCP) && (reach & RDMA) && !rdma) {
        if (scene->many_nodes || !g_strv_contains((const char *const *)names, "self"))
            scene_lacks_hardware(scene, "UCX_TLS", "an RDMA port");
    } else if (!(reach & (TCP | RDMA))) {
        scene_lacks_network(scene, "UCX_TLS");
    } else if (!(reach & SHM) && !(rdma && (reach & RDMA)) && !is_unknown(scene)
               && !library_needs(scene->launch->library, "libfabric")
               && !launch_may_be(scene->launch, INTEL)) {
        /* Intel MPI, and MPICH built with both libraries, have shared memory of their own. */
        scene_lacks_shm(scene, "UCX_TLS");
    }
}

static void check_provider(const struct scene *scene, const char *name)
{
    static const char *const adapters[][2] = {
        {"verbs", ""}, {"mlx", "mlx"}, {"psm2", "hfi"}, {"opx", "hfi"}, {"efa", ""}};
    const char *value = scene_value(scene, name);
    g_autofree char *provider = value ? g_ascii_strdown(value, (gssize)strcspn(value, ";")) : NULL;

    if (g_strcmp0(provider, "shm") == 0)
        scene_lacks_network(scene, name);
    for (size_t i = 0; i < G_N_ELEMENTS(adapters); i++) {
        if (g_strcmp0(provider, adapters[i][0]) == 0 && !scene_has_rdma(scene, adapters[i][1]))
            scene_lacks_hardware(scene, name, "an adapter");
    }
}

/* Intel's libfabric has no provider built in. */
static void check_provider_path(const struct scene *scene)
{
    const char *list = scene->launch->setting.setup ? NULL : scene_value(scene, "FI_PROVIDER_PATH");
    g_auto(GStrv) folders = g_strsplit(list ? list : "/", ":", 64);

    for (size_t i = 0; folders[i]; i++) {
        if (g_file_test(folders[i], G_FILE_TEST_IS_DIR) || strchr("+@", *folders[i]))
            return;
    }
    scene_blame(scene, &no_providers, "FI_PROVIDER_PATH", NULL, "names no folder that is on %s",
                scene->node);
}

void env_check_transports(const struct scene *scene)
{
    bool intel = launch_may_be(scene->launch, INTEL);

    if (uses_ucx(scene)) {
        check_ucx(scene);
        scene_check_devices(scene, "UCX_NET_DEVICES");
    }
    if (intel && g_strcmp0(scene_value(scene, "I_MPI_FABRICS"), "shm") == 0)
        scene_lacks_network(scene, "I_MPI_FABRICS");
    if (!uses_libfabric(scene))
        return;
    check_provider(scene, "FI_PROVIDER");
    if (!scene_has_rdma(scene, ""))
        scene_check_devices(scene, "FI_TCP_IFACE");
    if (intel) {
        check_provider(scene, "I_MPI_OFI_PROVIDER");
        check_provider_path(scene);
    }
}
