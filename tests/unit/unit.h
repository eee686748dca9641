/* unit.h - cmocka, with tests that list themselves */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <string.h>

void unit_register(const char *name, CMUnitTestFunction test);

/* Writes `content` to a file in a folder that is removed after the run, and returns its path. */
char *unit_file(const char *name, const char *content);

/* From 0 to `below` - 1, in an order that the variable SEED decides. */
unsigned unit_random(unsigned below);

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        unit_register(#name, name);                                                                \
    }                                                                                              \
    static void name(void **state)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr((text), (part)))                                                               \
            fail_msg("\"%s\" lacks \"%s\"", (text), (part));                                       \
    } while (0)

#endif
