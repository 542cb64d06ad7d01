/* The settings of a scenario file, each of which is a field of struct shape. */
#pragma once

#include "tools/sim/scenario.h"

struct setting {
    const char *word; /* NULL ends the table */
    size_t offset_bytes;
    uint64_t min;
    uint64_t max;
    const struct schema_names *(*names)(void); /* for a choice, rather than a number */
};

extern const struct setting SETTINGS[];

/* The words for a key's values, or NULL if it takes a number. */
const struct schema_names *key_choices(enum setting_key key);
