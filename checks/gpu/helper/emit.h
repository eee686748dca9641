/* emit.h - one line of JSON from a GPU helper (see ../protocol.h) */
#ifndef CHECKS_GPU_HELPER_EMIT_H
#define CHECKS_GPU_HELPER_EMIT_H

#include <jansson.h>

#include "common/supervise/protocol.h"
#include <unistd.h>

/* Takes over `line`. It is unbuffered, because the next call into the driver may be the last. */
static inline void emit(json_t *line)
{
    if (json_dumpfd(line, REPORT_FD, JSON_COMPACT) < 0 || write(REPORT_FD, "\n", 1) < 0)
        _exit(1);
    json_decref(line);
}

#endif
