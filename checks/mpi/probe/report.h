/* report.h - a rank's side of ../protocol.h */
#ifndef CHECKS_MPI_PROBE_REPORT_H
#define CHECKS_MPI_PROBE_REPORT_H

#include "checks/mpi/protocol.h"

/* The rank that the launcher gave this process, whatever MPI thinks. */
int report_rank(void);

/* Writes one line at once, unbuffered, so that a crash straight afterwards cannot lose it. */
void report(const char *verb, const char *format, ...) __attribute__((format(printf, 2, 3)));

void report_phase(enum phase phase);

/* Reports, then exits without running the library's handlers. */
_Noreturn void report_and_exit(const char *verb, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
