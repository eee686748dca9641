/* render.h - print a node's report for people or for scripts */
#ifndef CLI_RENDER_H
#define CLI_RENDER_H

#include <stdbool.h>

#include "common/finding.h"

struct style {
    gboolean json;
    gboolean verbose;
    void (*print)(const json_t *report, bool verbose); /* instead of the table; optional */
};

/* Prints `report`, as findings_to_json makes it, and returns the exit status for its verdict. */
int render_report(const json_t *report, const struct style *style);

/* Whether `fd` is a terminal that understands escape sequences. */
bool render_is_terminal(int fd);

#endif
