/* paths.c - the frame of a helper that moves data over each path of one library */
#include "checks/fabric/helper/paths.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "checks/helper/payload.h"
#include "checks/helper/report.h"
#include "checks/helper/trace.h"

#define LARGE (1 << 20)

static void speak_as(int index)
{
    char number[16];

    snprintf(number, sizeof number, "%d", index);
    setenv("MPIVET_RANK", number, 1);
}

static _Noreturn void try_path(const char *path)
{
    static const size_t sizes[] = {8, LARGE};
    static uint32_t from[LARGE / sizeof(uint32_t)];
    static uint32_t to[LARGE / sizeof(uint32_t)];
    struct link *link = link_open(path);

    for (uint32_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        payload_fill(from, sizes[i], i + 1);
        payload_poison(to, sizes[i], i + 1);
        link_move(link, from, to, sizes[i]);
        payload_verify(to, sizes[i], i + 1, "a message");
    }
    trace_libraries();
    report_and_exit("works", "-");
}

int main(int argc, char **argv)
{
    int count = argc + 1;
    pid_t *children = calloc((size_t)count, sizeof *children);

    if (!children || dup2(STDOUT_FILENO, REPORT_FD) < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        err(EXIT_FAILURE, "cannot start");
    for (int i = 0; i < count; i++) {
        const char *path = i == 0 ? "shm" : i == 1 ? "tcp" : argv[i - 1];

        speak_as(i);
        report("try", "%s", path);
        children[i] = fork();
        if (children[i] == 0)
            try_path(path);
        if (children[i] < 0)
            report("absent", "-");
    }
    /* The children are left unreaped, so that the supervisor learns whose segments to remove. */
    for (int i = 0; i < count; i++) {
        siginfo_t end = {0};

        speak_as(i);
        if (children[i] > 0 && waitid(P_PID, (id_t)children[i], &end, WEXITED | WNOWAIT) == 0)
            report("fail", "the test ended with %s %d",
                   end.si_code == CLD_EXITED ? "status" : "signal", end.si_status);
    }
    free(children);
    return EXIT_SUCCESS;
}
