#include "cluster/migration_goal.h"

#include "cluster/objectives.h"
#include "cluster/placement.h"
#include "cluster/text.h"

#define OR_KEEP(value, kept) ((value) != 0 ? (value) : (kept))

static bool is_mirror(enum raid_level level)
{
    return level == RAID_1 || level == RAID_10;
}

/* 0 asks for the default. */
static uint32_t kept_parity(const struct layout *layout, const struct volume_create *goal)
{
    if (goal->level == RAID_1 && goal->drives_count > 0)
        return 0;
    bool alike =
        goal->level == layout->level || (is_mirror(goal->level) && is_mirror(layout->level));
    return alike ? layout->parity : 0;
}

static uint32_t kept_data(const struct layout *layout, const struct volume_create *goal)
{
    uint32_t parity = OR_KEEP(goal->parity, goal->level == RAID_6 || goal->level == RAID_EC ? 2
                                            : goal->level == RAID_0                         ? 0
                                                                                            : 1);
    struct layout trial = {.level = goal->level,
                           .data = layout->data,
                           .parity = parity,
                           .chunk_bytes = layout->chunk_bytes};
    bool can = goal->drives_count == 0 && layout_plan(&trial, 1, &(struct problem){0});
    return can ? layout->data : 0;
}

static void keep_shape(const struct volume_spec *spec, const struct volume_migrate *request,
                       struct volume_create *goal)
{
    memcpy(goal->name, spec->name, NAME_BYTES);
    goal->size_bytes = spec->size_bytes;
    goal->block_bytes = spec->block_bytes;
    goal->limits = (struct volume_limits){0};
    goal->level = request->sets_level ? goal->level : spec->layout.level;
    goal->journal = request->sets_journal ? goal->journal : spec->journal;
    goal->failure_domain =
        request->sets_failure_domain ? goal->failure_domain : spec->failure_domain;
    goal->chunk_bytes = OR_KEEP(goal->chunk_bytes, spec->layout.chunk_bytes);
    goal->parity = OR_KEEP(goal->parity, kept_parity(&spec->layout, goal));
    goal->data = OR_KEEP(goal->data, kept_data(&spec->layout, goal));
}

/* A drive that does not exist contradicts nothing: placement refuses it. */
static const struct map_drive *listed_drive(const struct cluster_map *map,
                                            const struct volume_create *goal, uint32_t index)
{
    return map_find_drive(map, goal->drives[index], &(struct problem){0});
}

/* Whether the goal's tiers and list of drives leave a drive inside that node. */
static bool can_use_node(const struct cluster_map *map, const struct volume_create *goal,
                         const struct map_node *node)
{
    uint32_t count = OR_KEEP(goal->drives_count, map->drives_count);
    for (uint32_t i = 0; node != NULL && i < count; i++) {
        const struct map_drive *drive =
            goal->drives_count > 0 ? listed_drive(map, goal, i) : &map->drives[i];
        if (drive != NULL && drive_is_inside(drive, node->id) &&
            objectives_allow_tier(&goal->objectives, drive))
            return true;
    }
    return false;
}

static bool contradicts_confinement(const struct cluster_map *map,
                                    const struct volume_migrate *request,
                                    const struct objectives *old)
{
    const struct volume_create *to = &request->to;
    for (uint32_t i = 0; i < to->drives_count; i++) {
        const struct map_drive *drive = listed_drive(map, to, i);
        if (drive != NULL && !objectives_allow_node(map, old, drive))
            return true;
    }
    return (to->owner[0] != '\0' && strcmp(to->owner, old->confined_to) != 0) ||
           to->objectives.local_copy ||
           (request->sets_failure_domain && to->failure_domain != DOMAIN_DRIVE) ||
           (to->objectives.tiers_count > 0 &&
            !can_use_node(map, to, map_node_named(map, old->confined_to)));
}

static void keep_confinement(const struct cluster_map *map, const struct volume_migrate *request,
                             const struct objectives *old, struct volume_create *goal,
                             struct problem *notice)
{
    if (request->sets_confinement || objectives_confine(&goal->objectives) ||
        !objectives_confine(old))
        return;
    if (contradicts_confinement(map, request, old))
        TEXT_ADD(notice->text, "%s will no longer be confined to %s", goal->name, old->confined_to);
    else
        memcpy(goal->objectives.confined_to, old->confined_to, NAME_BYTES);
}

static bool lists_drive_outside(const struct cluster_map *map, const struct volume_create *goal,
                                const struct objectives *old)
{
    for (uint32_t i = 0; i < goal->drives_count; i++) {
        const struct map_drive *drive = listed_drive(map, goal, i);
        if (drive != NULL && !objectives_allow_tier(old, drive))
            return true;
    }
    return false;
}

static bool node_has_tier(const struct cluster_map *map, const char *node, const char *tier)
{
    struct volume_create only = {.objectives.tiers_count = 1};
    TEXT_SET(only.objectives.tiers[0], "%s", tier);
    return can_use_node(map, &only, map_node_named(map, node));
}

static void keep_tiers(const struct cluster_map *map, const struct volume_migrate *request,
                       const struct objectives *old, struct volume_create *goal,
                       struct problem *notice)
{
    struct objectives *objectives = &goal->objectives;
    if (request->sets_tiers || objectives->tiers_count > 0)
        return;
    const char *node = request->to.objectives.confined_to;
    bool overruled = lists_drive_outside(map, goal, old);
    for (uint32_t i = 0; i < old->tiers_count; i++)
        if (overruled || (node[0] != '\0' && !node_has_tier(map, node, old->tiers[i])))
            TEXT_ADD(notice->text, "%s will no longer ask for tier %s", goal->name, old->tiers[i]);
        else
            memcpy(objectives->tiers[objectives->tiers_count++], old->tiers[i], TIER_BYTES);
}

static void keep_local_copy(const struct cluster_map *map, const struct map_volume *volume,
                            const struct volume_migrate *request, struct volume_create *goal,
                            struct problem *notice)
{
    if (request->sets_local_copy || goal->objectives.local_copy ||
        !volume->spec.objectives.local_copy)
        return;
    const struct map_node *home =
        goal->owner[0] != '\0' ? map_node_named(map, goal->owner) : map_node(map, volume->home);
    goal->objectives.local_copy = is_mirror(goal->level) &&
                                  !objectives_confine(&goal->objectives) &&
                                  can_use_node(map, goal, home);
    if (!goal->objectives.local_copy)
        TEXT_ADD(notice->text, "%s will no longer ask for a local copy", goal->name);
}

void migration_goal(const struct cluster_map *map, const struct map_volume *volume,
                    const struct volume_migrate *request, struct volume_create *goal,
                    struct problem *notice)
{
    *goal = request->to;
    keep_shape(&volume->spec, request, goal);
    keep_confinement(map, request, &volume->spec.objectives, goal, notice);
    keep_tiers(map, request, &volume->spec.objectives, goal, notice);
    keep_local_copy(map, volume, request, goal, notice);
}

const char *migration_goal_home(const struct volume_create *goal)
{
    return goal->owner[0] != '\0' ? goal->owner : goal->objectives.confined_to;
}

static bool has_shape(const struct layout *layout, const struct layout *shape)
{
    return layout->level == shape->level && layout->data == shape->data &&
           layout->parity == shape->parity && layout->chunk_bytes == shape->chunk_bytes;
}

static bool has_listed_drives(const struct cluster_map *map, const struct map_volume *volume,
                              const struct volume_create *goal)
{
    if (goal->drives_count > 0 && goal->drives_count != volume->spec.layout.members_count)
        return false;
    for (uint32_t role = 0; role < goal->drives_count; role++)
        if (listed_drive(map, goal, role) != map_member_drive(map, volume, role))
            return false;
    return true;
}

/* Where the old home broke rule 1 unasked, moving members may not mend that. */
static bool spoils_rule_1(const struct cluster_map *map, const struct map_volume *volume,
                          const struct map_volume *candidate)
{
    bool could_hold = map_roles_on(map, volume, volume->home) == 0 ||
                      (objectives_confine(&volume->spec.objectives) && map->nodes_count > 1);
    return could_hold && failure_domain_of(&candidate->spec) != DOMAIN_DRIVE &&
           !candidate->spec.objectives.local_copy &&
           map_roles_on(map, volume, candidate->home) != 0;
}

bool migration_goal_is_met(const struct cluster_map *map, const struct map_volume *volume,
                           const struct volume_create *goal, const struct layout *shape)
{
    const char *home = migration_goal_home(goal);
    const struct map_node *node =
        home[0] != '\0' ? map_node_named(map, home) : map_node(map, volume->home);
    if (node == NULL || !has_shape(&volume->spec.layout, shape) ||
        !has_listed_drives(map, volume, goal))
        return false;
    struct map_volume candidate = *volume;
    candidate.home = node->id;
    candidate.spec.objectives = goal->objectives;
    candidate.spec.failure_domain = goal->failure_domain;
    return objectives_are_met(map, &candidate, &goal->objectives, &(struct problem){0}) &&
           placement_keeps_rule_2(map, &candidate) && !spoils_rule_1(map, volume, &candidate);
}
