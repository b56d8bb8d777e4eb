/* The test harness. A program runs the tests whose names start with one of its arguments, or all,
 * and prints PASS, FAIL or SKIP with each name. */
#pragma once
#include "core/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void add_test(const char *name, void (*body)(void));
_Noreturn void end_test(const char *verdict, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Shown if the test fails: the case that a loop had reached. */
void describe_case(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        add_test(#name, name);                                                                     \
    }                                                                                              \
    static void name(void)

#define SKIP(...) end_test("SKIP", __VA_ARGS__)
#define EXPECT(condition, format, ...)                                                             \
    ((condition) ? (void)0 : end_test("FAIL", "%s:%d: " format, __FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) EXPECT(condition, "%s", #condition)
#define OK(call) EXPECT((call) == DNT_OK, "%s: %s", #call, dnt_error())
#define FAILS(call, status, words)                                                                 \
    EXPECT((call) == (status) && strstr(dnt_error(), words), "expected '%s', last error: %s",      \
           words, dnt_error())
/* False for NaN. */
#define NEAR(value, expected, tolerance)                                                           \
    EXPECT(fabs((double)(value) - (expected)) <= (tolerance), "%s is %.9g, expected %.9g", #value, \
           (double)(value), (double)(expected))

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define PICK(...) ((int[]){__VA_ARGS__}[random_int(0, COUNT(((int[]){__VA_ARGS__})) - 1)])

/* Calls `release` when the test ends, or at release_scratch. Returns `pointer`. */
void *at_end(void (*release)(void *), void *pointer);
void release_scratch(void);
/* Zeroed. */
void *scratch(size_t bytes);
char *format(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A path in a folder that goes when the program ends. */
char *temporary(const char *name);
char *write_file(const char *name, const void *bytes, size_t size);
char *write_text(const char *name, const char *text);
/* Zero-terminated too. */
char *read_file_whole(const char *path, size_t *size);

/* In the environment, until the test ends. */
void set_variable(char *name, const char *value);

/* Skip the test where these are absent. DNT_TEST_DATA names the data, else ../shared/data. */
char *test_data(const char *name);
const dnt_backend *need_gpu(void);

/* Random cases to try. DNT_TEST_QUICK=N divides them by N, for runs under a sanitizer. */
int cases(int usual);
bool is_quick_run(void);
/* Each test starts from the same seed. Both ends are included. */
int random_int(int lowest, int highest);
float random_real(float lowest, float highest);
float *random_floats(size_t count, float lowest, float highest);

/* NaN if either has one. */
double relative_l2(const float *values, const float *expected, size_t count);
