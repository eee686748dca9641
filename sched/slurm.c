/* slurm.c - read and change nodes and jobs through Slurm's commands, found on PATH */
#include "sched/slurm.h"

#include <inttypes.h>
#include <string.h>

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

bool slurm_update_nodes(const char *names, const struct node_update *update, int64_t deadline,
                        GError **error)
{
    static const char *const fields[NOTE_COUNT] = {"Comment=", "Extra="};
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(argv, g_strdup("scontrol"));
    g_ptr_array_add(argv, g_strdup("update"));
    g_ptr_array_add(argv, g_strconcat("NodeName=", names, NULL));
    /* RESUME would also bring back a node that is down. */
    if (update->reason || update->undrain)
        g_ptr_array_add(argv, g_strdup(update->reason ? "State=DRAIN" : "State=UNDRAIN"));
    if (update->reason)
        g_ptr_array_add(argv, g_strconcat("Reason=", update->reason, NULL));
    for (size_t i = 0; i < NOTE_COUNT; i++) {
        if (update->notes[i])
            g_ptr_array_add(argv, g_strconcat(fields[i], update->notes[i], NULL));
    }
    if (update->reweigh)
        g_ptr_array_add(argv, g_strdup_printf("Weight=%" PRIu64, update->weight));
    g_ptr_array_add(argv, NULL);
    return change((const char *const *)argv->pdata, deadline, error);
}

bool slurm_is_idle(const char *node, uint32_t job, int64_t deadline)
{
    const char *argv[] = {"squeue", "--all", "--noheader", "--nodelist",
                          node,     "-O",    "JobID:",     NULL};
    g_autofree char *output = run(argv, deadline, NULL);
    g_autofree char *own = g_strdup_printf("%u", job);

    return output && (!*g_strstrip(output) || strcmp(output, own) == 0);
}

char *slurm_version(int64_t deadline, GError **error)
{
    return run((const char *[]){"scontrol", "--version", NULL}, deadline, error);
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

bool slurm_load_exclusions(struct slurm_job *job, int64_t deadline, GError **error)
{
    g_autofree char *jobs = g_strconcat("--jobs=", job->address, NULL);
    const char *argv[] = {"squeue", "--all", "--noheader", "--states=all", jobs, "-o", "%x", NULL};
    g_autofree char *output = run(argv, deadline, error);

    if (output && *g_strstrip(output))
        job->excluded = g_strdup(output);
    return output != NULL;
}

bool slurm_exclude(const struct slurm_job *job, const char *node, int64_t deadline, GError **error)
{
    g_autofree char *id = g_strconcat("JobId=", job->address, NULL);
    g_autofree char *list =
        g_strconcat("ExcNodeList=", node, job->excluded ? "," : NULL, job->excluded, NULL);

    return change((const char *[]){"scontrol", "update", id, list, NULL}, deadline, error);
}

bool slurm_cancel(const struct slurm_job *job, int64_t deadline, GError **error)
{
    return change((const char *[]){"scancel", job->whole, NULL}, deadline, error);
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
