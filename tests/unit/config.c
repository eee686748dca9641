#include "common/config.h"

#include "common/quantity.h"
#include "tests/unit/unit.h"

static struct config *load(const char *text, GError **error)
{
    g_autofree char *path = unit_file("m.yaml", text);

    return config_load(path, true, error);
}

TEST(an_empty_config_gives_the_defaults)
{
    static const char *const texts[] = {"", "# nothing\n", "---\n", "mode:\nstacks:\n"};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Config) config = load(texts[i], NULL);

        assert_false(config->observe);
        assert_int_equal(config->deadline, 10 * SECOND);
        assert_null(config->stacks);
    }
}

TEST(a_config_reads_the_same_however_it_was_saved_or_typed)
{
    static const char *const texts[] = {
        "mode: observe\nproof_max_age: 90m\nstacks:\n- {name: a, prefix: /p, gate: false, env: {X: "
        "1}}",
        "\xef\xbb\xbfMode: OBSERVE \r\nproof-max-age: 1.5 H\r\nStacks:\r\n  - Name: a\r\n"
        "    prefix: '/p'\r\n    gate: No\r\n    env:\r\n      X: \"1\"\r\n\r\n",
        "{\"mode\": \"observe\", \"proof_max_age\": 5400, \"stacks\": [{\"name\": \"a\", "
        "\"prefix\": \"/p\", \"gate\": false, \"env\": {\"X\": 1}}]}",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Config) config = load(texts[i], NULL);
        const struct stack *stack = config->stacks->pdata[0];

        assert_true(config->observe);
        assert_int_equal(config->proof_max_age, 90 * MINUTE);
        assert_string_equal(stack->prefix, "/p");
        assert_string_equal(stack->env[0], "X=1");
        assert_false(stack->gate);
    }
}

TEST(a_bad_config_names_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"\nmode: observ", "m.yaml:2: mode is \"observ\", but must be enforce or observe"},
        {"mode: observe\nmode: enforce", ":2: mode is set twice"},
        {"mode:observe", ":1: expected \"key: value\""},
        {"deadline: 1h", "from 4 s to 14 s"},
        {"deadline: -5", "from 4 s to 14 s"},
        {"shm_min_size: 64", "a size with its unit"},
        {"ports: [mlx5_0]", "DEVICE:PORT"},
        {"stacks: [{name: a, prefix: /p, transport: ib}]", "one of auto, rdma, tcp, none"},
        {"tmpdir: tmp", "absolute path"},
        {"stacks:\n  name: a", "must be a list"},
        {"stacks:\n- name: a\n  libary: /l",
         ":3: unknown key \"libary\"; the nearest is \"library\""},
        {"stacks:\n- library: /l", ":2: this stack needs a name"},
        {"stacks:\n- name: a", "needs a library, prefix or setup"},
        {"stacks: [{name: a, prefix: /p}, {name: a, prefix: /q}]", "two stacks are named a"},
        {"stacks: [{name: a;b, prefix: /p}]", "letters, digits"},
        {"stacks: [{name: a, prefix: /p, env: {A=1}}]", "write NAME: value"},
        {"stacks: &s [*s]", "expected \"key: value\""},
        {"stacks:\n\t- name: a", "not tabs"},
        {"mode: enforce\n---\nmode: observe", ":2: a second document"},
        {"mode: enforce\n# caf\xe9\n", ":2: "},
        {"mode: *nothing", "undefined alias"},
        {"\"\\e[2J\": 1", "unknown key \" [2J\""},
        {"a: [[[[[[[[[[[[[[[[[[[[[[", "nested too deeply"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(load(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
}
