/* Plays a range of seeds in a child process, so that an actor's abort is one more failed run. */
#pragma once

#include "tools/sim/play.h"

struct batch {
    const char *text; /* a scenario that parses, or NULL to generate one from each seed */
    size_t text_bytes;
    struct play_options options; /* with the first seed */
    uint64_t runs;

    /* Called in this process for each run, in order. */
    void (*report)(void *context, uint64_t seed, const struct outcome *outcome);
    void *context;
};

/* False only if no process could be started. */
bool batch_play(const struct batch *batch, struct problem *problem);
