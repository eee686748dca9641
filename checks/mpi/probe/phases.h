/* phases.h - everything that a rank does with MPI, from MPI_Init to MPI_Finalize */
#ifndef CHECKS_MPI_PROBE_PHASES_H
#define CHECKS_MPI_PROBE_PHASES_H

/* Each returns only if every phase passed. */
void phases_openmpi(void);
void phases_mpich(void);

#endif
