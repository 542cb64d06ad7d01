/* What all hosts get from a volume, in simulated time, for the expectations about its speed. */
#pragma once

#include "tools/sim/scenario.h"

struct world;

enum {
    GAUGE_STEPS = 16, /* of latency, in each doubling */
    GAUGE_BUCKETS = 40 * GAUGE_STEPS,
};

struct gauge {
    uint64_t commands;
    uint64_t bytes;
    uint32_t latencies[GAUGE_BUCKETS];
    uint64_t timed_p99_ns; /* these two are as of the last `timed` */
    uint64_t timed_iops;
};

static inline bool condition_is_gauged(enum condition condition)
{
    return condition >= CONDITION_AT_LIMIT && condition <= CONDITION_FED;
}

void gauge_note(struct gauge *gauge, uint64_t bytes, uint64_t latency_ns);

/* As the step begins, and when its time is up. The second fails the run if it is not met. */
void gauge_begin(struct gauge *gauge);
void gauge_judge(struct world *world, const struct step *step, uint32_t volume);

/* Whether its owner has the limits that the operator has asked for. */
bool gauge_limits_are_in_force(const struct world *world, uint32_t volume);
