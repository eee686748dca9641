/* expectation.c - which transport a stack should choose between nodes */
#include "checks/mpi/expectation.h"

#include "checks/memory.h"

/* The whole definition is in the name, so that an experiment with `mpivet check --config` sets no
 * expectation for the stack that jobs use. */
static char *fact_for(const struct site *site, const struct stack *stack)
{
    const char *parts[] = {stack->library, stack->prefix, stack->setup};
    g_autofree char *own = g_strjoinv("\n", stack->env);
    g_autofree char *shared = g_strjoinv("\n", site->config->env);
    g_autoptr(GString) definition = g_string_new(NULL);
    g_autofree char *digest = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append_printf(definition, "%s\n", parts[i] ? parts[i] : "");
    g_string_append_printf(definition, "%s\n%s", own, shared);
    digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, definition->str, -1);
    return g_strdup_printf("stack-%s-%.12s", stack->name, digest);
}

enum transport expectation_of(const struct site *site, const struct stack *stack)
{
    g_autofree char *fact = fact_for(site, stack);
    char value[ATTRIBUTE_SIZE];

    if (stack->transport == TRANSPORT_AUTO && memory_recall(site, fact, value))
        return TRANSPORT_RDMA;
    return stack->transport;
}

void expectation_raise(const struct site *site, const struct stack *stack)
{
    g_autofree char *fact = fact_for(site, stack);

    memory_keep(site, fact, "rdma");
}

bool expectation_any_rdma(const struct site *site, const GPtrArray *stacks)
{
    for (guint i = 0; i < stacks->len; i++) {
        if (expectation_of(site, stacks->pdata[i]) == TRANSPORT_RDMA)
            return true;
    }
    return false;
}
