/* main.c - probe: one rank of a proof, on whichever MPI library it is told to load */
#include <dlfcn.h>
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sysexits.h>
#include <unistd.h>

#include "checks/mpi/probe/abi.h"
#include "checks/mpi/probe/phases.h"
#include "checks/mpi/probe/report.h"
#include "checks/mpi/probe/trace.h"

void *abi_symbol(const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);

    if (!address)
        report_and_exit("fail", "the library has no %s", name);
    return address;
}

/* The launcher offers both, and MPICH 5 refuses to choose. Open MPI may load PMIx only later. */
static void choose_wire_up(bool open_mpi)
{
    static const char *const pmi1[] = {"PMI_FD", "PMI_RANK", "PMI_SIZE", NULL};
    static const char *const pmix[] = {"PMIX_NAMESPACE", "PMIX_RANK", NULL};
    bool has_pmix = open_mpi || dlsym(RTLD_DEFAULT, "PMIx_server_init");

    for (const char *const *name = has_pmix ? pmi1 : pmix; *name; name++)
        unsetenv(*name);
    report("wire-up", "%s", has_pmix ? "PMIx" : "PMI-1");
}

int main(int argc, char **argv)
{
    const char *scratch = getenv("HOME");
    bool open_mpi = false;

    if (argc != 2)
        errx(EX_USAGE, "usage: probe LIBRARY");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!scratch || chdir(scratch) < 0)
        report_and_exit("cannot", "there is no scratch folder");
    report_phase(PHASE_LOAD);
    if (!dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL))
        report_and_exit("fail", "%s", dlerror());
    trace_libraries();
    abi_symbol("MPI_Init");
    open_mpi = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") != NULL;
    choose_wire_up(open_mpi);
    if (open_mpi)
        phases_openmpi();
    else if (dlsym(RTLD_DEFAULT, "MPIR_Dup_fn"))
        phases_mpich();
    else
        report_and_exit("cannot", "the library has neither Open MPI's ABI nor MPICH's");
    report_phase(PHASE_DONE);
    _exit(EXIT_SUCCESS);
}
