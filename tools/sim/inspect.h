/* Reads the drives of a world directly, in the formats of raid/, with no help from any node. */
#pragma once

#include "tools/sim/world.h"

/* Fails the run unless every stripe of every volume sums to zero. The cluster must be at rest. */
bool inspect_parity(struct world *world);
