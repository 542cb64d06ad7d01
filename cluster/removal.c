#include "cluster/removal.h"

static bool is_needed(const struct cluster_map *map, const struct map_drive *drive)
{
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (volume_exists(&map->volumes[i]) && map_slot_on(&map->volumes[i], drive) != SLOTS_MAX)
            return true;
    return false;
}

static bool has_remains(const struct cluster_map *map, const struct map_drive *drive)
{
    struct drive_usage *usage = map_usage(map);
    uint32_t members = usage[drive - map->drives].members;
    free(usage);
    return members > 0;
}

/* Its own node does this, or any node if that one is down. */
bool removal_is_due(const struct outlook *outlook, const struct map_drive *drive)
{
    if ((drive->order != ORDER_REMOVE && !drive->then_remove) ||
        (drive->node != outlook->self && !outlook_agreed_down(outlook, drive->node)) ||
        is_needed(outlook->map, drive))
        return false;
    return drive->then_remove ||
           (outlook_drive_health(outlook, drive) != DRIVE_OK && has_remains(outlook->map, drive));
}

static void forget_remains(struct cluster_map *draft, const struct map_drive *drive)
{
    for (uint32_t i = 0; i < draft->volumes_count; i++) {
        uint32_t slot = map_slot_on(&draft->volumes[i], drive);
        if (!volume_exists(&draft->volumes[i]) && slot != SLOTS_MAX)
            draft->volumes[i].erased_members |= bit_of(slot);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < draft->retired_count; i++)
        if (!uuid_equal(&draft->retired[i].member.drive, &drive->uuid))
            draft->retired[kept++] = draft->retired[i];
    draft->retired_count = kept;
}

void removal_advance(struct cluster_map *draft, const struct uuid *uuid)
{
    struct map_drive *drive = map_drive(draft, uuid);
    if (!drive->then_remove)
        forget_remains(draft, drive);
    drive->order = ORDER_REMOVE;
    drive->then_remove = false;
}
