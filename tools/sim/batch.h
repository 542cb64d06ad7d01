/* Plays a range of seeds in child processes, so that an actor's abort is one more failed run. */
#pragma once

#include "tools/sim/play.h"

enum {
    BATCH_JOBS_MAX = 256
};

struct batch {
    const char *text; /* a scenario that parses, or NULL to generate one from each seed */
    size_t text_bytes;
    struct play_options options; /* with the first seed */
    uint64_t runs;
    uint32_t jobs; /* processes at a time, from 1 */
    FILE *errors;  /* or NULL. It takes the children's stderr, and they dump no core. */

    /* Called in this process for each run, in order. */
    void (*report)(void *context, uint64_t seed, const struct outcome *outcome);
    void *context;
};

/* What the batch plays for that seed. The caller frees it. */
void batch_scenario(const struct batch *batch, uint64_t seed, struct scenario *scenario);

/* False only if a process could not be started. */
bool batch_play(const struct batch *batch, struct problem *problem);
