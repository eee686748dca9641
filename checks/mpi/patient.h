/* patient.h - a stack under examination, with all that it takes to examine it again */
#ifndef CHECKS_MPI_PATIENT_H
#define CHECKS_MPI_PATIENT_H

#include "checks/mpi/verdict.h"

struct patient {
    struct installation *installation;
    struct helper_options options;
    struct standard standard;
    bool wanted[TRIAL_COUNT];
    struct evidence *evidence;
};

/* Given the installation, options and standard, runs the trials that can be run on a node with that
 * fingerprint, and adds their findings. */
void patient_examine(struct patient *patient, const char *fingerprint, GPtrArray *findings);

/* Whether, with the environment `env`, the `wanted` trials are free of `complaint` and leave
 * nothing failing or unknown. */
bool patient_passes(const struct patient *patient, const struct finding_kind *complaint, char **env,
                    const bool wanted[TRIAL_COUNT], const struct helper_options *options);

void patient_destroy(struct patient *patient);

typedef struct patient Patient;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patient, patient_destroy)

#endif
