/* Shrinks a scenario that fails: takes steps away for as long as it fails in the same way. */
#pragma once

#include "tools/sim/scenario.h"

struct shrunk {
    char *text; /* a scenario file; the caller frees it */
    uint64_t seed;
    uint32_t steps_count;
    uint32_t tries;
    struct problem failure; /* of that text with that seed */
};

/* False, with nothing to free, if the failure does not recur or no run could be started. */
bool shrink(const struct scenario *scenario, uint64_t seed, struct shrunk *shrunk,
            struct problem *problem);
