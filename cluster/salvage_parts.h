/* Shared by salvage*.c alone. */
#pragma once

#include "cluster/map.h"
#include "cluster/salvage.h"

struct evidence {
    const struct inventory *inventory;
    bool *drive_found; /* by position in the new map */
    uint32_t members_count;
    struct found_member *members; /* those on such drives, by UUID */
};

/* The slots whose members were found sound; and those that a label lists, sound or not. */
slot_set evidence_of(const struct evidence *evidence, const struct layout *layout);
slot_set evidence_lists(const struct evidence *evidence, const struct layout *layout);

/* Has it erased, unless the map orders that already or has no room to. */
void salvage_retire(struct cluster_map *map, const struct layout_member *member, uint64_t segments);

/* salvage_volumes.c */
void salvage_volumes(struct salvage *salvage, const struct evidence *evidence);

/* salvage_migrations.c */
bool salvage_is_old_layout(const struct map_volume *record);
void salvage_migrations(struct salvage *salvage, const struct evidence *evidence);

/* salvage_report.c */
void salvage_report_nodes(struct salvage *salvage, const struct evidence *evidence);
struct recovered_volume *salvage_report_volume(struct salvage *salvage,
                                               const struct evidence *evidence,
                                               const struct volume_spec *spec);

/* Whether the members that were not found could have served without those that were. */
static inline bool unseen_suffice(const struct layout *layout, slot_set found)
{
    return roles_suffice(layout_grouping(layout), roles_in(layout_slots(layout) & ~found));
}

static inline bool seen_suffice(const struct layout *layout, slot_set found)
{
    return roles_suffice(layout_grouping(layout), holders_in(found));
}
