/* prove.c - one MPI stack as a subject of proofs */
#include "checks/mpi/prove.h"

#include <string.h>

#include "checks/fabric/ports.h"
#include "checks/mpi/cure.h"
#include "checks/mpi/expectation.h"
#include "common/text.h"

static const struct finding_kind pending = {"mpi.pending", STATUS_UNKNOWN, OWNER_UNKNOWN,
                                            "ask again in a few seconds",
                                            TRAIT_NO_VERDICT | TRAIT_PENDING};
static const struct finding_kind stuck = {
    "mpi.stuck", STATUS_UNKNOWN, OWNER_UNKNOWN,
    "look for a hung file system or device driver; `ps -eo stat,cmd` shows waiters in state D"};

static void label(GPtrArray *findings, const struct stack *stack, const char *library)
{
    g_autofree char *path = library ? text_line(library, 1024) : NULL;

    for (guint i = 0; i < findings->len; i++) {
        struct finding *finding = findings->pdata[i];

        finding_set_stack(finding, stack->name);
        finding->traits |= stack->gate ? TRAIT_NEEDS_IDLE : TRAIT_ADVISORY;
        if (path)
            json_object_set_new(finding->details, "library", json_string(path));
    }
}

static void examine(const struct subject *subject, struct proof *proof, struct patient *patient)
{
    const struct site *site = subject->site;
    const struct transcript *off_node = NULL;

    patient->standard =
        (struct standard){expectation_of(site, subject->stack), ports_any_active(site)};
    patient_examine(patient, proof->fingerprint, proof->findings);
    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++) {
        if (patient->evidence->last[trial])
            proof_watch(proof, patient->evidence->last[trial]->files);
    }
    off_node = patient->evidence->last[TRIAL_OFF_NODE];
    if (off_node && off_node->outcome == OUTCOME_PASSED && transcript_used(off_node, "rdma"))
        expectation_raise(site, subject->stack);
}

static void prove(const struct subject *subject, struct proof *proof, bool background)
{
    struct patient *patient = g_new0(struct patient, 1);
    const struct installation *found = NULL;
    g_autoptr(GError) error = NULL;

    patient->options = proof_helper_options(proof, subject->site, background);
    found = patient->installation = installation_resolve(subject->stack, subject->site->config,
                                                         &patient->options, proof->files, &error);
    if (found)
        examine(subject, proof, patient);
    else
        verdict_add_unresolved(proof->findings, error);
    label(proof->findings, subject->stack, found ? found->library : NULL);
    if (found && cure_is_conceivable(proof->findings)) {
        proof->open_case = patient;
        proof->close_case = (GDestroyNotify)patient_destroy;
        for (guint i = 0; i < proof->findings->len; i++)
            ((struct finding *)proof->findings->pdata[i])->traits |= TRAIT_FOLLOWED_UP;
    } else {
        patient_destroy(patient);
    }
}

static void follow_up(const struct proof *proof, GPtrArray *findings, bool background)
{
    for (guint i = 0; i < findings->len; i++) {
        struct finding *finding = findings->pdata[i];

        finding->traits &= ~TRAIT_FOLLOWED_UP;
        json_object_del(finding->details, "workaround");
        json_object_del(finding->details, "one_node_only");
    }
    cure_search(proof->open_case, findings, background);
}

struct subject *prove_subject(const struct site *site, const struct stack *stack)
{
    struct subject *subject = g_new(struct subject, 1);

    *subject = (struct subject){site, stack->name, stack, &pending, &stuck, prove, follow_up};
    return subject;
}
