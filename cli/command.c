/* command.c - what all subcommands do with their arguments */
#include "cli/command.h"

#include <err.h>
#include <sysexits.h>

#include "common/text.h"

const char *command_parse(const struct command *command, const GOptionEntry *entries, int argc,
                          char **argv)
{
    g_autofree char *name = g_strconcat("mpivet ", command->name, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operand);
    g_autoptr(GError) error = NULL;
    int wanted = command->operand ? 2 : 1;

    g_set_prgname(name);
    g_option_context_set_summary(context, command->summary);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        errx(EX_USAGE, "%s; try `%s --help`", error->message, name);
    if (argc > wanted)
        errx(EX_USAGE, "unexpected argument \"%s\"", text_line(argv[wanted], 80));
    if (command->operand && argc < wanted && *command->operand != '[')
        errx(EX_USAGE, "usage: %s %s", name, command->operand);
    return argc > 1 ? argv[1] : NULL;
}

struct config *command_load_config(const char *path, const char *node)
{
    GError *error = NULL;
    struct config *config = config_load(path, node, false, &error);

    if (!config)
        errx(EX_CONFIG, "%s", error->message);
    return config;
}

void command_reject(const char *kind, const char *word, const char *const *known)
{
    char *clean = text_line(word, 80);

    errx(EX_USAGE, "there is no %s \"%s\"; the nearest is \"%s\", of: %s", kind, clean,
         text_nearest(clean, known), g_strjoinv(", ", (char **)known));
}
