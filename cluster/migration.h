/*
 * Migrations in the map. A volume that changes its layout gets a **destination**: a second record,
 * with its own members and namespace id, which its owner runs and repairs like any volume but no
 * host sees. The volume itself stays whole until the two records exchange their layouts.
 */
#pragma once

#include "cluster/map.h"
#include "cluster/outlook.h"

/* NULL unless it is migrating. */
struct map_volume *migration_destination(const struct cluster_map *map,
                                         const struct map_volume *volume);

/* The volume that operators know this record by: itself, or that whose destination it is. */
const struct map_volume *migration_principal(const struct cluster_map *map,
                                             const struct map_volume *record);

/*
 * `planned` is as for a new volume, with the size and the blocks of the one that migrates. Its
 * home, objectives and failure domain become that volume's at the end. Pointers to the draft's
 * volumes are void afterwards.
 */
void migration_begin(struct cluster_map *draft, struct map_volume *volume,
                     const struct map_volume *planned);

void migration_cancel(struct cluster_map *draft, struct map_volume *volume);

/* Whether it has all its redundancy, and no member is moving. */
bool migration_may_switch_to(const struct outlook *outlook, const struct map_volume *destination);

/* On the word of its owner that the destination is in step. */
void migration_switch(struct cluster_map *draft, struct map_volume *volume);

/* Once it has served from its new layout, lets the old one be erased. */
void migration_release_old(struct cluster_map *draft, const struct map_volume *volume);
bool migration_keeps_old(const struct cluster_map *map, const struct map_volume *volume);

/* Gives each destination its volume's owner, or deletes it with that. Call it before every swap. */
void migration_align(struct cluster_map *draft);
