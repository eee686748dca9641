#include "daemon/policy.h"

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
            kind.traits = TRAIT_USERS_CAN_CAUSE;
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
