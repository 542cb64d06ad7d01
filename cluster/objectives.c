#include "cluster/objectives.h"

#include "cluster/migration.h"
#include "cluster/text.h"
#include "proto/adoption.h"

bool tier_check(const char *tier, struct problem *problem)
{
    if (strlen(tier) >= TIER_BYTES)
        return refuse(problem, "'%.64s' is too long for a tier; use at most %d characters", tier,
                      TIER_BYTES - 1);
    if (strcmp(tier, "any") == 0 || strcmp(tier, "none") == 0)
        return refuse(problem, "'%s' cannot name a tier, as it lifts the objective; choose another",
                      tier);
    return name_check("tier", tier, &(struct problem){0}) ||
           refuse(problem,
                  "'%s' cannot name a tier; use letters, digits, '.', '_' or '-', starting with a "
                  "letter or digit",
                  tier);
}

static bool has_tier(const struct cluster_map *map, const char *tier)
{
    for (uint32_t i = 0; i < map->drives_count; i++)
        if (strcmp(map->drives[i].tier, tier) == 0)
            return true;
    return false;
}

bool objectives_check(const struct cluster_map *map, const struct objectives *objectives,
                      const struct layout *layout, struct problem *problem)
{
    for (uint32_t i = 0; i < objectives->tiers_count; i++) {
        if (!tier_check(objectives->tiers[i], problem))
            return false;
        if (!has_tier(map, objectives->tiers[i]))
            return refuse(problem, "no drive is in tier %s; see braid drive list",
                          objectives->tiers[i]);
    }
    if (objectives_confine(objectives) && map_node_named(map, objectives->confined_to) == NULL)
        return refuse(problem, "there is no node '%s'; see braid node list",
                      objectives->confined_to);
    if (objectives->local_copy && objectives_confine(objectives))
        return refuse(problem, "a confined volume has no remote copy; leave out local-copy or "
                               "confine-to");
    if (objectives->local_copy && layout->level != RAID_1 && layout->level != RAID_10)
        return refuse(problem, "only a mirror has a local copy; it needs --raid 1 or --raid 10");
    return true;
}

bool objectives_allow_tier(const struct objectives *objectives, const struct map_drive *drive)
{
    for (uint32_t i = 0; i < objectives->tiers_count; i++)
        if (strcmp(objectives->tiers[i], drive->tier) == 0)
            return true;
    return objectives->tiers_count == 0;
}

static uint16_t id_of(const struct cluster_map *map, const char *name)
{
    const struct map_node *node = name[0] != '\0' ? map_node_named(map, name) : NULL;
    return node != NULL ? node->id : 0;
}

bool objectives_allow_node(const struct cluster_map *map, const struct objectives *objectives,
                           const struct map_drive *drive)
{
    return !objectives_confine(objectives) ||
           drive_is_inside(drive, id_of(map, objectives->confined_to));
}

/* Of the roles in `arriving`, the newcomers count in place of the holders. */
static bool suits_beside(const struct cluster_map *map, const struct map_volume *volume,
                         uint32_t role, uint32_t arriving, const struct map_drive *drive)
{
    EACH_BIT (other, group_of(layout_grouping(&volume->spec.layout), role) & ~bit_of(role)) {
        uint32_t slot = has_bit(arriving, other) ? newcomer_slot(other) : other;
        if (drive_is_inside(map_member_drive(map, volume, slot), volume->home))
            return drive->node != volume->home;
    }
    return drive_is_inside(drive, volume->home);
}

bool objectives_allow_copy(const struct cluster_map *map, const struct map_volume *volume,
                           uint32_t role, const struct map_drive *drive)
{
    if (!volume->spec.objectives.local_copy)
        return true;
    uint32_t arriving = newcomers_in(layout_slots(&volume->spec.layout)) & ~volume->withdrawn;
    return suits_beside(map, volume, role, arriving, drive);
}

slot_set objectives_stray_slots(const struct cluster_map *map, const struct map_volume *volume)
{
    const struct objectives *objectives = &volume->spec.objectives;
    slot_set strays = 0;
    EACH_BIT (slot, objectives_exist(objectives) ? layout_slots(&volume->spec.layout) : 0) {
        const struct map_drive *drive = map_member_drive(map, volume, slot);
        if (!objectives_allow_tier(objectives, drive) ||
            !objectives_allow_node(map, objectives, drive) ||
            !objectives_allow_copy(map, volume, slot_role(slot), drive))
            strays |= bit_of(slot);
    }
    return strays;
}

static bool check_holder(const struct cluster_map *map, const struct map_volume *volume,
                         const struct objectives *objectives, uint32_t role,
                         struct problem *problem)
{
    const struct map_drive *drive = map_member_drive(map, volume, role);
    const char *home = map_node_name(map, volume->home);
    char name[DRIVE_NAME_BYTES];
    if (!objectives_allow_tier(objectives, drive))
        return refuse(problem, "its member on %s is in tier %s", map_drive_name(map, drive, name),
                      drive->tier);
    if (!objectives_allow_node(map, objectives, drive))
        return refuse(problem, "its member on %s is not inside %s",
                      map_drive_name(map, drive, name), objectives->confined_to);
    if (!objectives->local_copy || suits_beside(map, volume, role, 0, drive))
        return true;
    if (drive_is_inside(drive, volume->home))
        return refuse(problem, "it has more than one copy on its home %s", home);
    return refuse(problem, "it lacks a copy inside its home %s", home);
}

bool objectives_are_met(const struct cluster_map *map, const struct map_volume *volume,
                        const struct objectives *objectives, struct problem *problem)
{
    uint32_t members = objectives_exist(objectives) ? volume->spec.layout.members_count : 0;
    for (uint32_t role = 0; role < members; role++)
        if (!check_holder(map, volume, objectives, role, problem))
            return false;
    return !objectives_confine(objectives) || volume->home == id_of(map, objectives->confined_to) ||
           refuse(problem, "its home is %s", map_node_name(map, volume->home));
}

uint16_t objectives_pinned_node(const struct cluster_map *map, const struct map_volume *volume)
{
    const struct volume_spec *spec = &migration_principal(map, volume)->spec;
    return id_of(map, adoption_pins_owner(spec) ? spec->source.node : spec->objectives.confined_to);
}

bool refuse_pinned(const struct cluster_map *map, const struct map_volume *volume,
                   struct problem *problem)
{
    const struct volume_spec *spec = &migration_principal(map, volume)->spec;
    if (adoption_pins_owner(spec))
        return refuse(problem,
                      "volume %s stays on %s until its source there has been copied; see braid "
                      "volume show %s",
                      spec->name, spec->source.node, spec->name);
    return refuse(problem,
                  "volume %s is confined to %s; move its data first with braid volume set %s "
                  "confine-to=NODE or confine-to=none",
                  spec->name, spec->objectives.confined_to, spec->name);
}

static void append(char text[PROBLEM_BYTES], const char *separator, const char *label,
                   const char *value)
{
    size_t length = strlen(text);
    text_set(text + length, PROBLEM_BYTES - length, "%s%s%s", length > 0 ? separator : "", label,
             value);
}

const char *objectives_format(const struct objectives *objectives, char text[PROBLEM_BYTES])
{
    text[0] = '\0';
    for (uint32_t i = 0; i < objectives->tiers_count; i++)
        append(text, ",", i == 0 ? "tier " : "", objectives->tiers[i]);
    if (objectives_confine(objectives))
        append(text, ", ", "confined to ", objectives->confined_to);
    if (objectives->local_copy)
        append(text, ", ", "local copy", "");
    if (!objectives_exist(objectives))
        append(text, "", "none", "");
    return text;
}
