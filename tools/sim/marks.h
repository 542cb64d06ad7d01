/* The program's coverage marks (see reactor/coverage.h), and which of them runs have reached. */
#pragma once

#include <stdint.h>

enum {
    MARKS_MAX = 512
};

/* Of one run. It means the same in every process of one program. */
struct mark_set {
    uint8_t bits[MARKS_MAX / 8];
};

/* Of many runs: every name once, in alphabetical order. */
struct mark_tally {
    uint32_t count;
    struct mark_row {
        const char *name;
        uint64_t runs;
    } rows[MARKS_MAX];
};

/* Those reached since the last call. */
struct mark_set marks_take(void);

void mark_tally_init(struct mark_tally *tally);
void mark_tally_add(struct mark_tally *tally, const struct mark_set *set);
