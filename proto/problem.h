/* Why something was refused: one line for a person, naming the cause and then the fix. */
#pragma once

#include <stdbool.h>

enum {
    PROBLEM_BYTES = 400
};

struct problem {
    char text[PROBLEM_BYTES];
};

/* Always returns false, so that a check can end with `return refuse(...)`. */
__attribute__((format(printf, 2, 3))) bool refuse(struct problem *problem, const char *format, ...);
