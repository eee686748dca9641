/* config.c - mpivet config: check the set-up, show the settings, or draft a file */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>

#include "checks/mpi/discover.h"
#include "cli/command.h"
#include "cli/config/audit.h"
#include "cli/config/draft.h"
#include "cli/config/print.h"
#include "cli/render.h"
#include "common/hostlist.h"

static int check(const struct site *site, const char *self, const struct style *style)
{
    g_autoptr(GPtrArray) findings = NULL;
    g_autoptr(json_t) report = NULL;

    if (site->config->exposure)
        errx(EX_CONFIG, "%s", site->config->exposure);
    findings = audit_run(site);
    report = findings_to_json(findings, self);
    return render_report(report, style);
}

static void show(const struct site *site, const char *self, const struct style *style)
{
    g_autoptr(GPtrArray) stacks = discover_stacks(site->config);
    struct config effective = *site->config;
    g_autoptr(json_t) settings = NULL;
    g_autoptr(json_t) last = json_array();

    effective.stacks = stacks;
    settings = config_to_json(&effective);
    for (size_t i = 0; i < DEFAULT_RULES; i++)
        json_array_append_new(last, schema_write(rule_record.keys, &default_rules[i]));
    if (style->json) {
        json_object_set(settings, "default_rules", last);
        json_dumpf(settings, stdout, JSON_INDENT(2));
        putchar('\n');
        return;
    }
    printf("# The settings in effect on %s%s.\n", self,
           site->config->stacks ? "" : ", with the stacks found here");
    print_settings(settings);
    puts("# These rules come last:");
    print_entries(last, "#");
}

static int run(int argc, char **argv)
{
    static const char *const verbs[] = {"check", "show", "init", NULL};
    /* The checker's threads may outlive this function. */
    struct site *site = g_new0(struct site, 1);
    struct style style = {0};
    g_autofree char *path = NULL;
    g_autofree char *node = NULL;
    const GOptionEntry entries[] = {
        COMMAND_JSON_OPTION(&style.json),
        COMMAND_VERBOSE_OPTION(&style.verbose),
        COMMAND_CONFIG_OPTION(&path),
        {"node", 0, 0, G_OPTION_ARG_FILENAME, &node, "Apply the groups of this node instead",
         "NAME"},
        SITE_OPTIONS(site),
        {NULL},
    };
    g_autofree char *self = NULL;
    const char *verb = NULL;

    *site = SITE_DEFAULTS;
    verb = command_parse(&config_command, entries, argc, argv);
    if (!g_strv_contains(verbs, verb))
        command_reject("config command", verb, verbs);
    if (node && !hostlist_is_name(node))
        errx(EX_USAGE, "--node must be the name of one node");
    /* `mpivet config init >mpivet.yaml` has emptied that file by now, so none is read. */
    command_open(site, strcmp(verb, "init") == 0 ? "/dev/null" : path, node);
    self = roster_self(site->roster);
    if (strcmp(verb, "check") == 0)
        return check(site, self, &style);
    if (strcmp(verb, "show") == 0)
        show(site, self, &style);
    else
        draft_print(site, self);
    if (fflush(stdout) != 0 || ferror(stdout))
        err(EX_IOERR, "cannot print the settings");
    return 0;
}

const struct command config_command = {
    "config", "check|show|init",
    "Check the config and the scheduler's set-up, show the settings, or draft a file", run};
