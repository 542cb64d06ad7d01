/* Shared by the files that place a new volume. */
#pragma once

#include "cluster/fitness.h"
#include "cluster/placement.h"

struct placement {
    const struct outlook *outlook;
    const struct cluster_map *map;
    const struct volume_create *request;
    const struct volume_spec *spec;
    struct grouping grouping;
    struct drive_usage *usage;
    uint32_t node_members[NODES_MAX + 1];
    uint32_t node_homes[NODES_MAX + 1];
    uint32_t count;
    const struct map_drive *chosen[MEMBERS_MAX];
};

/* placement.c */
uint32_t placement_chosen_on(const struct placement *plan, uint16_t node);
bool placement_pick_drives(struct placement *plan, uint16_t owner);

/* placement_owner.c. Leaves `owner` alone if neither the request nor a confinement names one. */
bool placement_find_named_owner(const struct placement *plan, const struct map_node **owner,
                                struct problem *problem);
const struct map_node *placement_pick_owner(struct placement *plan);

/* Picks the drives anew to suit that owner, or checks those that were listed. */
bool placement_settle_owner(struct placement *plan, const struct map_node *owner,
                            struct problem *problem);
