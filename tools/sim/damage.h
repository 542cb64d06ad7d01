/* Harm to chosen parts of a drive: pages that cannot be read, and bits that flip unnoticed. */
#pragma once

#include "tools/sim/world.h"

/* A spoil, corrupt or rot step. It reaches the members of the world's volumes on that drive. */
void damage_apply(struct world *world, const struct step *step);

/* Makes the drive's records readable again, and its `chunks` if asked. Undoes rot, but no other
 * flipped bits. */
void damage_mend(struct world *world, uint32_t node, uint32_t drive, bool chunks);

/* The member's spoilt chunks go with it, or they would harm the records of another, unaccounted. */
void damage_erase(const struct world *world, const struct uuid *member);

/* Whether any page of the volume's chunks that was spoilt still is. */
bool damage_remains(const struct world *world, uint32_t volume);
