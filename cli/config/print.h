/* print.h - write settings as YAML that reads back the same */
#ifndef CLI_CONFIG_PRINT_H
#define CLI_CONFIG_PRINT_H

#include "common/json.h"

void print_settings(const json_t *settings);

/* A list of mappings, one to a line, with `prefix` before each. */
void print_entries(const json_t *list, const char *prefix);

#endif
