/* check.c - mpivet check: fresh checks and proofs, with no daemon and no scheduler */
#include <err.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "checks/checker.h"
#include "cli/command.h"
#include "cli/render.h"
#include "common/quantity.h"

/* The stacks being proved, shown on one line of the terminal that is wiped at the end. */
struct progress {
    GMutex lock;
    GPtrArray *running;
};

static void show_progress(void *data, const char *stack, bool finished)
{
    struct progress *progress = data;

    g_mutex_lock(&progress->lock);
    if (finished)
        g_ptr_array_remove(progress->running, (char *)stack);
    else
        g_ptr_array_add(progress->running, (char *)stack);
    fputs("\r\033[K", stderr);
    for (guint i = 0; i < MIN(progress->running->len, 3); i++)
        fprintf(stderr, "%s%.20s", i ? ", " : "proving ", (char *)progress->running->pdata[i]);
    if (progress->running->len)
        fputs(" ...", stderr);
    g_mutex_unlock(&progress->lock);
}

static char **parse_only(const char *list)
{
    g_autofree const char **known = checker_names();
    g_autofree char *lower = g_ascii_strdown(list, -1);
    char **only = g_strsplit(*lower ? lower : " ", ",", -1);

    for (size_t i = 0; only[i]; i++) {
        if (!g_strv_contains(known, g_strstrip(only[i])))
            command_reject("check", only[i], known);
    }
    return only;
}

static int run(int argc, char **argv)
{
    /* The checker's threads may outlive this function. */
    struct site *site = g_new0(struct site, 1);
    struct style style = {0};
    g_autofree char *config_path = NULL;
    g_autofree char *only_list = NULL;
    const GOptionEntry entries[] = {
        COMMAND_JSON_OPTION(&style.json),
        COMMAND_VERBOSE_OPTION(&style.verbose),
        {"config", 'c', 0, G_OPTION_ARG_FILENAME, &config_path, "Read FILE, not " CONFIG_PATH,
         "FILE"},
        {"only", 0, 0, G_OPTION_ARG_FILENAME, &only_list, "Run just these checks", "CHECK,.."},
        SITE_OPTIONS(site),
        {NULL},
    };
    g_autofree char *host = config_host_name();
    g_auto(GStrv) only = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) findings = NULL;
    g_autoptr(json_t) report = NULL;

    *site = SITE_DEFAULTS;
    umask(022);
    command_parse(&check_command, entries, argc, argv);
    only = only_list ? parse_only(only_list) : NULL;
    site->config = config_load(config_path, false, &error);
    if (!site->config)
        errx(EX_CONFIG, "%s", error->message);
    if (render_is_terminal(STDERR_FILENO)) {
        struct progress *progress = g_new0(struct progress, 1);

        g_mutex_init(&progress->lock);
        progress->running = g_ptr_array_new();
        site->progress = show_progress;
        site->data = progress;
    }
    findings = checker_run(checker_create(site, (const char *const *)only), OCCASION_COMMAND, false,
                           g_get_monotonic_time() + 24 * HOUR);
    report = findings_to_json(findings, host);
    return render_report(report, &style);
}

const struct command check_command = {
    "check", NULL, "Test this node now, with fresh MPI proofs; never drains", run};
