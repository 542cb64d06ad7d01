/*
 * What a volume's objectives mean for its members and its owner:
 *
 *  - tiers:       every member is on a drive of one of them.
 *  - confinement: every member is inside that node, which is the owner.
 *  - local copy:  each mirror has one copy inside the volume's home, and the rest on other nodes.
 *
 * A network drive is inside no node.
 */
#pragma once

#include "cluster/map.h"

#define TIER_INSIDE "0"  /* the default for a drive inside a node */
#define TIER_NETWORK "1" /* and for a network drive */

bool tier_check(const char *tier, struct problem *problem);

/* Whether a volume of that layout can ask for them in this cluster, room aside. */
bool objectives_check(const struct cluster_map *map, const struct objectives *objectives,
                      const struct layout *layout, struct problem *problem);

bool objectives_allow_tier(const struct objectives *objectives, const struct map_drive *drive);
bool objectives_allow_node(const struct cluster_map *map, const struct objectives *objectives,
                           const struct map_drive *drive);

/* As far as the local copy goes, given where the role's fellow copies are, or are going. */
bool objectives_allow_copy(const struct cluster_map *map, const struct map_volume *volume,
                           uint32_t role, const struct map_drive *drive);

/* The members that are not where they belong. Any copy of a mirror could become its local one. */
slot_set objectives_stray_slots(const struct cluster_map *map, const struct map_volume *volume);

/* Whether the volume's holders and home meet these objectives, or else how they do not. */
bool objectives_are_met(const struct cluster_map *map, const struct map_volume *volume,
                        const struct objectives *objectives, struct problem *problem);

/* The only node that may be given the volume: its source's or its confinement's. Else 0. */
uint16_t objectives_pinned_node(const struct cluster_map *map, const struct map_volume *volume);

/* Refuses with what pins the volume, and what would free it. */
bool refuse_pinned(const struct cluster_map *map, const struct map_volume *volume,
                   struct problem *problem);

/* As "tier 0,1, local copy", or "none". Returns `text`. */
const char *objectives_format(const struct objectives *objectives, char text[PROBLEM_BYTES]);
#define OBJECTIVES_TEXT(objectives) objectives_format((objectives), (char[PROBLEM_BYTES]){0})

static inline bool objectives_confine(const struct objectives *objectives)
{
    return objectives->confined_to[0] != '\0';
}

static inline bool objectives_exist(const struct objectives *objectives)
{
    return objectives->tiers_count > 0 || objectives_confine(objectives) || objectives->local_copy;
}

/* The one in force: within one node, only drives fail apart. */
static inline enum failure_domain failure_domain_of(const struct volume_spec *spec)
{
    return objectives_confine(&spec->objectives) ? DOMAIN_DRIVE : spec->failure_domain;
}

static inline bool drive_is_inside(const struct map_drive *drive, uint16_t node)
{
    return drive->node == node && drive->remote.host == 0;
}
