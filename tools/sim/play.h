/* One simulated run: build the cluster, play the scenario under load, then audit what is left. */
#pragma once

#include "tools/sim/marks.h"
#include "tools/sim/scenario.h"

#include <stdio.h>

struct play_options {
    uint64_t seed;
    FILE *timeline; /* or NULL. What it shows has no effect on the run. */
    bool logs;
    bool messages;
    const char *trace; /* or NULL: the file in which to record the nodes, again with no effect */
};

struct outcome {
    bool failed;
    bool unmet; /* what failed is an expectation among the steps */
    bool died;  /* its process did, so only the problem is known */
    struct problem problem;
    uint64_t digest; /* of every message delivered, with its time */
    uint64_t messages;
    uint64_t commands; /* from hosts, without the audit's */
    uint64_t duration_ns;
    uint32_t steps;  /* that were begun */
    uint32_t faults; /* among them */
    struct mark_set marks;
};

void play(const struct scenario *scenario, const struct play_options *options,
          struct outcome *outcome);
