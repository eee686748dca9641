/* survey_parse.c - turn what the fabric helpers report into findings; no I/O */
#include "checks/fabric/survey_parse.h"

#include <string.h>

#define MAX_PATHS 128

static const struct finding_kind paths_work = {"fabric.paths", STATUS_PASS};
static const struct finding_kind path_broken = {
    "fabric.path-broken", STATUS_WARN, OWNER_UNKNOWN,
    "compare `ucx_info -d` and `fi_info` with another node's; stacks that use this path will fail"};
static const struct finding_kind untested = {"fabric.untested", STATUS_SKIP};
static const struct finding_kind adapter = {"fabric.adapter", STATUS_PASS};
static const struct finding_kind narrowed = {
    "fabric.pcie-narrow", STATUS_WARN, OWNER_NODE,
    "reseat the adapter, unless its slot is that narrow by design", TRAIT_BETWEEN_NODES};

struct path {
    const char *name;
    const char *verb; /* the first word on how it ended, or NULL */
    const char *text;
};

/* Cuts `line` up in place. */
static void take_line(struct path *paths, char *line, GHashTable *files)
{
    const char *number = strsep(&line, " ");
    const char *verb = strsep(&line, " ");
    guint64 index = 0;

    if (!line || !g_ascii_string_to_unsigned(number, 10, 0, MAX_PATHS - 1, &index, NULL))
        return;
    if (strcmp(verb, "file") == 0)
        g_hash_table_add(files, g_strdup(line));
    else if (strcmp(verb, "try") == 0)
        paths[index] = (struct path){line};
    else if (!paths[index].verb)
        paths[index] = (struct path){paths[index].name, verb, line};
}

static void add_untested(GPtrArray *findings, const char *library, const char *err)
{
    struct finding *finding =
        findings_add(findings, &untested, "%s had nothing to report", library);

    finding_observed(finding, "%s", *err ? err : "no result");
    finding_expected(finding, "a result from mpivet's helper");
}

void survey_parse_paths(GPtrArray *findings, const char *library, const char *out, const char *err,
                        GHashTable *files)
{
    g_auto(GStrv) lines = g_strsplit(out, "\n", -1);
    g_autoptr(GString) working = g_string_new(NULL);
    struct path paths[MAX_PATHS] = {{0}};
    guint before = findings->len;
    struct finding *finding = NULL;

    for (size_t i = 0; lines[i]; i++)
        take_line(paths, lines[i], files);
    for (const struct path *path = paths; path < paths + MAX_PATHS; path++) {
        if (!path->name || g_strcmp0(path->verb, "absent") == 0)
            continue;
        if (g_strcmp0(path->verb, "works") == 0) {
            g_string_append_printf(working, "%s%s", working->len ? ", " : "", path->name);
            continue;
        }
        finding = findings_add(findings, &path_broken, "%s cannot move data over %s", library,
                               path->name);
        finding_observed(finding, "%s", path->verb ? path->text : "no progress");
        finding_expected(finding, "messages of 8 B and 1 MiB arrive intact");
    }
    if (working->len) {
        finding =
            findings_add(findings, &paths_work, "%s moves data over %s", library, working->str);
        finding_observed(finding, "every byte matched");
        finding_expected(finding, "messages of 8 B and 1 MiB arrive intact");
    }
    if (findings->len == before)
        add_untested(findings, library, err);
}

void survey_parse_adapters(GPtrArray *findings, const char *library, const char *out,
                           const char *err, GHashTable *files)
{
    g_auto(GStrv) lines = g_strsplit(out, "\n", -1);
    guint before = findings->len;

    for (size_t i = 0; lines[i]; i++) {
        g_auto(GStrv) words = g_strsplit(lines[i], " ", 6);
        struct finding *finding = NULL;

        if (g_strv_length(words) != 6 || strcmp(words[1], "adapter") != 0)
            continue;
        if (g_ascii_strtoll(words[3], NULL, 10) < g_ascii_strtoll(words[4], NULL, 10))
            finding = findings_add(findings, &narrowed, "%s has a PCIe link of x%s, not x%s",
                                   words[2], words[3], words[4]);
        else
            finding = findings_add(findings, &adapter, "%s is near %s", words[2], words[5]);
        finding_observed(finding, "PCIe x%s, near %s", words[3], words[5]);
        finding_expected(finding, "PCIe x%s", words[4]);
    }
    if (findings->len == before)
        add_untested(findings, library, *err ? err : "no RDMA adapter on the PCI bus");
}
