/*
 * The device that vol1 is adopted from, if the shape has one: stamped blocks, holes, and perhaps
 * pages that cannot be read. The run fails if a node opens it for anything but reading.
 */
#pragma once

#include "proto/admin.h"
#include "tools/sim/model.h"
#include "tools/sim/scenario.h"

struct world;

struct adoptee {
    struct sim_device *device;
    struct sim_device *impostor;
    uint64_t frontier_block; /* hosts keep above it while the adoption lasts */
};

/* Makes the device, pauses the background copy, and turns vol1's creation into an adoption. */
bool adoptee_prepare(struct world *world, struct admin_request *creation);

void adoptee_apply(struct world *world, enum action action);

/* Left to themselves, hosts would have all of it copied at once. So each step opens up a little. */
void adoptee_stir(struct world *world);
void adoptee_confine(struct world *world, uint32_t volume, struct block_access *access);

/* Whether this stripe of the volume holds the last good copy of its record. */
bool adoptee_needs_stripe(const struct world *world, const struct map_volume *record,
                          uint64_t stripe);

/* Once an operator has had a say in whether to wait for the source, and until it is copied. */
bool adoptee_excuses_errors(const struct world *world, uint32_t volume);

/* For CONDITION_RELEASED and CONDITION_ADOPTED. */
bool adoptee_holds(const struct world *world, enum condition condition, uint32_t volume);

static inline bool action_is_on_source(enum action action)
{
    return action >= ACTION_HANG_SOURCE && action <= ACTION_MEND_SOURCE;
}
