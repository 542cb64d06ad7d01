/*
 * Chooses a new volume's owner and drives, or checks the user's choice, under two rules:
 *
 *  1. The owner holds none of the members. It is only a preference if no owner could meet it, and
 *     with failure domain `drive`.
 *  2. No failure domain, and no target of network drives, holds more members of a group than the
 *     level can lose.
 *
 * It keeps within the objectives, of which confinement and a local copy set rule 1 aside.
 */
#pragma once

#include "cluster/outlook.h"
#include "proto/admin.h"

/* Given the rest of volume->spec, sets the owner, the home and each member's drive. */
bool placement_choose(const struct outlook *outlook, const struct volume_create *request,
                      struct map_volume *volume, struct problem *problem);

bool placement_keeps_rule_2(const struct cluster_map *map, const struct map_volume *volume);

/* The node of that name, if it can be given a volume now. */
const struct map_node *placement_owner_named(const struct outlook *outlook, const char *name,
                                             struct problem *problem);
