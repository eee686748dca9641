/* slurm.c - read and change nodes and jobs through Slurm's commands, found on PATH */
#include "sched/slurm.h"

#include "common/spawn.h"

/* Variables such as SQUEUE_PARTITION or SCONTROL_JSON would change what the commands print. */
static char *run(const char *const *argv, int64_t deadline, GError **error)
{
    static const char *const kept[] = {"PATH", "LD_LIBRARY_PATH", "SLURM_CONF",
                                       "SLURM_CONF_SERVER"};
    g_auto(GStrv) env = g_new0(char *, 1);

    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        if (g_getenv(kept[i]))
            env = g_environ_setenv(env, kept[i], g_getenv(kept[i]), TRUE);
    }
    return spawn_output((char **)argv, env, deadline, error);
}

static bool change(const char *const *argv, int64_t deadline, GError **error)
{
    g_autofree char *output = run(argv, deadline, error);

    return output != NULL;
}

GPtrArray *slurm_load_nodes(const char *name, int64_t deadline, GError **error)
{
    const char *argv[] = {"scontrol", "--all", "show", "node", name, NULL};
    g_autofree char *output = run(argv, deadline, error);

    return output ? slurm_parse_nodes(output) : NULL;
}

bool slurm_update_node(const char *name, const char *reason, const char *const notes[NOTE_COUNT],
                       int64_t deadline, GError **error)
{
    static const char *const fields[NOTE_COUNT] = {"Comment=", "Extra="};
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(argv, g_strdup("scontrol"));
    g_ptr_array_add(argv, g_strdup("update"));
    g_ptr_array_add(argv, g_strconcat("NodeName=", name, NULL));
    if (reason) {
        g_ptr_array_add(argv, g_strdup("State=DRAIN"));
        g_ptr_array_add(argv, g_strconcat("Reason=", reason, NULL));
    }
    for (size_t i = 0; i < NOTE_COUNT; i++) {
        if (notes[i])
            g_ptr_array_add(argv, g_strconcat(fields[i], notes[i], NULL));
    }
    g_ptr_array_add(argv, NULL);
    return change((const char *const *)argv->pdata, deadline, error);
}

struct slurm_job *slurm_load_job(uint32_t id, int64_t deadline, GError **error)
{
    g_autofree char *jobs = g_strdup_printf("--jobs=%u", id);
    const char *argv[] = {"squeue", "--all", "--noheader",     "--states=all",
                          jobs,     "-O",    SLURM_JOB_FORMAT, NULL};
    g_autofree char *output = run(argv, deadline, error);
    struct slurm_job *job = output ? slurm_parse_job(output, id) : NULL;

    if (output && !job)
        g_set_error(error, SPAWN_ERROR, 0, "squeue does not list job %u", id);
    return job;
}

bool slurm_requeue(const struct slurm_job *job, int64_t deadline, GError **error)
{
    const char *argv[] = {"scontrol", "requeue", "Incomplete", job->whole, NULL};

    return change(argv, deadline, error);
}

bool slurm_annotate(const struct slurm_job *job, const char *text, int64_t deadline, GError **error)
{
    const char *old = job->admin_comment;
    g_autofree char *id = g_strconcat("JobId=", job->address, NULL);
    g_autofree char *comment =
        g_strconcat("AdminComment=", old ? old : "", old ? "; " : "", text, NULL);
    const char *argv[] = {"scontrol", "update", id, comment, NULL};

    return change(argv, deadline, error);
}

bool slurm_notify(uint32_t id, const char *text, int64_t deadline, GError **error)
{
    g_autofree char *number = g_strdup_printf("%u", id);
    const char *argv[] = {"scontrol", "notify", number, text, NULL};

    return change(argv, deadline, error);
}
