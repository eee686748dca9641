/* resources.c - locked memory, shared and temporary space, and GPUs, as the job itself has them */
#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "checks/env/env.h"
#include "checks/shm/protocol.h"
#include "common/quantity.h"
#include "common/text.h"

static const struct finding_kind memlock_low = {
    "env.memlock", STATUS_WARN, OWNER_JOB,
    "submit with --propagate=NONE, or raise `ulimit -l` where you submit"};
static const struct finding_kind shm_unusable = {
    "env.shm", STATUS_WARN, OWNER_JOB, "make room there, or ask for more of it for the job"};
static const struct finding_kind tmpdir_unusable = {"env.tmpdir", STATUS_WARN, OWNER_JOB,
                                                    "point TMPDIR at a local folder with room"};
static const struct finding_kind gpus_hidden = {"env.gpus-hidden", STATUS_WARN, OWNER_JOB,
                                                "leave CUDA_VISIBLE_DEVICES as Slurm sets it"};
static const struct finding_kind gpus_apart = {
    "env.gpus-apart", STATUS_WARN, OWNER_JOB,
    "use --gpu-bind=none and choose a GPU in the program, or --gres-flags=allow-task-sharing"};

/* Slurm applies the submitter's limits after this has run, and passes them in the environment. */
static void check_memlock(const struct scene *scene)
{
    const char *text = scene_value(scene, "SLURM_RLIMIT_MEMLOCK");
    uint64_t limit = text ? g_ascii_strtoull(text + (*text == 'U'), NULL, 10) : UINT64_MAX;
    g_autofree char *size = quantity_size(limit);
    struct rlimit own = {0};

    getrlimit(RLIMIT_MEMLOCK, &own);
    if (scene->many_nodes && scene_has_rdma(scene, "") && limit < scene->memlock_min
        && limit < own.rlim_max)
        findings_add(scene->findings, &memlock_low,
                     "the job may lock only %s of memory, too little for RDMA", size);
}

/* What is wrong with the folder, or NULL. */
static char *find_obstacle(const char *folder, uint64_t needed)
{
    g_autofree char *size = NULL;
    struct statvfs space;

    if (access(folder, W_OK | X_OK) < 0 || statvfs(folder, &space) < 0)
        return g_strdup_printf("cannot be written (%s)", g_strerror(errno));
    size = quantity_size((uint64_t)space.f_bavail * space.f_frsize);
    return space.f_blocks && (uint64_t)space.f_bavail * space.f_frsize < needed
               ? g_strdup_printf("has only %s free", size)
               : NULL;
}

static void check_space(const struct scene *scene)
{
    /* A script may yet make the folder, and only Open MPI needs it. */
    const char *folder =
        launch_may_be(scene->launch, OPEN_MPI) ? scene_value(scene, "TMPDIR") : NULL;
    bool awaited = folder && scene->launch->scripted && !g_file_test(folder, G_FILE_TEST_EXISTS);
    g_autofree char *tmp = folder && !awaited ? find_obstacle(folder, 4 * MIB) : NULL;
    g_autofree char *shm = find_obstacle("/dev/shm", SPACE_MIN_FREE);

    if (shm)
        findings_add(scene->findings, &shm_unusable, "the job's /dev/shm on %s %s", scene->node,
                     shm);
    if (tmp)
        scene_blame(scene, &tmpdir_unusable, "TMPDIR", tmpdir_unusable.remedy, "%s on %s", tmp,
                    scene->node);
}

static bool passes_gpu_memory(const struct scene *scene)
{
    const struct library *library = scene->launch->library;

    return library_has_plugin(library, "btl_smcuda") || library_needs(library, "libcuda")
           || scene_value(scene, "MPICH_GPU_SUPPORT_ENABLED")
           || scene_value(scene, "I_MPI_OFFLOAD");
}

/* A device cgroup answers even `access`, which unlike `open` does not wake the GPU. */
static unsigned count_reachable_gpus(const struct scene *scene, unsigned *present)
{
    g_autofree char *root = g_path_get_dirname(scene->site->sysfs);
    unsigned reachable = 0;

    for (int i = 0; i < 64; i++) {
        g_autofree char *path = g_strdup_printf("%s/dev/nvidia%d", root, i);

        *present += access(path, F_OK) == 0;
        reachable += access(path, R_OK | W_OK) == 0;
    }
    return reachable;
}

static void check_gpus(const struct scene *scene)
{
    const char *step = scene_value(scene, "SLURM_STEP_GPUS");
    const char *given = step ? step : scene_value(scene, "SLURM_JOB_GPUS");
    const char *visible = setting_value(&scene->launch->setting, "CUDA_VISIBLE_DEVICES");
    g_auto(GStrv) ids = g_strsplit(given ? given : "", ",", 64);
    unsigned present = 0;
    unsigned reachable = given ? count_reachable_gpus(scene, &present) : 0;

    if (present == 0)
        return;
    /* CUDA stops at the first entry that names no GPU. */
    if (visible && !g_str_has_prefix(visible, "GPU-") && !g_str_has_prefix(visible, "MIG-")
        && (!g_ascii_isdigit(*visible) || g_ascii_strtoull(visible, NULL, 10) >= reachable))
        scene_blame(scene, &gpus_hidden, "CUDA_VISIBLE_DEVICES", gpus_hidden.remedy,
                    "hides the GPUs that the job was given");
    else if (step && scene->ranks_by_srun && scene->shares_node && reachable < g_strv_length(ids)
             && passes_gpu_memory(scene))
        findings_add(scene->findings, &gpus_apart,
                     "each rank can open only its own GPUs, so transfers between GPUs fail or go "
                     "through the host");
}

void env_check_resources(const struct scene *scene)
{
    check_memlock(scene);
    check_space(scene);
    check_gpus(scene);
}
