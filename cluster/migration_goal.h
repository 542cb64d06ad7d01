/* What a volume is to become: what a request asks for, and whatever else of the volume suits it. */
#pragma once

#include "cluster/map.h"
#include "proto/admin.h"

/*
 * Fills in `goal` as the request that would create such a volume, with an owner only if one was
 * asked for. Adds to `notice` the objectives that had to give way.
 */
void migration_goal(const struct cluster_map *map, const struct map_volume *volume,
                    const struct volume_migrate *request, struct volume_create *goal,
                    struct problem *notice);

/* The name of the node that must be its home, or "". */
const char *migration_goal_home(const struct volume_create *goal);

/* Whether the volume's present members will do. `shape` is the layout that the goal plans. */
bool migration_goal_is_met(const struct cluster_map *map, const struct map_volume *volume,
                           const struct volume_create *goal, const struct layout *shape);
