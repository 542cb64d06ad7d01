#include "cluster/relocation.h"

struct relocation relocation_begin(const struct outlook *outlook)
{
    return (struct relocation){outlook, map_usage(outlook->map)};
}

void relocation_end(struct relocation *relocation)
{
    free(relocation->usage);
    relocation->usage = NULL;
}

static struct drive_usage *usage_of(const struct relocation *relocation,
                                    const struct map_drive *drive)
{
    return &relocation->usage[drive - relocation->outlook->map->drives];
}

/* The other roles in the drive's domain. Either of a role's two members may be the one to stay. */
static uint32_t roles_beside(const struct cluster_map *map, const struct map_volume *volume,
                             uint32_t role, const struct map_drive *drive)
{
    uint32_t roles = 0;
    EACH_BIT (slot, layout_slots(&volume->spec.layout))
        if (same_domain(map, failure_domain_of(&volume->spec), map_member_drive(map, volume, slot),
                        drive))
            roles |= bit_of(slot_role(slot));
    return roles & ~bit_of(role);
}

static uint32_t roles_on_target(const struct cluster_map *map, const struct map_volume *volume,
                                uint32_t role, const struct map_drive *drive)
{
    uint32_t roles = 0;
    EACH_BIT (slot, drive->remote.host != 0 ? layout_slots(&volume->spec.layout) : 0)
        if (same_target(failure_domain_of(&volume->spec), drive,
                        map_member_drive(map, volume, slot)))
            roles |= bit_of(slot_role(slot));
    return roles & ~bit_of(role);
}

enum fitness relocation_fitness(const struct relocation *relocation,
                                const struct map_volume *volume, uint32_t role,
                                const struct map_drive *drive)
{
    const struct outlook *outlook = relocation->outlook;
    const struct layout *layout = &volume->spec.layout;
    if (map_slot_on(volume, drive) != SLOTS_MAX)
        return UNFIT_OCCUPIED;
    enum fitness fitness = fitness_of(outlook, &volume->spec, drive, usage_of(relocation, drive));
    if (fitness != FIT)
        return fitness;
    if (!objectives_allow_copy(outlook->map, volume, role, drive))
        return UNFIT_COPY;
    if (outlook_staying(outlook, volume->owner) && !outlook_reaches(outlook, volume->owner, drive))
        return UNFIT_REACH;
    uint32_t group = group_of(layout_grouping(layout), role);
    uint32_t most = domain_members_max(layout);
    if (count_bits(roles_beside(outlook->map, volume, role, drive) & group) >= most)
        return UNFIT_DOMAIN;
    return count_bits(roles_on_target(outlook->map, volume, role, drive) & group) < most
               ? FIT
               : UNFIT_TARGET;
}

/* Drives that are taking in few members come first, so that rebuilds run side by side. */
static bool is_better_target(const struct relocation *relocation, const struct map_volume *volume,
                             uint32_t role, const struct map_drive *a, const struct map_drive *b)
{
    const struct cluster_map *map = relocation->outlook->map;
    const struct uuid *named = &map_member_drive(map, volume, role)->replace_with;
    const struct drive_usage *a_usage = usage_of(relocation, a);
    const struct drive_usage *b_usage = usage_of(relocation, b);
    const uint64_t costs[][2] = {
        {!uuid_equal(&a->uuid, named), !uuid_equal(&b->uuid, named)},
        {a->node == volume->home, b->node == volume->home},
        {!a->spare, !b->spare},
        {count_bits(roles_beside(map, volume, role, a)),
         count_bits(roles_beside(map, volume, role, b))},
        {a_usage->newcomers, b_usage->newcomers},
        {a_usage->members, b_usage->members},
        {drive_free_bytes(b, b_usage), drive_free_bytes(a, a_usage)},
    };
    return is_cheaper_drive(map, a, b, costs, COUNT_OF(costs));
}

static const struct map_drive *best_target(const struct relocation *relocation,
                                           const struct map_volume *volume, uint32_t role)
{
    const struct cluster_map *map = relocation->outlook->map;
    const struct map_drive *best = NULL;
    for (uint32_t i = 0; i < map->drives_count; i++) {
        const struct map_drive *drive = &map->drives[i];
        if (relocation_fitness(relocation, volume, role, drive) == FIT &&
            (best == NULL || is_better_target(relocation, volume, role, drive, best)))
            best = drive;
    }
    return best;
}

static bool is_lost(const struct outlook *outlook, const struct map_volume *volume, uint32_t role)
{
    const struct map_drive *drive = map_member_drive(outlook->map, volume, role);
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    return drive->order == ORDER_FAIL || outlook_drive_health(outlook, drive) != DRIVE_OK ||
           (report_is_serving(volume, report) &&
            !has_bit(outlook_sound_roles(outlook, volume, report), role));
}

const struct map_drive *relocation_pick(const struct relocation *relocation,
                                        const struct map_volume *volume, uint32_t role)
{
    const struct map_drive *best = best_target(relocation, volume, role);
    if (best != NULL || !objectives_exist(&volume->spec.objectives) ||
        !is_lost(relocation->outlook, volume, role))
        return best;
    struct map_volume yielding = *volume;
    yielding.spec.objectives.local_copy = false;
    best = best_target(relocation, &yielding, role);
    yielding.spec.objectives.tiers_count = 0;
    return best != NULL ? best : best_target(relocation, &yielding, role);
}

const struct map_drive *relocation_pick_for_stray(const struct relocation *relocation,
                                                  const struct map_volume *volume, uint32_t role)
{
    return has_bit(objectives_stray_slots(relocation->outlook->map, volume), role)
               ? best_target(relocation, volume, role)
               : NULL;
}

bool relocation_can_meet(const struct relocation *relocation, const struct map_volume *volume)
{
    const struct cluster_map *map = relocation->outlook->map;
    if (objectives_stray_slots(map, volume) == 0)
        return true;
    struct map_volume trial = *volume;
    struct layout *layout = &trial.spec.layout;
    for (uint32_t role = 0; role < layout->members_count; role++)
        layout_set_newcomer(layout, role, NULL);
    for (uint32_t role = 0; role < layout->members_count; role++) {
        const struct layout_member *newcomer =
            layout_slot(&volume->spec.layout, newcomer_slot(role));
        if (newcomer != NULL && !has_bit(volume->withdrawn, role))
            layout->members[role] = *newcomer;
    }
    for (uint32_t role = 0; role < layout->members_count; role++) {
        const struct map_drive *drive = relocation_pick_for_stray(relocation, &trial, role);
        if (drive != NULL)
            layout->members[role].drive = drive->uuid;
    }
    return objectives_stray_slots(map, &trial) == 0;
}

void relocation_take(struct relocation *relocation, const struct map_volume *volume,
                     const struct map_drive *drive)
{
    struct drive_usage *usage = usage_of(relocation, drive);
    usage->members++;
    usage->newcomers++;
    usage->segments += drive_segments_for(drive, &volume->spec.layout);
}
