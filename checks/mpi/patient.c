/* patient.c - a stack under examination, with all that it takes to examine it again */
#include "checks/mpi/patient.h"

void patient_examine(struct patient *patient, const char *fingerprint, GPtrArray *findings)
{
    patient->wanted[TRIAL_ON_NODE] = true;
    patient->wanted[TRIAL_OFF_NODE] =
        patient->standard.transport != TRANSPORT_NONE
        && (patient->standard.rdma_port || fingerprint_has_network(fingerprint));
    patient->wanted[TRIAL_LAUNCHER] = patient->installation->launcher != NULL;
    patient->evidence =
        evidence_gather(patient->installation, patient->wanted, true, &patient->options);
    verdict_add(findings, patient->evidence, &patient->standard);
}

bool patient_passes(const struct patient *patient, const struct finding_kind *complaint, char **env,
                    const bool wanted[TRIAL_COUNT], const struct helper_options *options)
{
    struct installation changed = {patient->installation->library, patient->installation->launcher,
                                   env};
    g_autoptr(Evidence) evidence = evidence_gather(&changed, wanted, false, options);
    g_autoptr(GPtrArray) findings = findings_new();

    verdict_add(findings, evidence, &patient->standard);
    return findings_worst(findings) <= STATUS_WARN && !findings_find(findings, complaint->id, NULL);
}

void patient_destroy(struct patient *patient)
{
    if (!patient)
        return;
    installation_destroy(patient->installation);
    evidence_destroy(patient->evidence);
    g_free(patient);
}
