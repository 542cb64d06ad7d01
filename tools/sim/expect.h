/*
 * Expectations. A volume's state is what its owner in the store's map last reported, and offline
 * if that node is not running: the truth, which any one node's status may lag behind.
 */
#pragma once

#include "tools/sim/world.h"

struct expectation {
    const struct step *step; /* borrowed */
    uint64_t began_ns;
    uint64_t epochs[SIM_VOLUMES_MAX];
    uint64_t recoveries[SIM_VOLUMES_MAX]; /* as the world had counted them then */
    struct member_reads reads;            /* likewise */
};

struct expectation expectation_begin(struct world *world, const struct step *step);

/* Whether it has been met. Once it no longer can be, the run fails. */
bool expectation_check(struct world *world, const struct expectation *expectation);

/* Whether it is whole, and has no I/O: hosts are idle, or it began to serve this instant. */
bool volume_is_at_rest(const struct world *world, uint32_t volume);

static inline uint64_t expectation_deadline_ns(const struct expectation *expectation)
{
    return expectation->began_ns + expectation->step->within_ns;
}
