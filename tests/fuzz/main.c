/*
 * All harnesses are one libFuzzer program, which leaves flags with two dashes to us:
 *
 *     fuzz --list
 *     fuzz --seeds=DIRECTORY
 *     fuzz --harness=NAME [libFuzzer's flags] DIRECTORY|FILE...
 */
#include "reactor/sim/random.h"
#include "tests/fuzz/fuzz.h"

#include <check.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    SEEDS = 48,
    SEED_STEP_BYTES = 4,
};

#define HARNESS_ENTRY(name) {#name, fuzz_##name},
static const struct harness {
    const char *name;
    void (*run)(struct input *input);
} harnesses[] = {ALL_HARNESSES(HARNESS_ENTRY)}, *chosen;

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* The unit tests' rigs assert through these two, which in Check itself need a test runner. */
void _mark_point(const char *file, int line)
{
    (void)file;
    (void)line;
}

void _ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...)
{
    va_list arguments;
    va_start(arguments, msg);
    fprintf(stderr, "%s:%d: ", file, line);
    if (msg != NULL)
        vfprintf(stderr, msg, arguments);
    va_end(arguments);
    fprintf(stderr, " (%s)\n", expr);
    abort();
}

/* The more zeroes a seed has, the more of what it sends is sound. */
static bool write_seed(const char *directory, uint32_t index)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/seed-%02u", directory, index);
    FILE *file = fopen(path, "we");
    if (file == NULL)
        return false;
    struct generator dice = {scramble(index + 1)};
    for (uint32_t i = 0; i < (index + 1) * SEED_STEP_BYTES; i++) {
        bool zero = random_percent(&dice, 20 + 20 * (index % 4));
        fputc(zero ? 0 : (int)random_between(&dice, 1, UINT8_MAX), file);
    }
    return fclose(file) == 0;
}

static int write_seeds(const char *directory)
{
    for (uint32_t index = 0; index < SEEDS; index++) {
        if (!write_seed(directory, index)) {
            perror(directory);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

static const char *value_of(const char *argument, const char *flag)
{
    return strncmp(argument, flag, strlen(flag)) == 0 ? argument + strlen(flag) : NULL;
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    const char *first = *count > 1 ? (*arguments)[1] : "";
    const char *directory = value_of(first, "--seeds=");
    const char *name = value_of(first, "--harness=");
    bool listing = strcmp(first, "--list") == 0;
    if (directory != NULL)
        exit(write_seeds(directory));
    for (size_t i = 0; i < COUNT_OF(harnesses); i++) {
        if (listing)
            puts(harnesses[i].name);
        if (name != NULL && strcmp(name, harnesses[i].name) == 0)
            chosen = &harnesses[i];
    }
    if (chosen != NULL)
        return 0;
    if (!listing)
        fputs("fuzz: no harness is named; begin with --harness=NAME, one of --list\n", stderr);
    exit(listing ? EXIT_SUCCESS : 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    chosen->run(&(struct input){data, bytes});
    return 0;
}
