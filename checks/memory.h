/* memory.h - what this node has shown that it can do, kept across restarts
 *
 * An expectation that the config does not give comes from here: a port that was never up is no
 * fault. Each fact is one small file, so that an admin can make mpivet forget it.
 */
#ifndef CHECKS_MEMORY_H
#define CHECKS_MEMORY_H

#include "checks/check.h"
#include "common/attribute.h"

/* The daemon keeps a fact with this prefix for each finding id that an admin has overruled. */
#define PARDON_FACT "pardoned-"

/* Where the fact is kept. */
char *memory_path(const struct site *site, const char *fact);

char *memory_history_path(const struct site *site);

bool memory_recall(const struct site *site, const char *fact, char value[ATTRIBUTE_SIZE]);

/* Writes only on a change. Does nothing for an account that may not write there. */
void memory_keep(const struct site *site, const char *fact, const char *value);

void memory_forget(const struct site *site, const char *fact);

/* The facts whose names start with `prefix`, less that prefix. */
GPtrArray *memory_list(const struct site *site, const char *prefix);

#endif
