/* render.c - print a node's report for people or for scripts */
#include "cli/render.h"

#include <err.h>
#include <errno.h>
#include <libsmartcols.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/links.h"
#include "common/quantity.h"
#include "common/text.h"

static const struct {
    const char *colour;
    int exit_status; /* as for a Nagios plugin */
} looks[] = {
    [STATUS_SKIP] = {"\033[2m", 3},     [STATUS_PASS] = {"\033[32m", 0},
    [STATUS_WARN] = {"\033[33m", 1},    [STATUS_FAIL] = {"\033[1;31m", 2},
    [STATUS_UNKNOWN] = {"\033[35m", 3},
};

bool render_is_terminal(int fd)
{
    return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static bool wants_colour(void)
{
    const char *refusal = g_getenv("NO_COLOR");

    return render_is_terminal(STDOUT_FILENO) && !(refusal && *refusal);
}

/* The report may have come over a socket, so it is cleaned again on its way to the terminal. */
static char *clean(const json_t *value)
{
    return text_line(json_is_string(value) ? json_string_value(value) : "-", 1024);
}

static enum status status_of(const json_t *object)
{
    return status_from_name(json_string_value(json_object_get(object, "status")));
}

static char *age_of(const json_t *object, const char *key)
{
    const json_t *time = json_object_get(object, key);
    int64_t seconds = CLAMP(json_integer_value(time), 0, g_get_real_time() / SECOND);
    int64_t age = g_get_real_time() / SECOND - seconds;
    g_autofree char *text = quantity_duration(age * SECOND);

    if (!time)
        return g_strdup("now");
    return age ? g_strconcat(text, " ago", NULL) : g_strdup("now");
}

static void print_heading(const json_t *report)
{
    enum status status = status_of(report);
    g_autofree char *node = clean(json_object_get(report, "node"));
    g_autofree char *action = clean(json_object_get(report, "action"));
    g_autofree char *job_action = clean(json_object_get(report, "job_action"));
    g_autofree char *mode = clean(json_object_get(report, "mode"));
    bool colour = wants_colour();

    printf("%s: %s%s%s", node, colour ? looks[status].colour : "", status_name(status),
           colour ? "\033[0m" : "");
    if (json_object_get(report, "mode"))
        printf(" (%s mode)", mode);
    if (json_is_string(json_object_get(report, "action")))
        printf("\n%s", action);
    if (json_is_string(json_object_get(report, "job_action")))
        printf("\n%s", job_action);
    fputs("\n\n", stdout);
}

static void print_table(const json_t *report)
{
    static const char *const columns[][2] = {
        {"STATUS", "status"}, {"CHECK", "check"}, {"STACK", "stack"},
        {"OWNER", "owner"},   {"TESTED", NULL},   {"SUMMARY", "summary"},
    };
    struct libscols_table *table = scols_new_table();
    const json_t *finding = NULL;
    size_t index = 0;

    scols_table_enable_colors(table, wants_colour());
    scols_table_set_column_separator(table, "  ");
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        scols_table_new_column(table, columns[i][0], 0, 0);
    json_array_foreach (json_object_get(report, "findings"), index, finding) {
        struct libscols_line *line = scols_table_new_line(table, NULL);
        bool proved = json_object_get(finding, "proved_at") != NULL;

        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            g_autofree char *text = columns[i][1] ? clean(json_object_get(finding, columns[i][1]))
                                    : proved      ? age_of(finding, "proved_at")
                                                  : age_of(report, "checked_at");

            scols_line_set_data(line, i, text);
        }
        scols_cell_set_color(scols_line_get_cell(line, 0), looks[status_of(finding)].colour);
    }
    scols_print_table(table);
    scols_unref_table(table);
}

static void print_field(const char *label, const json_t *value)
{
    g_autofree char *text = clean(value);

    if (json_is_string(value))
        printf("  %-10s  %s\n", label, text);
}

/* As lines that a shell would take. */
static void print_workaround(const json_t *finding)
{
    json_t *workaround = json_object_get(finding, "workaround");
    const char *label = "workaround";
    const char *name = NULL;
    const json_t *value = NULL;

    json_object_foreach (workaround, name, value) {
        g_autofree char *word = text_line(name, 200);
        g_autofree char *text = clean(value);
        g_autofree char *quoted = g_shell_quote(text);

        if (json_is_string(value))
            printf("  %-10s  export %s=%s\n", label, word, quoted);
        else
            printf("  %-10s  unset %s\n", label, word);
        label = "";
    }
    if (json_is_true(json_object_get(finding, "one_node_only")))
        printf("  %-10s  # one-node jobs are safe with this; never use it across nodes\n", "");
}

static void print_details(const json_t *finding, bool verbose)
{
    static const char *const fields[] = {"library", "observed", "expected", "cause", "remedy"};
    g_autofree char *id = clean(json_object_get(finding, "id"));
    g_autofree char *stack = clean(json_object_get(finding, "stack"));
    const json_t *line = NULL;
    size_t index = 0;

    printf(json_is_string(json_object_get(finding, "stack")) ? "\n%s (%s)\n" : "\n%s\n", id, stack);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        print_field(fields[i], json_object_get(finding, fields[i]));
    print_workaround(finding);
    json_array_foreach (json_object_get(finding, "output"), index, line) {
        if (verbose || index < 3)
            print_field(index ? "" : "output", line);
    }
}

static void print_text(const json_t *report, bool verbose)
{
    const json_t *finding = NULL;
    size_t index = 0;

    setlocale(LC_CTYPE, "");
    print_heading(report);
    print_table(report);
    links_print(report);
    json_array_foreach (json_object_get(report, "findings"), index, finding) {
        if (verbose || status_of(finding) > STATUS_PASS)
            print_details(finding, verbose);
    }
}

int render_report(const json_t *report, const struct style *style)
{
    if (style->json) {
        json_dumpf(report, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        (style->print ? style->print : print_text)(report, style->verbose);
    }
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        err(looks[STATUS_UNKNOWN].exit_status, "cannot print the report");
    return looks[status_of(report)].exit_status;
}
