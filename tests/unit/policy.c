#include "daemon/policy.h"

#include "checks/blame.h"
#include "common/quantity.h"
#include "tests/unit/unit.h"

static enum node_fate fate(struct finding_kind kind, enum event event, int64_t uptime)
{
    g_autoptr(GPtrArray) findings = findings_new();

    kind.id = "test.case";
    findings_add(findings, &kind, "summary");
    return policy_decide_node(findings, event, uptime).fate;
}

TEST(only_a_failure_that_is_the_nodes_own_drains)
{
    for (enum status status = STATUS_SKIP; status <= STATUS_FAIL; status++) {
        for (enum owner owner = OWNER_NONE; owner <= OWNER_UNKNOWN; owner++) {
            struct finding_kind kind = {.status = status, .owner = owner};
            enum node_fate expected = status <= STATUS_WARN                          ? NODE_CLEAR
                                      : status == STATUS_FAIL && owner == OWNER_NODE ? NODE_DRAIN
                                                                                     : NODE_FLAG;

            assert_int_equal(fate(kind, EVENT_PROLOG, HOUR), expected);
            kind.traits = TRAIT_NEVER_DRAINS;
            assert_int_equal(fate(kind, EVENT_PROLOG, HOUR), MIN(expected, NODE_FLAG));
        }
    }
}

TEST(the_daemons_own_rounds_and_a_health_check_just_after_boot_only_flag)
{
    struct finding_kind broken = {.status = STATUS_FAIL, .owner = OWNER_NODE};

    assert_int_equal(fate(broken, EVENT_ROUTINE, HOUR), NODE_FLAG);
    assert_int_equal(fate(broken, EVENT_HEALTH, MINUTE), NODE_FLAG);
    assert_int_equal(fate(broken, EVENT_HEALTH, HOUR), NODE_DRAIN);
}

TEST(a_pending_proof_neither_raises_nor_clears_a_flag)
{
    struct finding_kind pending = {.status = STATUS_UNKNOWN,
                                   .traits = TRAIT_NO_VERDICT | TRAIT_PENDING};

    assert_int_equal(fate(pending, EVENT_PROLOG, HOUR), NODE_UNCHANGED);
}

TEST(a_fault_between_nodes_spares_a_one_node_job_unless_mpi_fails_there_too)
{
    static const struct finding_kind port = {"fabric.port-down", STATUS_FAIL, OWNER_NODE, NULL,
                                             TRAIT_BETWEEN_NODES};
    static const struct finding_kind init = {"mpi.init", STATUS_FAIL, OWNER_UNKNOWN};
    struct request small = {.event = EVENT_PROLOG, .job = 1, .one_node = true};
    struct request large = {.event = EVENT_PROLOG, .job = 1};
    g_autoptr(GPtrArray) findings = findings_new();

    findings_add(findings, &port, "down");
    assert_false(policy_bears_on_job(findings, &small));
    assert_true(policy_bears_on_job(findings, &large));
    findings_add(findings, &init, "fails");
    blame_assign(findings);
    assert_true(policy_bears_on_job(findings, &small));
}

TEST(an_owner_taken_from_a_warning_never_drains)
{
    static const struct finding_kind limit = {"limits.memlock-low", STATUS_WARN, OWNER_NODE};
    static const struct finding_kind memlock = {"mpi.memlock", STATUS_FAIL, OWNER_UNKNOWN};
    g_autoptr(GPtrArray) findings = findings_new();
    const struct finding *effect = findings_add(findings, &memlock, "fails");

    findings_add(findings, &limit, "low");
    blame_assign(findings);
    assert_int_equal(effect->owner, OWNER_NODE);
    assert_int_equal(policy_decide_node(findings, EVENT_PROLOG, HOUR).fate, NODE_FLAG);
}

TEST(the_drain_budget_is_the_larger_of_two_nodes_and_two_percent)
{
    assert_int_equal(policy_drain_budget(4), 2);
    assert_int_equal(policy_drain_budget(149), 2);
    assert_int_equal(policy_drain_budget(10000), 200);
}

TEST(a_job_that_has_done_work_is_never_requeued)
{
    struct slurm_job job = {.batch = true, .requeue = true, .starting = true};

    assert_null(policy_why_job_stays(&job, true));
    job.starting = false;
    assert_non_null(policy_why_job_stays(&job, true));
}
