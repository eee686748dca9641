/* pair.c - a pair proof: real ranks of one stack on two nodes */
#include "checks/relay/pair.h"

#include <string.h>

#include "checks/limits/slurmd.h"
#include "checks/mpi/verdict.h"
#include "checks/relay/duet.h"
#include "common/hostlist.h"

int64_t pair_patience(const struct config *config)
{
    return 3 * config->proof_timeout + 2 * MESH_REPLY_PATIENCE;
}

static const struct stack *find_stack(struct mesh *mesh, const char *name, GError **error)
{
    g_autoptr(json_t) own = mesh_profile(mesh);

    for (guint i = 0; i < mesh->stacks->len; i++) {
        const struct stack *stack = mesh->stacks->pdata[i];

        if (strcmp(stack->name, name) == 0 && json_object_get(json_object_get(own, "stacks"), name))
            return stack;
    }
    g_set_error(error, CHANNEL_ERROR, CHANNEL_FAILED, "no gate stack of that name works here");
    return NULL;
}

/* The helper's own timeout comes after the leader's, so that a hang is never taken for a crash. */
static struct child *start(struct mesh *mesh, const char *name, const struct half *half,
                           GError **error)
{
    const struct config *config = mesh->site->config;
    const struct stack *stack = find_stack(mesh, name, error);
    struct limits limits = checker_limits(mesh->checker);
    struct helper_options options = {&limits, config->tmpdir, .timeout = config->proof_timeout};
    g_autoptr(Installation) installation =
        stack ? installation_resolve(stack, config, &options, NULL, error) : NULL;

    options.timeout = pair_patience(config);
    return installation ? trial_start_half(installation, half, options, error) : NULL;
}

static bool listen_to(void *transcript, GString *lines)
{
    transcript_consume(transcript, lines);
    return transcript_is_final(transcript);
}

static void conclude(const struct transcript *run, struct edge *edge)
{
    const char *phase = phase_name(run->phase);

    edge->output = verdict_output_lines(run->output);
    if (run->outcome == OUTCOME_PASSED)
        edge_conclude(edge, RESULT_PASSED, LAYER_MPI, "%s, started over %s", run->transport,
                      run->wire_up);
    else if (run->outcome == OUTCOME_CANNOT || verdict_blames_resources(run))
        edge_conclude(edge, RESULT_UNTESTED, 0, "%s. %s", run->problem ? run->problem : "no result",
                      run->output);
    else if (run->outcome == OUTCOME_OPEN)
        edge_conclude(edge, RESULT_MPI_HUNG, LAYER_MPI,
                      "between %s and %s: no progress in the %s phase", edge->from, edge->to,
                      phase);
    else
        edge_conclude(edge, RESULT_MPI_FAILED, LAYER_MPI, "between %s and %s, in the %s phase: %s",
                      edge->from, edge->to, phase, run->problem);
}

static char *perform(struct mesh *mesh, const char *stack, bool same_job, const struct edge *edge,
                     struct transcript *run, GError **error)
{
    int64_t timeout = mesh->site->config->proof_timeout;
    g_autofree char *job = g_strdup_printf("mpivet-%08x", g_random_int());
    json_t *request = json_pack("{s:s, s:s, s:s, s:b}", "type", "pair", "stack", stack, "job", job,
                                "same_job", same_job);
    g_autoptr(Channel) channel = mesh_call(mesh, edge->to, request, error);
    g_autoptr(json_t) consent =
        channel ? channel_receive(channel, g_get_monotonic_time() + MESH_REPLY_PATIENCE, error)
                : NULL;
    g_autoptr(Child) helper =
        consent ? start(mesh, stack, &(struct half){0, job, {edge->from, edge->to}}, error) : NULL;

    return helper
               ? duet_lead(channel, helper, listen_to, run, g_get_monotonic_time() + timeout, error)
               : NULL;
}

void pair_test(struct mesh *mesh, const char *stack, bool same_job, struct edge *edge)
{
    g_autoptr(Transcript) run = transcript_create(TRIAL_GOAL_APART);
    g_autoptr(GError) error = NULL;

    run->output = perform(mesh, stack, same_job, edge, run, &error);
    if (run->output)
        conclude(run, edge);
    else
        edge_conclude(edge, RESULT_UNTESTED, 0, "%s", error->message);
}

bool pair_serve(struct mesh *mesh, struct channel *channel, const json_t *request, GError **error)
{
    g_autofree char *self = roster_self(mesh->site->roster);
    struct half half = {1, member_text(request, "job"), {channel_peer(channel), self}};
    int64_t deadline =
        g_get_monotonic_time() + pair_patience(mesh->site->config) - MESH_REPLY_PATIENCE;
    g_autoptr(Child) helper = NULL;

    if (!hostlist_is_name(half.job)
        || (!member_is_true(request, "same_job") && slurmd_runs_jobs())) {
        g_set_error(error, CHANNEL_ERROR, CHANNEL_FAILED, "it is busy with another job");
        return false;
    }
    if (!find_stack(mesh, member_text(request, "stack"), error)
        || !channel_send(channel, json_object(), deadline, error))
        return false;
    helper = start(mesh, member_text(request, "stack"), &half, error);
    return helper && duet_follow(channel, helper, deadline, error);
}
