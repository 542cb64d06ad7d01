#include "tools/sim/aim.h"

#include "cluster/map.h"
#include "cluster/text.h"
#include "proto/codec.h"
#include "tools/sim/errand.h"

struct objectives aim_objectives(const struct shape *shape, enum aim aim, uint32_t node)
{
    struct objectives objectives = {.local_copy = aim == AIM_LOCAL_COPY};
    if (aim == AIM_CONFINED)
        machine_format(shape, node, objectives.confined_to);
    objectives.tiers_count = aim == AIM_TIER_0 || aim == AIM_TIER_1;
    if (objectives.tiers_count > 0)
        TEXT_SET(objectives.tiers[0], "%d", aim == AIM_TIER_1);
    return objectives;
}

void aim_apply(struct world *world, uint32_t volume, enum aim aim)
{
    uint32_t home = world_node_with_id(world, world_volume(world, volume)->home);
    world->wishes.volumes[volume].aim =
        (struct aim_wish){true, aim_objectives(&world->shape, aim, home)};
}

static bool differs(const struct aim_wish *wish, const struct map_volume *record)
{
    return wish->given && record != NULL &&
           !record_equal(objectives_schema(), &record->spec.objectives, &wish->objectives);
}

bool aim_pursue(struct world *world, uint32_t volume, bool sending)
{
    const struct aim_wish *wish = &world->wishes.volumes[volume].aim;
    const struct map_volume *record = world_volume(world, volume);
    const struct map_volume *destination = lineage_destination(world, volume);
    bool lacking = differs(wish, record) || differs(wish, destination);
    if (!lacking || !sending || destination != NULL)
        return lacking;
    struct admin_request request = {
        .command = ADMIN_VOLUME_SET,
        .set = {.objectives = wish->objectives,
                .values_count = 3,
                .values = {{.key = KEY_TIER}, {.key = KEY_CONFINE_TO}, {.key = KEY_LOCAL_COPY}}}};
    memcpy(request.set.name, record->spec.name, NAME_BYTES);
    errand_send(world, world_any_live_node(world), &request);
    return true;
}

static uint32_t roles_in_tier(const struct cluster_map *map, const struct map_volume *record,
                              const char *tier)
{
    uint32_t roles = 0;
    for (uint32_t role = 0; role < record->spec.layout.members_count; role++)
        if (strcmp(map_member_drive(map, record, role)->tier, tier) == 0)
            roles |= bit_of(role);
    return roles;
}

static bool has_one_in_each_group(const struct layout *layout, uint32_t roles)
{
    for (uint32_t role = 0; role < layout->members_count; role++)
        if (count_bits(roles & group_of(layout_grouping(layout), role)) != 1)
            return false;
    return true;
}

bool aim_is_met(const struct world *world, uint32_t volume)
{
    const struct cluster_map *map = &world->map;
    const struct map_volume *record = world_volume(world, volume);
    const struct objectives *objectives = &record->spec.objectives;
    uint32_t all = bits_below(record->spec.layout.members_count);
    uint32_t at_home = map_roles_on(map, record, record->home);
    if (differs(&world->wishes.volumes[volume].aim, record))
        return false;
    if (objectives->tiers_count > 0)
        return roles_in_tier(map, record, objectives->tiers[0]) == all;
    if (objectives->confined_to[0] != '\0')
        return at_home == all && record->owner == record->home &&
               strcmp(map_node(map, record->home)->name, objectives->confined_to) == 0;
    return !objectives->local_copy || has_one_in_each_group(&record->spec.layout, at_home);
}
