/* draft.h - a config that expects of every node what this one shows */
#ifndef CLI_CONFIG_DRAFT_H
#define CLI_CONFIG_DRAFT_H

#include "checks/check.h"

/* Proves the stacks that it finds, and prints the file. */
void draft_print(const struct site *site, const char *node);

#endif
