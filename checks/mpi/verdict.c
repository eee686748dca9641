/* verdict.c - turn the transcripts of a proof into a finding; no I/O
 *
 * One node cannot tell whether a failing stack is broken here or everywhere, so the owner of a
 * failure is `unknown`.
 */
#include "checks/mpi/verdict.h"

#include <string.h>

#include "common/quantity.h"
#include "common/text.h"

#define READ_OUTPUT "read the library's own output (-v), and compare with another node"

static const struct finding_kind proved = {"mpi.proved", STATUS_PASS};
static const struct finding_kind wrong_data = {
    "mpi.wrong-data", STATUS_FAIL, OWNER_UNKNOWN,
    "stop using this stack here; if other nodes pass, test this node's memory"};
static const struct finding_kind timeout = {
    "mpi.timeout", STATUS_UNKNOWN, OWNER_UNKNOWN,
    "run `mpivet check` when the node is idle; raise proof_timeout if the stack is merely slow"};
static const struct finding_kind untested = {
    "mpi.untested", STATUS_UNKNOWN, OWNER_UNKNOWN,
    "remove the obstacle named here, then run `mpivet check`"};
static const struct finding_kind intermittent = {
    "mpi.intermittent", STATUS_WARN, OWNER_UNKNOWN,
    "run `mpivet check` a few times to see how often it fails"};
static const struct finding_kind finalize = {
    "mpi.finalize", STATUS_WARN, OWNER_STACK,
    "jobs get right results but may not exit; try a newer release of this stack"};

static const struct {
    struct finding_kind kind;
    const char *symptom;
    const char *expected;
} phases[PHASE_FINALIZE] = {
    [PHASE_START] = {{NULL}, NULL, "the probe starts"},
    [PHASE_LOAD] = {{"mpi.load", STATUS_FAIL, OWNER_UNKNOWN,
                     "reinstall the library and what it depends on, or correct its entry under "
                     "stacks in mpivet.yaml"},
                    "the MPI library does not load",
                    "an MPI library that loads"},
    [PHASE_INIT] = {{"mpi.init", STATUS_FAIL, OWNER_UNKNOWN, READ_OUTPUT},
                    "MPI_Init fails",
                    "MPI_Init returns on every rank"},
    [PHASE_WORLD] = {{"mpi.world-size", STATUS_FAIL, OWNER_UNKNOWN,
                      "build the library with PMIx or PMI-1, and do not switch them off in its "
                      "environment"},
                     "the ranks do not find each other",
                     "one world of all the ranks started"},
    [PHASE_TRANSFER] = {{"mpi.transfer", STATUS_FAIL, OWNER_UNKNOWN, READ_OUTPUT},
                        "MPI_Send and MPI_Recv fail",
                        "messages of 8 B to 1 MiB arrive intact"},
    [PHASE_WAITALL] = {{"mpi.waitall", STATUS_FAIL, OWNER_UNKNOWN, READ_OUTPUT},
                       "non-blocking transfers fail",
                       "MPI_Waitall completes sends and receives, intact and in either order"},
    [PHASE_COLLECTIVE] = {{"mpi.collective", STATUS_FAIL, OWNER_UNKNOWN, READ_OUTPUT},
                          "collective operations fail",
                          "broadcast, scatter, allreduce and all-to-all give exact results"},
    [PHASE_SHARED_WINDOW] = {{"mpi.shared-window", STATUS_FAIL, OWNER_UNKNOWN, READ_OUTPUT},
                             "shared-memory windows fail",
                             "each rank reads every page that another wrote"},
    [PHASE_ONE_SIDED] = {{"mpi.one-sided", STATUS_FAIL, OWNER_UNKNOWN, READ_OUTPUT},
                         "one-sided transfers fail",
                         "MPI_Put and MPI_Get move 1 MiB intact"},
};

/* "MPICH Version: 4.0.2 MPICH Release date..." gives "MPICH 4.0.2". */
static char *short_version(const char *version)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^(.{1,40}?)\\s*(?:[Vv]ersion\\s*:?\\s*|\\bv)?(\\d+\\.\\d[\\w.]*)", 0, 0, NULL);
    g_autofree char *line = text_line(version ? version : "MPI", 80);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(regex, line, 0, &match))
        return g_steal_pointer(&line);
    return g_match_info_expand_references(match, "\\1 \\2", NULL);
}

/* The first lines that say something; libraries frame their messages with rows of dashes. */
static json_t *output_lines(const char *output)
{
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", -1);
    json_t *list = json_array();

    for (size_t i = 0; lines[i] && json_array_size(list) < 20; i++) {
        g_autofree char *line = text_line(lines[i], 200);

        if (line[strspn(line, "-=* ")])
            json_array_append_new(list, json_string(line));
    }
    return list;
}

static json_t *phase_results(const struct transcript *run, enum status stopped)
{
    json_t *results = json_object();

    for (enum phase phase = PHASE_LOAD; phase < PHASE_DONE; phase++) {
        enum status status = phase < run->phase    ? STATUS_PASS
                             : phase == run->phase ? stopped
                                                   : STATUS_SKIP;

        json_object_set_new(results, phase_name(phase), json_string(status_name(status)));
    }
    return results;
}

static struct finding *add_trouble(GPtrArray *findings, const struct transcript *run)
{
    const char *phase = phase_name(run->phase);
    g_autofree char *waited = quantity_duration(run->duration);
    struct finding *finding = NULL;

    if (run->outcome == OUTCOME_OPEN)
        finding = findings_add(findings, &timeout, "MPI made no progress in the %s phase", phase);
    else if (run->outcome == OUTCOME_CORRUPT)
        finding =
            findings_add(findings, &wrong_data, "MPI delivers wrong data in the %s phase", phase);
    else if (run->outcome == OUTCOME_CANNOT || run->phase == PHASE_START)
        finding = findings_add(findings, &untested, "mpivet could not test this stack");
    else
        finding =
            findings_add(findings, &phases[run->phase].kind, "%s", phases[run->phase].symptom);
    if (run->outcome == OUTCOME_OPEN)
        finding_observed(finding, "no result from every rank after %s", waited);
    else
        finding_observed(finding, "%s", run->problem);
    finding_expected(finding, "%s", phases[run->phase].expected);
    return finding;
}

static bool failed(const struct transcript *run)
{
    return run && (run->outcome == OUTCOME_FAILED || run->outcome == OUTCOME_CORRUPT);
}

static struct finding *add_pass(GPtrArray *findings, const struct transcript *last,
                                const struct transcript *earlier, const char *version)
{
    struct finding *finding = NULL;

    if (failed(earlier)) {
        finding = findings_add(findings, &intermittent, "%s failed in the %s phase, then passed",
                               version, phase_name(earlier->phase));
        finding_observed(finding, "%s", earlier->problem);
        finding_expected(finding, "a pass every time");
    } else if (last->phase != PHASE_DONE) {
        finding = findings_add(findings, &finalize, "%s works but does not end cleanly", version);
        finding_observed(finding, "%s", last->problem ? last->problem : "MPI_Finalize hung");
        finding_expected(finding, "MPI_Finalize returns on every rank");
    } else {
        finding = findings_add(findings, &proved, "%s works", version);
        finding_observed(finding, "%d ranks, started over %s, passed every phase", PROOF_RANKS,
                         last->wire_up);
        finding_expected(finding, "every rank verifies every byte of every phase");
    }
    return finding;
}

struct finding *verdict_add(GPtrArray *findings, const struct transcript *last,
                            const struct transcript *earlier)
{
    g_autofree char *version = short_version(last->version);
    bool passed = last->outcome == OUTCOME_PASSED;
    struct finding *finding =
        passed ? add_pass(findings, last, earlier, version) : add_trouble(findings, last);
    json_t *details = finding->details;

    if (last->version)
        json_object_set_new(details, "version", json_string(version));
    json_object_set_new(details, "phases", phase_results(last, finding->kind->status));
    json_object_set_new(details, "proof_ms", json_integer(last->duration / MILLISECOND));
    if (finding->kind != &proved)
        json_object_set_new(details, "output",
                            output_lines((passed && failed(earlier) ? earlier : last)->output));
    return finding;
}
