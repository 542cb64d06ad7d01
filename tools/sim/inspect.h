/* Checks of what lies on the drives. */
#pragma once

#include "tools/sim/world.h"

/* Fails the run unless every row sums to zero. The volume must be online, and have no I/O. */
bool inspect_parity(struct world *world, uint32_t volume);

/*
 * Fails the run unless each current member of the layout that a volume migrates to holds what hosts
 * may read, and lists as lost only what it or the `source` layout is excused for.
 */
void inspect_copy(struct world *world, const struct map_volume *record,
                  const struct hazard *source);

/* Whether enough of its members are sound, and one of them says that it is the volume's. */
bool inspect_claim(const struct world *world, uint32_t volume);

/* Whether each member, on its own, describes its volume as the map does, and as whole. */
bool inspect_superblocks(struct world *world, struct problem *problem);

/* Whether each drive of the map gives segments to its members alone, and none is retired. */
bool inspect_segments(struct world *world, struct problem *problem);
