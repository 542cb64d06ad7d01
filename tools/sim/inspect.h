/* Reads the drives of a world directly, in the formats of raid/, with no help from any node. */
#pragma once

#include "tools/sim/world.h"

/* Fails the run unless every stripe sums to zero. The volume must be online, and have no I/O. */
bool inspect_parity(struct world *world, uint32_t volume);
