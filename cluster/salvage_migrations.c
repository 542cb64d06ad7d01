/*
 * The destinations of a salvaged map. Until one has served in its volume's place, its members speak
 * of it as a volume of its own, so it may be found although it has long been switched or cancelled.
 */
#include "cluster/salvage_parts.h"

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

void salvage_migrations(struct salvage *salvage, const struct evidence *evidence)
{
    struct cluster_map *map = &salvage->map;
    for (uint32_t i = map->volumes_count; i-- > 0;) {
        struct map_volume *record = &map->volumes[i];
        if (volume_exists(record) && volume_is_destination(record) &&
            !settle_destination(map, evidence, record))
            memmove(record, record + 1, (--map->volumes_count - i) * sizeof(*record));
    }
}
