/* exam.c - run the GPU helpers once: the survey, and then proofs on the GPUs that are free */
#include "checks/gpu/exam.h"

#include <string.h>

#include "checks/gpu/health.h"
#include "checks/gpu/protocol.h"
#include "checks/gpu/verdict.h"
#include "checks/mpi/discover.h"
#include "checks/mpi/trial.h"
#include "common/hostlist.h"
#include "common/quantity.h"

struct exam *exam_create(const struct site *site, const struct limits *limits,
                         struct curfew *curfew, const GArray *cards)
{
    struct exam *exam = g_new(struct exam, 1);

    *exam = (struct exam){
        site,
        *limits,
        curfew,
        g_array_new(FALSE, FALSE, sizeof(struct card)),
        findings_new(),
        NULL,
        watchlist_create(),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref)};
    g_array_append_vals(exam->cards, cards->data, cards->len);
    return exam;
}

void exam_destroy(struct exam *exam)
{
    if (!exam)
        return;
    g_array_unref(exam->cards);
    g_ptr_array_unref(exam->findings);
    json_decref(exam->gpus);
    watchlist_destroy(exam->files);
    g_hash_table_unref(exam->proofs);
    g_free(exam);
}

static bool is_past_curfew(void *data)
{
    struct curfew *curfew = data;
    bool past = false;

    g_mutex_lock(&curfew->lock);
    past = g_get_monotonic_time() >= curfew->at;
    g_mutex_unlock(&curfew->lock);
    return past;
}

static bool was_called_off(struct curfew *curfew)
{
    bool off = false;

    g_mutex_lock(&curfew->lock);
    off = curfew->at == 0;
    g_mutex_unlock(&curfew->lock);
    return off;
}

static struct helper_options options_for(const struct exam *exam)
{
    const struct config *config = exam->site->config;

    return (struct helper_options){&exam->limits, config->tmpdir, config->env,
                                   config->proof_timeout, .gpus = true};
}

/* Returns the helper's lines, and stores why they end early, if they do. */
static json_t *run(const char *const *argv, const struct helper_options *options, char **trouble)
{
    g_autoptr(Child) helper = helper_run(argv, options);
    g_auto(GStrv) texts = g_strsplit(helper->out->str, "\n", -1);
    json_t *lines = json_array();
    const json_t *last = NULL;

    for (size_t i = 0; texts[i]; i++)
        json_array_append_new(lines, json_loads(texts[i], 0, NULL));
    last = json_array_get(lines, json_array_size(lines) - 1);
    *trouble = member_is_true(last, "done") ? NULL
               : helper->err->len           ? g_strdup(helper->err->str)
                                            : g_strdup("a call into the driver did not return");
    return lines;
}

static void survey_once(struct exam *exam)
{
    struct helper_options options = options_for(exam);
    int64_t clock = watchlist_clock();
    g_autofree char *trouble = NULL;
    g_autoptr(json_t) lines = run((const char *[]){"gpu-survey", NULL}, &options, &trouble);
    const char *library = member_text(json_array_get(lines, 0), "file");

    g_ptr_array_set_size(exam->findings, 0);
    json_decref(exam->gpus);
    exam->gpus = health_judge(exam->findings, exam->site, exam->cards, lines, trouble);
    watchlist_add(exam->files, "/etc/ld.so.cache", clock);
    if (*library == '/')
        watchlist_add(exam->files, library, clock);
}

void exam_survey(struct exam *exam)
{
    survey_once(exam);
    if (findings_worst(exam->findings) == STATUS_FAIL)
        survey_once(exam);
    for (guint i = 0; i < exam->findings->len; i++)
        finding_stamp(exam->findings->pdata[i]);
}

/* Each is a GPU, or an instance with its GPU's index and address. */
static json_t *list_units(const json_t *gpus)
{
    json_t *units = json_array();
    json_t *gpu = NULL;
    size_t index = 0;

    json_array_foreach (gpus, index, gpu) {
        const json_t *instance = NULL;
        size_t slot = 0;

        if (!json_object_get(gpu, "mig"))
            json_array_append(units, gpu);
        json_array_foreach (json_object_get(gpu, "mig"), slot, instance)
            json_array_append_new(units, json_pack("{s:s, s:b, s:s, s:I, s:b}", "uuid",
                                                   member_text(instance, "uuid"), "busy",
                                                   member_is_true(instance, "busy"), "address",
                                                   member_text(gpu, "address"), "index",
                                                   member_number(gpu, "index"), "sliced", true));
    }
    return units;
}

GPtrArray *exam_list_units(const json_t *gpus)
{
    g_autoptr(json_t) units = list_units(gpus);
    GPtrArray *uuids = hostlist_new();
    const json_t *unit = NULL;
    size_t index = 0;

    json_array_foreach (units, index, unit)
        hostlist_add(uuids, member_text(unit, "uuid"));
    return uuids;
}

static struct helper_options options_until_curfew(const struct exam *exam)
{
    struct helper_options options = options_for(exam);

    options.is_cancelled = is_past_curfew;
    options.data = exam->curfew;
    return options;
}

/* Returns whether any of them failed. A proof that made way for a job has no result. */
static bool prove_once(struct exam *exam, const json_t *units)
{
    struct helper_options options = options_until_curfew(exam);
    const char *argv[GPU_MAX + 2] = {"gpu-prove"};
    g_autofree char *trouble = NULL;
    g_autoptr(json_t) lines = NULL;
    const json_t *unit = NULL;
    size_t index = 0;
    bool failed = false;

    json_array_foreach (units, index, unit)
        argv[index + 1] = member_text(unit, "uuid");
    lines = run(argv, &options, &trouble);
    if (trouble && was_called_off(exam->curfew))
        return false;
    json_array_foreach (units, index, unit) {
        GPtrArray *findings = gpu_verdict(unit, units, lines, trouble, &exam->dma_buf);

        failed |= findings_worst(findings) == STATUS_FAIL;
        g_hash_table_insert(exam->proofs, g_strdup(member_text(unit, "uuid")), findings);
    }
    return failed;
}

static void prove_together(struct exam *exam, const json_t *units)
{
    const json_t *unit = NULL;
    size_t index = 0;

    if (json_array_size(units) == 0 || is_past_curfew(exam->curfew) || !prove_once(exam, units))
        return;
    json_array_foreach (units, index, unit)
        g_hash_table_remove(exam->proofs, member_text(unit, "uuid"));
    if (!is_past_curfew(exam->curfew))
        prove_once(exam, units);
}

static void prove_stack(struct exam *exam, const struct stack *stack, const char *uuid,
                        GPtrArray *findings)
{
    struct helper_options options = options_until_curfew(exam);
    g_autoptr(Installation) installation = NULL;
    g_autoptr(Transcript) transcript = NULL;

    options.env = NULL;
    installation = installation_resolve(stack, exam->site->config, &options, NULL, NULL);
    if (!installation)
        return;
    installation->env = g_environ_setenv(installation->env, "CUDA_VISIBLE_DEVICES", uuid, TRUE);
    transcript = trial_run_on_device(installation, &options);
    if (transcript->outcome != OUTCOME_OPEN || !is_past_curfew(exam->curfew))
        gpu_verdict_on_stack(findings, stack->name, transcript);
}

/* One GPU that works stands for all in showing what the stacks do with its memory. */
static void prove_stacks(struct exam *exam, const json_t *units)
{
    g_autoptr(GPtrArray) stacks = discover_stacks(exam->site->config);
    const char *uuid = member_text(json_array_get(units, 0), "uuid");
    const GPtrArray *proof = g_hash_table_lookup(exam->proofs, uuid);
    g_autoptr(GPtrArray) findings = findings_new();

    if (!proof || findings_worst(proof) != STATUS_PASS)
        return;
    for (guint i = 0; i < stacks->len && !is_past_curfew(exam->curfew); i++) {
        if (((struct stack *)stacks->pdata[i])->gate)
            prove_stack(exam, stacks->pdata[i], uuid, findings);
    }
    if (!is_past_curfew(exam->curfew))
        g_hash_table_insert(exam->proofs, g_strdup(EXAM_STACKS), g_steal_pointer(&findings));
}

/* A process can use only one MIG instance, but whole GPUs must share one to reach each other. */
void exam_prove(struct exam *exam, const GPtrArray *uuids)
{
    g_autoptr(json_t) units = list_units(exam->gpus);
    g_autoptr(json_t) whole = json_array();
    g_autoptr(json_t) first = NULL;
    json_t *unit = NULL;
    size_t index = 0;

    json_array_foreach (units, index, unit) {
        g_autoptr(json_t) alone = json_pack("[O]", unit);

        if (hostlist_find(uuids, member_text(unit, "uuid")) < 0)
            continue;
        if (member_is_true(unit, "busy")) {
            g_hash_table_insert(exam->proofs, g_strdup(member_text(unit, "uuid")), findings_new());
            continue;
        }
        first = first ? first : json_incref(alone);
        if (member_is_true(unit, "sliced"))
            prove_together(exam, alone);
        else if (json_array_size(whole) < GPU_MAX)
            json_array_append(whole, unit);
    }
    prove_together(exam, whole);
    if (hostlist_find(uuids, EXAM_STACKS) >= 0)
        prove_stacks(exam, first);
}
