/* trial.c - run the probe once on one MPI library */
#include "checks/mpi/trial.h"

#include "common/quantity.h"

/* Healthy libraries hang in MPI_Finalize now and then, so it is not given the whole timeout. */
#define FINALIZE_PATIENCE (3 * SECOND)

static void follow(struct transcript *transcript, struct child *launcher, int64_t deadline)
{
    while (!transcript_is_final(transcript) && child_read(launcher, deadline)) {
        transcript_consume(transcript, launcher->out);
        if (transcript->outcome == OUTCOME_PASSED)
            deadline = MIN(deadline, g_get_monotonic_time() + FINALIZE_PATIENCE);
    }
    if (child_ended(launcher))
        transcript_abandon(transcript,
                           launcher->err->len ? launcher->err->str : "mpivet's launcher died");
}

struct transcript *trial_run(const char *library, char **env, const struct helper_options *options)
{
    struct transcript *transcript = transcript_create();
    int64_t started = g_get_monotonic_time();
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(Child) launcher = NULL;

    g_ptr_array_add(argv, "launch");
    g_ptr_array_add(argv, (char *)library);
    do
        g_ptr_array_add(argv, *env);
    while (*env++);
    launcher = helper_start((const char *const *)argv->pdata, options, &error);
    if (!launcher) {
        transcript_abandon(transcript, error->message);
        return transcript;
    }
    follow(transcript, launcher, started + options->timeout);
    transcript->duration = g_get_monotonic_time() - started;
    helper_stop(launcher);
    transcript->output = g_strdup(launcher->err->str);
    return transcript;
}
