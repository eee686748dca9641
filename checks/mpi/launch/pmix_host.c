/* pmix_host.c - a PMIx server for the ranks of one proof on this node */
#include "checks/mpi/launch/pmix_host.h"

#include <err.h>
#include <glib.h>
#include <pmix.h>
#include <pmix_server.h>
#include <stdlib.h>
#include <unistd.h>

#include "checks/mpi/protocol.h"

G_STATIC_ASSERT(PROOF_RANKS == 2);
#define RANK_LIST "0,1"

static void require(pmix_status_t status, const char *what)
{
    if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED)
        errx(EXIT_FAILURE, "mpivet's PMIx server: %s: %s", what, PMIx_Error_string(status));
}

static void add(void *list, const char *key, const void *value, pmix_data_type_t type)
{
    require(PMIx_Info_list_add(list, key, value, type), key);
}

static pmix_data_array_t to_array(void *list)
{
    pmix_data_array_t array;

    require(PMIx_Info_list_convert(list, &array), "building a list");
    PMIx_Info_list_release(list);
    return array;
}

/* The rank exits by itself once its abort has been acknowledged. */
static pmix_status_t on_abort(const pmix_proc_t *proc, void *object, int status,
                              const char message[], pmix_proc_t procs[], size_t count,
                              pmix_op_cbfunc_t done, void *data)
{
    done(PMIX_SUCCESS, data);
    return PMIX_SUCCESS;
}

/* All ranks are here, so what they contributed is already the whole result. */
static pmix_status_t on_fence(const pmix_proc_t procs[], size_t proc_count,
                              const pmix_info_t info[], size_t info_count, char *blob, size_t size,
                              pmix_modex_cbfunc_t done, void *data)
{
    done(PMIX_SUCCESS, blob, size, data, NULL, NULL);
    return PMIX_SUCCESS;
}

static void add_rank_data(void *job, pmix_rank_t rank)
{
    void *list = PMIx_Info_list_start();
    uint16_t local = (uint16_t)rank;
    uint32_t zero = 0;
    pmix_data_array_t array;

    add(list, PMIX_RANK, &rank, PMIX_PROC_RANK);
    add(list, PMIX_GLOBAL_RANK, &rank, PMIX_PROC_RANK);
    add(list, PMIX_LOCAL_RANK, &local, PMIX_UINT16);
    add(list, PMIX_NODE_RANK, &local, PMIX_UINT16);
    add(list, PMIX_APPNUM, &zero, PMIX_UINT32);
    add(list, PMIX_NODEID, &zero, PMIX_UINT32);
    array = to_array(list);
    add(job, PMIX_PROC_DATA, &array, PMIX_DATA_ARRAY);
}

static void register_job(const char *name, const char *scratch)
{
    static const char *const sizes[] = {PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_MAX_PROCS,
                                        PMIX_LOCAL_SIZE, PMIX_NODE_SIZE};
    void *job = PMIx_Info_list_start();
    uint32_t ranks = PROOF_RANKS;
    uint32_t one = 1;
    char *node_map = NULL;
    char *process_map = NULL;
    pmix_data_array_t array;
    pmix_nspace_t nspace = "";

    require(PMIx_generate_regex(g_get_host_name(), &node_map), "making the node map");
    require(PMIx_generate_ppn(RANK_LIST, &process_map), "making the process map");
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        add(job, sizes[i], &ranks, PMIX_UINT32);
    add(job, PMIX_JOBID, name, PMIX_STRING);
    add(job, PMIX_JOB_NUM_APPS, &one, PMIX_UINT32);
    add(job, PMIX_NUM_NODES, &one, PMIX_UINT32);
    add(job, PMIX_LOCAL_PEERS, RANK_LIST, PMIX_STRING);
    add(job, PMIX_NODE_MAP, node_map, PMIX_REGEX);
    add(job, PMIX_PROC_MAP, process_map, PMIX_REGEX);
    add(job, PMIX_TMPDIR, scratch, PMIX_STRING);
    add(job, PMIX_NSDIR, scratch, PMIX_STRING);
    add(job, PMIX_TDIR_RMCLEAN, &(bool){true}, PMIX_BOOL);
    for (pmix_rank_t rank = 0; rank < PROOF_RANKS; rank++)
        add_rank_data(job, rank);
    array = to_array(job);
    g_strlcpy(nspace, name, sizeof nspace);
    require(PMIx_server_register_nspace(nspace, PROOF_RANKS, array.array, array.size, NULL, NULL),
            "registering the job");
}

void pmix_host_start(const char *name, const char *scratch)
{
    pmix_server_module_t upcalls = {.abort = on_abort, .fence_nb = on_fence};
    void *list = PMIx_Info_list_start();
    pmix_data_array_t settings;

    /* The default store lives in files, so a full temporary folder would break this server. */
    setenv("PMIX_MCA_gds", "hash", 1);
    add(list, PMIX_SERVER_TMPDIR, scratch, PMIX_STRING);
    add(list, PMIX_SYSTEM_TMPDIR, scratch, PMIX_STRING);
    add(list, PMIX_HOSTNAME, g_get_host_name(), PMIX_STRING);
    settings = to_array(list);
    require(PMIx_server_init(&upcalls, settings.array, settings.size), "starting");
    register_job(name, scratch);
}

void pmix_host_add_rank(const char *name, int rank, char ***env)
{
    pmix_proc_t proc = {.rank = (pmix_rank_t)rank};

    g_strlcpy(proc.nspace, name, sizeof proc.nspace);
    require(PMIx_server_register_client(&proc, getuid(), getgid(), NULL, NULL, NULL),
            "registering a rank");
    require(PMIx_server_setup_fork(&proc, env), "preparing a rank");
    /* Without this, Open MPI 4 ignores the server and runs each rank as a world of its own. */
    *env = g_environ_setenv(*env, "OMPI_MCA_schizo", "^orte", FALSE);
}
