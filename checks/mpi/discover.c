/* discover.c - find MPI stacks, and the library and environment of each */
#include "checks/mpi/discover.h"

#include <glob.h>
#include <stdlib.h>

static void add_unless_seen(GPtrArray *stacks, GHashTable *seen, const char *name, const char *path)
{
    char *target = realpath(path, NULL);
    struct stack *stack = NULL;

    if (target && !g_hash_table_add(seen, target))
        return;
    stack = stacks_add(stacks);
    stack->library = g_strdup(path);
    stack->name = g_strdup(name);
    for (int n = 2; !g_hash_table_add(seen, g_strdup(stack->name)); n++) {
        g_free(stack->name);
        stack->name = g_strdup_printf("%s-%d", name, n);
    }
}

GPtrArray *discover_stacks(void)
{
    static const struct {
        const char *name;
        const char *pattern;
    } places[] = {
        {"openmpi", "/usr/{lib/" MULTIARCH ",lib64/openmpi/lib,local/lib}/libmpi.so.40"},
        {"mpich", "/usr/lib/" MULTIARCH "/libmpich.so.12"},
        {"mpich", "/usr/{lib64/mpich/lib,local/lib}/libmpi.so.12"},
    };
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    GPtrArray *stacks = stacks_new();

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        glob_t found = {0};

        glob(places[i].pattern, GLOB_BRACE, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++)
            add_unless_seen(stacks, seen, places[i].name, found.gl_pathv[j]);
        globfree(&found);
    }
    return stacks;
}

char *discover_library(const struct stack *stack)
{
    static const char *const folders[] = {"lib", "lib64", "lib/release"};
    static const char *const names[] = {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12",
                                        "libmpi.so"};

    if (stack->library)
        return g_strdup(stack->library);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(names); j++) {
            g_autofree char *path = g_build_filename(stack->prefix, folders[i], names[j], NULL);

            if (g_file_test(path, G_FILE_TEST_EXISTS))
                return g_steal_pointer(&path);
        }
    }
    return g_build_filename(stack->prefix, "lib/libmpi.so", NULL);
}

/* A module would put the library's folder on the search path, for its companion libraries. */
char **discover_environment(const struct stack *stack, const char *library)
{
    g_autofree char *folder = g_path_get_dirname(library);
    char **env = g_strdupv(stack->env);

    if (g_str_has_suffix(folder, "/lib/" MULTIARCH))
        return env;
    return g_environ_setenv(env, "LD_LIBRARY_PATH", folder, FALSE);
}
