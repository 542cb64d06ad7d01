#include "cluster/pace.h"

struct volume_pace pace_of_settings(const struct cluster_settings *settings)
{
    uint64_t floor = settings->rebuild_floor_bytes_per_second;
    uint64_t cap = settings->rebuild_cap_bytes_per_second;
    return (struct volume_pace){.floor_bytes_per_second = cap != 0 ? MIN(floor, cap) : floor,
                                .cap_bytes_per_second = cap,
                                .held = settings->rebuild_paused};
}

/* A whole volume that is only being rebalanced gives way to every other. */
static int32_t protection_of(const struct outlook *outlook, const struct map_volume *volume,
                             const struct volume_report *report)
{
    const struct layout *layout = &volume->spec.layout;
    uint32_t sound = outlook_sound_roles(outlook, volume, report);
    if (volume->rebalancing != 0 && sound == bits_below(layout->members_count))
        return INT32_MAX;
    return roles_to_spare(layout_grouping(layout), sound);
}

/* A dead drive is not shared: all of its members rebuild at once. */
static void note_rebuild(struct pace_round *round, const struct map_volume *volume,
                         const struct volume_report *report)
{
    const struct outlook *outlook = round->outlook;
    int32_t protection = protection_of(outlook, volume, report);
    EACH_BIT (slot, layout_slots(&volume->spec.layout)) {
        const struct map_drive *drive = map_member_drive(outlook->map, volume, slot);
        int32_t *least = &round->least_protection[drive - outlook->map->drives];
        if (drive->order != ORDER_FAIL && outlook_drive_health(outlook, drive) == DRIVE_OK)
            *least = MIN(*least, protection);
    }
}

/* Only a volume that is getting on holds others up, so nobody waits for one that is stuck. */
static void survey(struct pace_round *round)
{
    const struct outlook *outlook = round->outlook;
    const struct cluster_map *map = outlook->map;
    round->least_protection = allocate(map->drives_count, sizeof(*round->least_protection));
    for (uint32_t i = 0; i < map->drives_count; i++)
        round->least_protection[i] = INT32_MAX;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        const struct volume_progress *progress = outlook_progress(outlook, volume);
        if (progress != NULL && progress->activity == ACTIVITY_REBUILD && !progress->held &&
            outlook_serving(outlook, volume))
            note_rebuild(round, volume, outlook_owner_report(outlook, volume));
    }
}

struct volume_pace pace_of_rebuild(struct pace_round *round, const struct map_volume *volume,
                                   const struct volume_report *report)
{
    const struct cluster_map *map = round->outlook->map;
    struct volume_pace pace = pace_of_settings(&map->settings);
    if (round->least_protection == NULL)
        survey(round);
    int32_t protection = protection_of(round->outlook, volume, report);
    EACH_BIT (slot, layout_slots(&volume->spec.layout))
        pace.held |=
            round->least_protection[map_member_drive(map, volume, slot) - map->drives] < protection;
    return pace;
}

void pace_end(struct pace_round *round)
{
    free(round->least_protection);
    round->least_protection = NULL;
}
