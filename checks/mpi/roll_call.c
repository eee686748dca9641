/* roll_call.c - inside an allocation: does every node check in under each real launcher? */
#include "checks/mpi/roll_call.h"

#include "checks/mpi/discover.h"
#include "checks/mpi/roll.h"
#include "checks/mpi/verdict.h"
#include "common/flight.h"
#include "common/hostlist.h"
#include "common/quantity.h"

#define GROUPS 8
#define MAX_SEARCHES 6

static const struct finding_kind works = {"launcher.works", STATUS_PASS};
static const struct finding_kind unsuited = {"launcher.unsuited", STATUS_SKIP};
static const struct finding_kind absent = {"launcher.no-check-in", STATUS_FAIL, OWNER_NODE,
                                           "on those nodes, see that slurmd, orted, prted or "
                                           "hydra_pmi_proxy starts and can call this node back"};
static const struct finding_kind failed = {
    "launcher.failed", STATUS_FAIL, OWNER_UNKNOWN,
    "read the launcher's own output (-v); as root, `mpivet check --peers` tests the links"};

struct search {
    const struct way *way;
    GPtrArray *nodes;
};

static void *take_roll(void *data)
{
    const struct search *search = data;

    return roll_take(search->way, search->nodes);
}

static void search_destroy(void *data)
{
    struct search *search = data;

    g_ptr_array_unref(search->nodes);
    g_free(search);
}

/* Those of `nodes` that do not check in when they are started in a few separate groups. */
static GPtrArray *narrow(const struct way *way, struct flights *pool, const GPtrArray *nodes)
{
    static const struct work work = {take_roll, search_destroy, (GDestroyNotify)roll_destroy};
    g_autoptr(GPtrArray) flights = flight_list_new();
    guint size = (nodes->len + GROUPS - 1) / GROUPS;
    GPtrArray *left = hostlist_new();

    for (guint first = 0; first < nodes->len; first += size) {
        struct search *search = g_new(struct search, 1);

        *search = (struct search){way, hostlist_new()};
        for (guint i = first; i < MIN(first + size, nodes->len); i++)
            g_ptr_array_add(search->nodes, g_strdup(nodes->pdata[i]));
        g_ptr_array_add(flights, flight_join(pool, NULL, &work, search));
    }
    for (guint i = 0; i < flights->len; i++) {
        const struct roll *roll = flight_wait(flights->pdata[i], G_MAXINT64);

        for (guint j = 0; j < roll->absent->len; j++)
            g_ptr_array_add(left, g_strdup(roll->absent->pdata[j]));
    }
    return left;
}

/* mpirun starts no rank anywhere until all its daemons have checked in, so one silent node makes
 * every node absent. */
static GPtrArray *find_absent(const struct way *way, struct flights *pool, const struct roll *roll)
{
    GPtrArray *suspects = hostlist_copy(roll->absent);

    for (int round = 0; round < MAX_SEARCHES && suspects->len > 1; round++) {
        g_autoptr(GPtrArray) before = suspects;

        suspects = narrow(way, pool, before);
        if (before->len <= GROUPS || suspects->len == before->len)
            break;
    }
    return suspects;
}

static struct finding *add_trouble(GPtrArray *findings, const struct way *way, struct flights *pool,
                                   const GPtrArray *nodes, const struct roll *roll,
                                   const char *name)
{
    g_autoptr(GPtrArray) silent = find_absent(way, pool, roll);
    const GPtrArray *named = silent->len          ? silent
                             : roll->failing->len ? roll->failing
                                                  : roll->unfinished;
    g_autofree char *list = hostlist_fold(named);
    g_autofree char *waited = quantity_duration(way->site->config->proof_timeout);
    struct finding *finding =
        silent->len
            ? findings_add(findings, &absent, "%s never checked in under %s", list, name)
            : findings_add(findings, &failed, "MPI under %s does not finish on %s", name, list);

    if (silent->len == nodes->len)
        finding->owner = nodes->len > 1 ? OWNER_STACK : OWNER_UNKNOWN;
    finding_set_peers(finding, named);
    if (roll->problem)
        finding_observed(finding, "%s", roll->problem);
    else
        finding_observed(finding, "%u of %u ranks started; in the %s phase, %s%s",
                         nodes->len - roll->absent->len, nodes->len, phase_name(roll->phase),
                         roll->timed_out ? "there was no progress for " : "the launcher ended",
                         roll->timed_out ? waited : "");
    json_object_set_new(finding->details, "output", verdict_output_lines(roll->output));
    return finding;
}

/* A stack speaks one kind of PMI. With another its ranks all start, but form no world. */
static bool is_unsuited(const struct roll *roll)
{
    return roll->absent->len == 0 && roll->phase > PHASE_LOAD && roll->phase <= PHASE_WORLD;
}

static void judge(GPtrArray *findings, const struct way *way, struct flights *pool,
                  const GPtrArray *nodes, const struct roll *roll, bool may_be_unsuited)
{
    g_autofree char *name = way->pmi ? g_strconcat("srun --mpi=", way->pmi, NULL)
                                     : g_path_get_basename(way->installation->launcher);
    struct finding *finding = NULL;

    if (roll->unfinished->len == 0) {
        finding = findings_add(findings, &works, "%s starts MPI on all %u nodes", name, nodes->len);
        finding_observed(finding, "every rank checked in, and passed 1 MiB round a ring");
    } else if (may_be_unsuited && is_unsuited(roll)) {
        finding = findings_add(findings, &unsuited, "%s does not suit this stack", name);
        finding_observed(finding, "%s", roll->problem ? roll->problem : "MPI_Init does not return");
    } else {
        finding = add_trouble(findings, way, pool, nodes, roll, name);
    }
    finding_expected(finding, "one world, with a rank on each node");
}

static void try_ways(GPtrArray *findings, struct way way, struct flights *pool,
                     const GPtrArray *nodes, const GPtrArray *types)
{
    g_autoptr(GPtrArray) rolls = g_ptr_array_new_with_free_func((GDestroyNotify)roll_destroy);
    g_autoptr(Roll) own = way.installation->launcher ? roll_take(&way, nodes) : NULL;
    bool any_works = own && own->unfinished->len == 0;

    if (own)
        judge(findings, &way, pool, nodes, own, false);
    for (guint i = 0; i < types->len; i++) {
        struct roll *roll = NULL;

        way.pmi = types->pdata[i];
        roll = roll_take(&way, nodes);
        any_works |= roll->unfinished->len == 0;
        g_ptr_array_add(rolls, roll);
    }
    for (guint i = 0; i < types->len; i++) {
        way.pmi = types->pdata[i];
        judge(findings, &way, pool, nodes, rolls->pdata[i], any_works);
    }
}

static void call_stack(GPtrArray *findings, const struct site *site, const struct stack *stack,
                       struct flights *pool, const GPtrArray *nodes, const GPtrArray *types)
{
    struct helper_options options = {NULL, site->config->tmpdir,
                                     .timeout = site->config->proof_timeout};
    guint before = findings->len;
    g_autoptr(GError) error = NULL;
    g_autoptr(Installation) installation =
        installation_resolve(stack, site->config, &options, NULL, &error);

    if (installation)
        try_ways(findings, (struct way){site, installation}, pool, nodes, types);
    else
        verdict_add_unresolved(findings, error);
    for (guint i = before; i < findings->len; i++)
        finding_set_stack(findings->pdata[i], stack->name);
}

GPtrArray *roll_call_run(const struct site *site, const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) stacks = discover_stacks(site->config);
    g_autoptr(GPtrArray) types = roll_pmi_types(site);
    struct flights *pool = flights_create();
    GPtrArray *findings = findings_new();

    for (guint i = 0; i < stacks->len; i++) {
        const struct stack *stack = stacks->pdata[i];

        if (!stack->gate || (stack->transport == TRANSPORT_NONE && nodes->len > 1))
            continue;
        if (site->progress)
            site->progress(site->data, stack->name, false);
        call_stack(findings, site, stack, pool, nodes, types);
        if (site->progress)
            site->progress(site->data, stack->name, true);
    }
    return findings;
}
