/*
 * The destinations of a salvaged map. Until one has served in its volume's place, its members speak
 * of it as a volume of its own, so it may be found although it has long been switched or cancelled.
 */
#include "cluster/salvage_parts.h"
#include "proto/codec.h"
#include "reactor/base.h"

#include <string.h>

/* The members that bear this record's UUID are no longer its own, but the volume's. */
bool salvage_is_old_layout(const struct map_volume *record)
{
    const struct volume_spec *spec = &record->spec;
    return !volume_exists(record) && !uuid_is_zero(&spec->layout.uuid) &&
           !uuid_equal(&spec->layout.uuid, &spec->uuid);
}

/* Its holders are enough to serve, and nobody can have served without them. */
static bool is_last_word(const struct evidence *evidence, const struct map_volume *volume)
{
    slot_set found = evidence_of(evidence, &volume->spec.layout);
    return seen_suffice(&volume->spec.layout, found) &&
           !unseen_suffice(&volume->spec.layout, found);
}

/* Returns whether the map keeps it. One that might hold the only data is left as it is on its
 * drives. */
static bool settle_destination(const struct cluster_map *map, const struct evidence *evidence,
                               struct map_volume *destination)
{
    const struct map_volume *volume = map_volume(map, &destination->spec.destination_of);
    if (volume == NULL || uuid_equal(&volume->spec.layout.uuid, &destination->spec.uuid))
        return false;
    if (volume_exists(volume) && uuid_equal(&volume->spec.destination, &destination->spec.uuid))
        return true;
    bool was_known =
        map_volume(inventory_map(evidence->inventory), &destination->spec.uuid) != NULL;
    destination->phase = PHASE_DELETING;
    destination->spec.destination_of = (struct uuid){0};
    return was_known || !volume_exists(volume) || is_last_word(evidence, volume);
}

static bool has_nsid(const struct cluster_map *map, uint32_t nsid)
{
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (map->volumes[i].spec.nsid == nsid)
            return true;
    return false;
}

/* Members told of a switch that the copy lacks. As after any, the old ones wait for their turn. */
static void keep_old_layout(struct cluster_map *map, const struct map_volume *copied)
{
    const struct map_volume *volume = map_volume(map, &copied->spec.uuid);
    if (volume == NULL || !volume_is_shown(volume) || map->volumes_count >= VOLUMES_MAX)
        return;
    const struct uuid *layout = &volume->spec.layout.uuid;
    if (uuid_is_zero(layout) || uuid_equal(layout, &copied->spec.layout.uuid) ||
        map_volume(map, layout) != NULL)
        return;
    struct map_volume old = {.spec = copied->spec,
                             .phase = PHASE_DELETING,
                             .home = volume->home,
                             .owner = volume->owner,
                             .epoch = 1,
                             .visible_bytes = copied->spec.size_bytes};
    old.spec.uuid = *layout;
    old.spec.destination = (struct uuid){0};
    old.spec.destination_of = volume->spec.uuid;
    old.spec.source = (struct adopted_source){0};
    if (uuid_is_zero(&old.spec.layout.uuid))
        old.spec.layout.uuid = volume->spec.uuid;
    while (has_nsid(map, old.spec.nsid))
        old.spec.nsid = map->last_nsid = map->last_nsid % VOLUMES_MAX + 1;
    *RECORD_APPEND(map, volumes) = old;
}

/* It was being created, so it holds nothing, and nothing else would ever free its members. */
static void retire_if_unborn(struct cluster_map *map, const struct found_volume *found)
{
    const struct layout *layout = &found->spec.layout;
    if (found->stamp != 0 || uuid_is_zero(&found->spec.destination_of) ||
        found->spec.revision != 0 || map_volume(map, &found->spec.uuid) != NULL)
        return;
    EACH_BIT (slot, layout_slots(layout)) {
        const struct layout_member *member = layout_slot(layout, slot);
        const struct map_drive *drive = map_drive(map, &member->drive);
        if (drive != NULL)
            salvage_retire(map, member, drive_segments_for(drive, layout));
    }
}

void salvage_migrations(struct salvage *salvage, const struct evidence *evidence)
{
    struct cluster_map *map = &salvage->map;
    for (uint32_t i = map->volumes_count; i-- > 0;) {
        struct map_volume *record = &map->volumes[i];
        if (volume_exists(record) && volume_is_destination(record) &&
            !settle_destination(map, evidence, record))
            memmove(record, record + 1, (--map->volumes_count - i) * sizeof(*record));
    }
    const struct inventory *inventory = evidence->inventory;
    for (uint32_t i = 0; i < inventory_map(inventory)->volumes_count; i++)
        keep_old_layout(map, &inventory_map(inventory)->volumes[i]);
    for (uint32_t i = 0; i < inventory->volumes_count; i++)
        retire_if_unborn(map, &inventory->volumes[i]);
}
