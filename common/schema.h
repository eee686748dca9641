/* schema.h - fill a struct from a YAML mapping, as a table of keys directs */
#ifndef COMMON_SCHEMA_H
#define COMMON_SCHEMA_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <yaml.h>

#define SCHEMA_ERROR g_quark_from_static_string("mpivet-schema")

struct source;
struct key;

/* Stores the value in `node` at `field`, or fails through schema_fail. */
typedef bool schema_reader(struct source *source, const yaml_node_t *node, const struct key *key,
                           void *field);

/* A table of keys ends with a NULL name. Keys match in any letter case, and with - for _. */
struct key {
    const char *name;
    schema_reader *read;
    size_t offset;
    const char *on, *off;       /* for schema_switch */
    int64_t min, max;           /* for schema_duration and schema_number */
    const char *const *choices; /* for schema_choice */
    const char *pattern,
        *shape; /* for schema_text and schema_list: a regex, and the same in words */
};

schema_reader schema_switch;      /* bool */
schema_reader schema_choice;      /* an enum: the index of the word */
schema_reader schema_duration;    /* int64_t */
schema_reader schema_number;      /* int64_t */
schema_reader schema_size;        /* uint64_t */
schema_reader schema_text;        /* char * */
schema_reader schema_list;        /* char **; a single value is a list of one */
schema_reader schema_environment; /* char **: NAME=value */

/* Reads the one document in `file` into `target`. An empty file or value changes nothing. */
bool schema_load(FILE *file, const char *path, const struct key *keys, void *target,
                 GError **error);

/* For readers of nested values. */
bool schema_read(struct source *source, const yaml_node_t *node, const struct key *keys,
                 void *target);
const yaml_node_t *schema_node(struct source *source, int index);

/* Sets the error, with the file and `node`'s line, and returns false. */
bool schema_fail(struct source *source, const yaml_node_t *node, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#endif
