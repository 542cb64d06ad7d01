/*
 * Spreads members and homes over the nodes and drives, moving little: see cluster/balance.h.
 *
 * One change of the map begins all of it. Each member that moves gets a newcomer, which
 * cluster/rebuild.c then treats like any other, and each owner follows its new home by failback.
 * A volume whose members move gets that home once they have.
 */
#pragma once

#include "cluster/outlook.h"
#include "proto/admin.h"

/*
 * Begins it in `draft`, a copy of the outlook's map, unless one is under way. Sets the report's
 * flags but not its lists. The newcomers' UUIDs come from `seed`.
 */
bool rebalance_draft(const struct outlook *outlook, const struct uuid *seed,
                     struct cluster_map *draft, struct rebalance_report *report,
                     struct problem *warning, struct problem *problem);

/* Refuses unless one is under way. */
bool rebalance_stop(struct cluster_map *draft, struct problem *problem);

/* Adds the moves that are under way in `map`, the outlook's or a draft. The caller frees them. */
void rebalance_list(const struct outlook *outlook, const struct cluster_map *map,
                    struct rebalance_report *report);

/* Answers a dry run. The caller frees the reply. */
void rebalance_preview(const struct outlook *outlook, struct admin_reply *reply);

bool rebalance_is_under_way(const struct cluster_map *map);

/* Notes that these roles' newcomers have become their holders. */
void rebalance_advance(const struct cluster_map *draft, struct map_volume *volume,
                       uint32_t promoted);

/* A copy of `usage`, as it would be if the moves were given up. The caller frees it. */
struct drive_usage *rebalance_usage_without(const struct cluster_map *map,
                                            const struct drive_usage *usage);

/* Its owner then withdraws those of its newcomers that no rebuild needs. */
static inline void rebalance_abandon(struct map_volume *volume)
{
    volume->rebalancing = 0;
    volume->next_home = 0;
}

static inline bool volume_is_rebalancing(const struct map_volume *volume)
{
    return volume_exists(volume) && volume->rebalancing != 0;
}
