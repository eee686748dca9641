/* spank.c - the gate as a SPANK plugin:  optional spank_mpivet.so [socket=PATH]
 *
 * Slurm drains the node and holds the job if a prolog fails, crashes or times out. So this only
 * asks the daemon, which does all the acting, and reports success whatever happens.
 */
#include <stdint.h>
#include <string.h>

#include "plugin/client.h"

/* Slurm looks up what this header declares, and must see nothing else. */
#pragma GCC visibility push(default)
#include <slurm/spank.h>
SPANK_PLUGIN(mpivet, 1)
#pragma GCC visibility pop

#define DIGITS(number) (char)('0' + (number) / 10), (char)('0' + (number) % 10)

__attribute__((used)) static const struct {
    char mark[sizeof CLIENT_RELEASE_MARK - 1];
    char release[6];
} built_for = {CLIENT_RELEASE_MARK,
               {DIGITS(SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER)), '.',
                DIGITS(SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER))}};

static int gate(const char *event, int argc, char **argv)
{
    const char *socket_path = CLIENT_SOCKET;
    char reply[256];

    for (int i = 0; i < argc; i++) {
        if (strncmp(argv[i], "socket=", 7) == 0)
            socket_path = argv[i] + 7;
        else
            slurm_error("mpivet: ignoring \"%s\" in plugstack.conf: only socket=PATH is known",
                        argv[i]);
    }
    if (client_gate(socket_path, event, reply, sizeof reply) < 0)
        slurm_error("mpivet: this node was not checked: %s", reply);
    return ESPANK_SUCCESS;
}

int slurm_spank_job_prolog(spank_t spank, int argc, char **argv)
{
    return gate("prolog", argc, argv);
}

int slurm_spank_job_epilog(spank_t spank, int argc, char **argv)
{
    return gate("epilog", argc, argv);
}
