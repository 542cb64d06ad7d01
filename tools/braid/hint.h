/* Finds the name that a user most likely meant. It borrows the texts that it is given. */
#pragma once

#include <stddef.h>

struct hint {
    const char *typed;
    const char *best; /* NULL while no name is close enough */
    size_t distance;
};

void hint_consider(struct hint *hint, const char *name);
