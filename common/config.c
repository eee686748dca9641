/* config.c - the settings in mpivet.yaml */
#include "common/config.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/quantity.h"
#include "common/schema.h"

#define MAX_STACKS 256
#define PATH_PATTERN "/[^[:cntrl:]]{0,1023}"
#define ABSOLUTE_PATH                                                                              \
    .pattern = "^" PATH_PATTERN "$", .shape = "an absolute path of at most 1024 characters"

static void stack_destroy(void *data)
{
    struct stack *stack = data;

    g_free(stack->name);
    g_free(stack->library);
    g_free(stack->prefix);
    g_free(stack->setup);
    g_free(stack->launcher);
    g_strfreev(stack->env);
    g_free(stack);
}

GPtrArray *stacks_new(void)
{
    return g_ptr_array_new_with_free_func(stack_destroy);
}

struct stack *stacks_add(GPtrArray *stacks)
{
    struct stack *stack = g_new0(struct stack, 1);

    stack->env = g_new0(char *, 1);
    stack->gate = true;
    g_ptr_array_add(stacks, stack);
    return stack;
}

static const struct key stack_keys[] = {
    {"name", schema_text, offsetof(struct stack, name), .pattern = "^[A-Za-z0-9._+@/-]{1,64}$",
     .shape = "1 to 64 letters, digits or ._+@/-"},
    {"library", schema_text, offsetof(struct stack, library), ABSOLUTE_PATH},
    {"prefix", schema_text, offsetof(struct stack, prefix), ABSOLUTE_PATH},
    {"setup", schema_text, offsetof(struct stack, setup), .pattern = "(?s)^.{1,4096}$",
     .shape = "a shell command of at most 4096 characters"},
    {"launcher", schema_text, offsetof(struct stack, launcher),
     .pattern = "^(none|" PATH_PATTERN ")$", .shape = "an absolute path, or none"},
    {"transport", schema_choice, offsetof(struct stack, transport),
     .choices = (const char *const[]){"auto", "rdma", "tcp", "none", NULL}},
    {"env", schema_environment, offsetof(struct stack, env)},
    {"gate", schema_switch, offsetof(struct stack, gate), .on = "true", .off = "false"},
    {NULL},
};

static bool read_stack(struct source *source, const yaml_node_t *node, GPtrArray *stacks)
{
    struct stack *stack = stacks_add(stacks);

    if (!schema_read(source, node, stack_keys, stack))
        return false;
    if (!stack->name)
        return schema_fail(source, node, "this stack needs a name");
    if (stack->library && stack->prefix)
        return schema_fail(source, node, "stack %s has both library and prefix: keep one",
                           stack->name);
    if (!stack->library && !stack->prefix && !stack->setup)
        return schema_fail(source, node, "stack %s needs a library, prefix or setup", stack->name);
    for (guint i = 0; i + 1 < stacks->len; i++) {
        const struct stack *other = stacks->pdata[i];

        if (strcmp(other->name, stack->name) == 0)
            return schema_fail(source, node, "two stacks are named %s", stack->name);
    }
    return true;
}

static bool read_stacks(struct source *source, const yaml_node_t *node, const struct key *key,
                        void *field)
{
    GPtrArray **stacks = field;

    if (node->type != YAML_SEQUENCE_NODE)
        return schema_fail(source, node, "stacks must be a list: start each entry with \"- \"");
    *stacks = stacks_new();
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++) {
        if ((*stacks)->len == MAX_STACKS)
            return schema_fail(source, node, "more than %d stacks", MAX_STACKS);
        if (!read_stack(source, schema_node(source, *item), *stacks))
            return false;
    }
    return true;
}

static bool read_port_range(struct source *source, const yaml_node_t *node, const struct key *key,
                            void *field)
{
    struct port_range *range = field;
    g_autofree char *text = NULL;
    char *rest = NULL;

    if (!schema_text(source, node, key, &text))
        return false;
    range->first = (int)g_ascii_strtoll(text, &rest, 10);
    range->last = (int)g_ascii_strtoll(rest + strcspn(rest, G_CSET_DIGITS), NULL, 10);
    return (range->first > 0 && range->first <= range->last && range->last <= UINT16_MAX)
           || schema_fail(source, node, "%s must be %s, not \"%s\"", key->name, key->shape, text);
}

static const struct key config_keys[] = {
    {"mode", schema_switch, offsetof(struct config, observe), .on = "observe", .off = "enforce"},
    {"prove", schema_switch, offsetof(struct config, prove_always), .on = "always",
     .off = "cached"},
    /* Clients give up after 15 s, so that Slurm's BatchStartTimeout never counts the job lost. */
    {"deadline", schema_duration, offsetof(struct config, deadline), .min = 4 * SECOND,
     .max = 14 * SECOND},
    {"proof_max_age", schema_duration, offsetof(struct config, proof_max_age), .min = 5 * SECOND,
     .max = 720 * HOUR},
    {"proof_timeout", schema_duration, offsetof(struct config, proof_timeout), .min = SECOND,
     .max = 10 * MINUTE},
    {"tmpdir", schema_text, offsetof(struct config, tmpdir), ABSOLUTE_PATH},
    {"shm_min_size", schema_size, offsetof(struct config, shm_min_size)},
    {"env", schema_environment, offsetof(struct config, env)},
    {"ports", schema_list, offsetof(struct config, ports),
     .pattern = "^[\\w-]{1,63}:[1-9][0-9]{0,2}$",
     .shape = "a list of DEVICE:PORT, such as [mlx5_0:1]"},
    {"relay", schema_switch, offsetof(struct config, relay), .on = "true", .off = "false"},
    {"peer_port", schema_number, offsetof(struct config, peer_port), .min = 1, .max = UINT16_MAX},
    {"port_range", read_port_range, offsetof(struct config, port_range),
     .pattern = "^\\d{1,5} ?[-:] ?\\d{1,5}$", .shape = "a range of ports, such as 50000-50100"},
    {"networks", schema_list, offsetof(struct config, networks), .pattern = "^[\\w.:*?-]{1,32}$",
     .shape = "a list of interfaces, such as [ib0, \"ens*\"]"},
    {"stacks", read_stacks, offsetof(struct config, stacks)},
    {NULL},
};

static const char *objection(const struct stat *st, bool guarded)
{
    if (S_ISDIR(st->st_mode))
        return "is a directory";
    if (guarded && st->st_uid != 0 && st->st_uid != geteuid())
        return "belongs to another user: chown it to root";
    if (guarded
        && ((st->st_mode & S_IWOTH) || ((st->st_mode & S_IWGRP) && st->st_gid != getegid())))
        return "can be written by other users: chmod go-w it";
    return NULL;
}

static bool read_file(struct config *config, const char *path, bool guarded, GError **error)
{
    FILE *file = fopen(path, "re");
    struct stat st;
    const char *problem =
        !file || fstat(fileno(file), &st) < 0 ? g_strerror(errno) : objection(&st, guarded);
    bool ok = !problem && schema_load(file, path, config_keys, config, error);

    if (problem)
        g_set_error(error, SCHEMA_ERROR, 0, "%s: %s", path, problem);
    if (file)
        fclose(file);
    return ok;
}

struct config *config_load(const char *path, bool guarded, GError **error)
{
    g_autoptr(Config) config = g_new(struct config, 1);
    struct stat st;

    *config = (struct config){
        .deadline = 10 * SECOND,
        .proof_max_age = HOUR,
        .proof_timeout = 20 * SECOND,
        .tmpdir = g_strdup("/tmp"),
        .shm_min_size = 32 * MIB,
        .env = g_new0(char *, 1),
        .relay = true,
        .peer_port = 6841,
    };
    if (!path && lstat(CONFIG_PATH, &st) < 0 && errno == ENOENT)
        return g_steal_pointer(&config);
    if (!read_file(config, path ? path : CONFIG_PATH, guarded, error))
        return NULL;
    return g_steal_pointer(&config);
}

void config_destroy(struct config *config)
{
    if (!config)
        return;
    g_clear_pointer(&config->stacks, g_ptr_array_unref);
    g_free(config->tmpdir);
    g_strfreev(config->env);
    g_strfreev(config->ports);
    g_strfreev(config->networks);
    g_free(config);
}

int64_t config_round_interval(const struct config *config)
{
    return MIN(MINUTE, config->proof_max_age / 8);
}

char *config_host_name(void)
{
    const char *host = g_get_host_name();

    return g_strndup(host, strcspn(host, "."));
}
