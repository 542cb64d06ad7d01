/* Checks of what lies on the drives. */
#pragma once

#include "tools/sim/world.h"

/* Fails the run unless every row sums to zero. The volume must be online, and have no I/O. */
bool inspect_parity(struct world *world, uint32_t volume);

/* Whether each member, on its own, describes its volume as the map does, and as whole. */
bool inspect_superblocks(struct world *world, struct problem *problem);

/* Whether each drive of the map gives segments to its members alone, and none is retired. */
bool inspect_segments(struct world *world, struct problem *problem);
