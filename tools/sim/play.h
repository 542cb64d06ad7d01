/* One simulated run: build the cluster, play the scenario under load, then audit what is left. */
#pragma once

#include "tools/sim/scenario.h"

#include <stdio.h>

struct play_options {
    uint64_t seed;
    FILE *timeline; /* or NULL. What it shows has no effect on the run. */
    bool logs;
    bool messages;
};

struct outcome {
    bool failed;
    struct problem problem;
    uint64_t digest; /* of every message delivered, with its time */
    uint64_t messages;
    uint64_t commands; /* from hosts, without the audit's */
    uint64_t duration_ns;
};

void play(const struct scenario *scenario, const struct play_options *options,
          struct outcome *outcome);
