#include "checks/relay/graph.h"

#include "tests/unit/unit.h"

/* Each word is FROM, a result and TO: + passed, - failed, ? silent, ~ passed off the fabric.
 * The first is the one to blame. */
static enum culprit blame(const char *tests)
{
    g_auto(GStrv) words = g_strsplit(tests, " ", -1);
    g_autoptr(GPtrArray) edges = edges_new();

    for (size_t i = 0; words[i]; i++) {
        char result = words[i][1];
        struct edge *edge = edge_create((char[]){words[i][0], 0}, words[i] + 2);

        edge->result = result == '-'   ? RESULT_UNREACHABLE
                       : result == '?' ? RESULT_SILENT
                                       : RESULT_PASSED;
        edge->layers = result == '-'   ? LAYER_TCP
                       : result == '+' ? LAYER_LAUNCH | LAYER_TCP
                                       : LAYER_LAUNCH;
        g_ptr_array_add(edges, edge);
    }
    return graph_blame(edges, edges->pdata[0]);
}

TEST(a_node_is_blamed_only_if_it_failed_with_two_that_passed_with_each_other)
{
    assert_int_equal(blame("a-b a-c b+c"), CULPRIT_FROM);
    assert_int_equal(blame("b-a c-a b+c"), CULPRIT_TO);
    assert_int_equal(blame("a-b"), CULPRIT_UNKNOWN);
    assert_int_equal(blame("a-b a-c"), CULPRIT_UNKNOWN);
    assert_int_equal(blame("a-b a-c b+d c+d"), CULPRIT_UNKNOWN);
    assert_int_equal(blame("a-b a?c b+c"), CULPRIT_UNKNOWN);
}

TEST(a_pass_off_the_fabric_neither_clears_nor_accuses)
{
    assert_int_equal(blame("a-b a-c b+c a~d"), CULPRIT_FROM);
    assert_int_equal(blame("a-b a-c b~c"), CULPRIT_UNKNOWN);
}

TEST(a_bad_pair_and_two_healthy_halves_are_links)
{
    assert_int_equal(blame("a-b a+c b+c"), CULPRIT_LINK);
    assert_int_equal(blame("a-c a-d c+d a+b"), CULPRIT_LINK);
    assert_int_equal(blame("a?b a+c c+b"), CULPRIT_LINK);
}

TEST(silence_never_blames_a_node)
{
    assert_int_equal(blame("a?b a?c b+c"), CULPRIT_UNKNOWN);
    assert_int_equal(blame("a?b b+c a+c"), CULPRIT_UNKNOWN);
    assert_int_equal(blame("a?b c?b a+c"), CULPRIT_UNKNOWN);
}

TEST(when_most_fail_with_everyone_it_is_nobodys_in_particular)
{
    assert_int_equal(blame("a-b a-c b-c"), CULPRIT_ALL);
    assert_int_equal(blame("a-d a-e d+e a-b a-c b-c b-d c-e"), CULPRIT_ALL);
}
