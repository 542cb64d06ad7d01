/* The drives and the retired members of a salvaged map. */
#include "cluster/enrol.h"
#include "cluster/salvage_parts.h"
#include "cluster/text.h"
#include "proto/codec.h"
#include "reactor/base.h"
#include "reactor/pci_address.h"

/* The line of braid.conf that a removed drive had may have a new one by now. */
static void stop_passing_over(struct cluster_map *map, const char *node, const char *name)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < map->passed_over_count; i++)
        if (strcmp(map->passed_over[i].node, node) != 0 ||
            strcmp(map->passed_over[i].name, name) != 0)
            map->passed_over[kept++] = map->passed_over[i];
    map->passed_over_count = kept;
}

static void enter_drive(struct cluster_map *map, uint16_t node, const struct map_drive *found)
{
    struct map_drive drive = *found;
    bool named = drive.name[0] != '\0' && map_drive_named(map, node, drive.name) == NULL;
    for (uint32_t ordinal = 1; !named; ordinal++) {
        bool telling = strchr(drive.path, '/') != NULL || is_pci_address(drive.path);
        enrol_name_for(telling ? drive.path : "/", ordinal, drive.name);
        named = map_drive_named(map, node, drive.name) == NULL;
    }
    drive.node = node;
    if (drive.path[0] == '\0')
        stop_passing_over(map, map_node(map, node)->name, drive.name);
    *RECORD_APPEND(map, drives) = drive;
}

/* A drive that turns up on another node than its own could be a stale image, and says nothing. */
static void take_drive(struct cluster_map *map, struct evidence *evidence,
                       const struct found_drive *found)
{
    const struct map_node *node = map_node_named(map, found->node);
    const struct uuid *uuid = &found->drive.uuid;
    if (node == NULL || !uuid_equal(&found->cluster, &map->uuid) || enrol_was_removed(map, uuid))
        return;
    if (map_drive(map, uuid) == NULL && map->drives_count < DRIVES_MAX)
        enter_drive(map, node->id, &found->drive);
    struct map_drive *drive = map_drive(map, uuid);
    if (drive == NULL || drive->node != node->id)
        return;
    if (drive->path[0] != '\0' && found->drive.path[0] != '\0')
        TEXT_SET(drive->path, "%s", found->drive.path);
    evidence->drive_found[drive - map->drives] = true;
}

static int by_member(const void *a, const void *b)
{
    return memcmp(&((const struct found_member *)a)->member,
                  &((const struct found_member *)b)->member, sizeof(struct layout_member));
}

static struct evidence gather(struct cluster_map *map, const struct inventory *inventory)
{
    struct evidence evidence = {
        .inventory = inventory,
        .drive_found = allocate(DRIVES_MAX, sizeof(bool)),
        .members = allocate(inventory->members_count + 1, sizeof(struct found_member)),
    };
    for (uint32_t i = 0; i < inventory->drives_count; i++)
        take_drive(map, &evidence, &inventory->drives[i]);
    for (uint32_t i = 0; i < inventory->members_count; i++) {
        const struct map_drive *drive = map_drive(map, &inventory->members[i].member.drive);
        if (drive != NULL && evidence.drive_found[drive - map->drives])
            evidence.members[evidence.members_count++] = inventory->members[i];
    }
    qsort(evidence.members, evidence.members_count, sizeof(struct found_member), by_member);
    return evidence;
}

static slot_set find_slots(const struct evidence *evidence, const struct layout *layout,
                           bool only_sound)
{
    slot_set slots = 0;
    EACH_BIT (slot, layout_slots(layout)) {
        const struct found_member *found =
            bsearch(&(struct found_member){.member = *layout_slot(layout, slot)}, evidence->members,
                    evidence->members_count, sizeof(struct found_member), by_member);
        if (found != NULL && !(only_sound && uuid_is_zero(&found->volume)))
            slots |= bit_of(slot);
    }
    return slots;
}

slot_set evidence_of(const struct evidence *evidence, const struct layout *layout)
{
    return find_slots(evidence, layout, true);
}

slot_set evidence_lists(const struct evidence *evidence, const struct layout *layout)
{
    return find_slots(evidence, layout, false);
}

static bool is_in_use(const struct cluster_map *map, const struct uuid *member)
{
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (layout_slot_of(&map->volumes[i].spec.layout, member) < SLOTS_MAX)
            return true;
    return false;
}

static void spare_members_in_use(struct cluster_map *map)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < map->retired_count; i++)
        if (!is_in_use(map, &map->retired[i].member.uuid))
            map->retired[kept++] = map->retired[i];
    map->retired_count = kept;
}

void salvage_retire(struct cluster_map *map, const struct layout_member *member, uint64_t segments)
{
    for (uint32_t i = 0; i < map->retired_count; i++)
        if (uuid_equal(&map->retired[i].member.uuid, &member->uuid))
            return;
    if (map->retired_count < RETIRED_MAX)
        *RECORD_APPEND(map, retired) = (struct retired_member){*member, segments};
}

/*
 * A member that its volume has left behind is erased only on the word of the volume's holders, and
 * only if they are enough to serve and nobody can have served without them.
 */
static void retire_if_superseded(struct cluster_map *map, const struct evidence *evidence,
                                 const struct found_member *stray)
{
    const struct map_volume *volume = map_volume(map, &stray->volume);
    if (volume == NULL || volume->phase != PHASE_ACTIVE || is_in_use(map, &stray->member.uuid))
        return;
    slot_set found = evidence_of(evidence, &volume->spec.layout);
    if (seen_suffice(&volume->spec.layout, found) && !unseen_suffice(&volume->spec.layout, found))
        salvage_retire(map, &stray->member, stray->segments);
}

static void retire_strays(struct cluster_map *map, const struct evidence *evidence)
{
    for (uint32_t i = 0; i < evidence->members_count; i++)
        retire_if_superseded(map, evidence, &evidence->members[i]);

    /* And those that only the copy names, whose drives may be away. */
    const struct cluster_map *copy = inventory_map(evidence->inventory);
    for (uint32_t i = 0; i < copy->volumes_count; i++) {
        const struct map_volume *volume = &copy->volumes[i];
        const struct layout *layout = &volume->spec.layout;
        EACH_BIT (slot, layout_slots(layout)) {
            uint64_t segments = drive_segments_for(map_member_drive(copy, volume, slot), layout);
            retire_if_superseded(map, evidence,
                                 &(struct found_member){*layout_slot(layout, slot),
                                                        volume->spec.uuid, (uint32_t)segments});
        }
    }
}

bool salvage_map(const struct inventory *inventory, struct salvage *salvage,
                 struct problem *problem)
{
    const struct map_copy *copy = inventory->latest;
    *salvage = (struct salvage){
        .report = {.copy_origin = copy->origin, .copy_unix_s = copy->unix_s},
    };
    TEXT_SET(salvage->report.cluster, "%s", copy->map.name);
    TEXT_SET(salvage->report.copy_node, "%s", copy->node);
    record_copy(cluster_map_schema(), &salvage->map, &copy->map);

    struct evidence evidence = gather(&salvage->map, inventory);
    salvage_volumes(salvage, &evidence);
    spare_members_in_use(&salvage->map);
    retire_strays(&salvage->map, &evidence);
    salvage_report_nodes(salvage, &evidence);
    free(evidence.drive_found);
    free(evidence.members);
    return map_check(&salvage->map, problem) ||
           refuse(problem, "the drives do not add up to a sound map: %s; restore the store",
                  problem->text);
}

void salvage_free(struct salvage *salvage)
{
    record_free(cluster_map_schema(), &salvage->map);
    record_free(recovery_report_schema(), &salvage->report);
}
