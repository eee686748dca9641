/* trace.h - learn which files a stack uses, with no knowledge of any stack */
#ifndef CHECKS_MPI_PROBE_TRACE_H
#define CHECKS_MPI_PROBE_TRACE_H

/* Reports every shared library now loaded. */
void trace_libraries(void);

#endif
