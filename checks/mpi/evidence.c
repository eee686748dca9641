/* evidence.c - all the trials of one proof of a stack */
#include "checks/mpi/evidence.h"

#include <string.h>

struct errand {
    enum trial trial;
    const struct installation *installation;
    struct helper_options options;
    bool confirm;
    struct evidence *evidence;
};

/* A failure must repeat to count. A hang has had its time, unless it ran at low priority. */
static void *run_errand(void *data)
{
    struct errand *errand = data;
    struct transcript *run = trial_run(errand->trial, errand->installation, &errand->options);

    if (errand->confirm && run->outcome != OUTCOME_PASSED
        && (run->outcome != OUTCOME_OPEN || errand->options.background)) {
        errand->evidence->first[errand->trial] = run;
        errand->options.background = false;
        run = trial_run(errand->trial, errand->installation, &errand->options);
    }
    errand->evidence->last[errand->trial] = run;
    return NULL;
}

/* Intel MPI says only "Other MPI error" when libfabric is missing, so the probe is asked to load
 * it in the same environment. It has no MPI_Init, but by then the wire-up has been reported. */
static char *find_libfabric_error(const struct transcript *failed,
                                  const struct installation *installation,
                                  const struct helper_options *options)
{
    struct installation libfabric = {"libfabric.so.1", NULL, installation->env};
    g_autoptr(Transcript) run = NULL;

    if (failed->outcome != OUTCOME_FAILED || failed->phase != PHASE_INIT
        || !strstr(failed->output, "MPIDI_OFI"))
        return NULL;
    run = trial_run(TRIAL_ON_NODE, &libfabric, options);
    return run->outcome == OUTCOME_FAILED && !run->wire_up ? g_strdup(run->problem) : NULL;
}

struct evidence *evidence_gather(const struct installation *installation,
                                 const bool wanted[TRIAL_COUNT], bool confirm,
                                 const struct helper_options *options)
{
    struct evidence *evidence = g_new0(struct evidence, 1);
    struct errand errands[TRIAL_COUNT];
    GThread *threads[TRIAL_COUNT] = {NULL};

    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++) {
        errands[trial] = (struct errand){trial, installation, *options, confirm, evidence};
        if (wanted[trial])
            threads[trial] = g_thread_try_new("trial", run_errand, &errands[trial], NULL);
    }
    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++) {
        if (threads[trial])
            g_thread_join(threads[trial]);
        else if (wanted[trial])
            run_errand(&errands[trial]);
    }
    if (confirm && evidence->last[TRIAL_ON_NODE])
        evidence->libfabric_error =
            find_libfabric_error(evidence->last[TRIAL_ON_NODE], installation, options);
    return evidence;
}

void evidence_destroy(struct evidence *evidence)
{
    if (!evidence)
        return;
    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++) {
        transcript_destroy(evidence->last[trial]);
        transcript_destroy(evidence->first[trial]);
    }
    g_free(evidence->libfabric_error);
    g_free(evidence);
}
