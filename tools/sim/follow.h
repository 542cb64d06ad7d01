/* Follows the store's map: tells the timeline where members go, and checks each change. */
#pragma once

#include "tools/sim/world.h"

/* The world has just read its map, and had `previous` until then. */
void follow_map(struct world *world, const struct cluster_map *previous);
