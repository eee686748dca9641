/* report.c - a rank's side of ../protocol.h */
#include "checks/mpi/probe/report.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int report_rank(void)
{
    const char *rank = getenv("MPIVET_RANK");

    return rank ? (int)strtol(rank, NULL, 10) : 0;
}

__attribute__((format(printf, 2, 0))) static void write_line(const char *verb, const char *format,
                                                             va_list args)
{
    char line[PIPE_BUF];
    int saved = errno;
    size_t length = (size_t)snprintf(line, sizeof line, "%d %s ", report_rank(), verb);

    vsnprintf(line + length, sizeof line - length, format, args);
    for (; line[length]; length++) {
        if (line[length] == '\n')
            line[length] = ' ';
    }
    line[length++] = '\n';
    if (write(REPORT_FD, line, length) < 0)
        _exit(EXIT_FAILURE);
    errno = saved;
}

void report(const char *verb, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(verb, format, args);
    va_end(args);
}

void report_phase(enum phase phase)
{
    report("begin", "%s", phase_name(phase));
}

void report_and_exit(const char *verb, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(verb, format, args);
    va_end(args);
    _exit(EXIT_FAILURE);
}
