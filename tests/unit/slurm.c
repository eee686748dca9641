#include "sched/slurm.h"

#include "tests/unit/unit.h"

TEST(only_a_node_in_a_known_state_with_no_reason_is_ordinary)
{
    static const struct {
        const char *lines;
        bool out, ordinary, ours;
    } cases[] = {
        {"State=MIXED+COMPLETING Weight=1", false, true, false},
        {"State=IDLE* Weight=1\n   Comment=State=DOWN Reason=x", false, true, false},
        {"State=IDLE+DRAIN\n   Reason=mpivet: x [root@now]", true, false, true},
        {"State=DOWN+NOT_RESPONDING\n   Reason=NHC: mpivet: x", true, false, false},
        {"State=MIXED+REBOOT_REQUESTED", false, false, false},
        {"State=IDLE+INVENTED_LATER", false, false, false},
        {"State=IDLE\n   Reason=an admin's", false, false, false},
        {"CPUTot=4", false, false, false},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf("NodeName=a Arch=x\n   State=IDLE\n\nNodeName=b\n  "
                                                " NodeAddr=x NodeHostName=h.site\n   %s\n\n",
                                                cases[i].lines);
        g_autoptr(GPtrArray) nodes = slurm_parse_nodes(text);
        const struct slurm_node *node = nodes->pdata[1];

        assert_int_equal(nodes->len, 2);
        assert_string_equal(node->host, "h");
        assert_int_equal(node->out, cases[i].out);
        assert_int_equal(node->ordinary, cases[i].ordinary);
        assert_int_equal(node->drained_by_us, cases[i].ours);
    }
}

TEST(a_job_is_addressed_as_its_array_task_or_its_heterogeneous_component)
{
    const char *rows = "22|2|1|N/A|N/A|1|1|0|RUNNING|0:00|(null)\n"
                       "2|2|7|N/A|N/A|1|1|1|RUNNING|10:00|a|b\nc; mpivet: requeue 2 of 3\n"
                       "4|4|N/A|3|1|0|0|0|COMPLETING|0:01|(null)\n";
    g_autoptr(SlurmJob) task = slurm_parse_job(rows, 2);
    g_autoptr(SlurmJob) part = slurm_parse_job(rows, 4);

    assert_string_equal(task->address, "2_7");
    assert_string_equal(task->admin_comment, "a|b\nc; mpivet: requeue 2 of 3");
    assert_int_equal(task->our_requeues, 1);
    assert_true(task->batch && task->requeue && task->running && !task->starting);
    assert_string_equal(part->address, "3+1");
    assert_string_equal(part->whole, "3");
    assert_null(part->admin_comment);
    assert_false(part->batch || part->requeue || part->running);
    assert_null(slurm_parse_job(rows, 5));
    assert_null(slurm_parse_job("5|truncated\n", 5));
}
