#include "cluster/enrol.h"

#include "cluster/duty.h"
#include "cluster/settings.h"
#include "cluster/text.h"
#include "proto/codec.h"

bool enrolment_has_addresses(const struct enrolment *enrolment, const struct map_node *node)
{
    struct map_node same = enrolment->node;
    same.id = node->id;
    same.duty = node->duty;
    same.release = node->release;
    memcpy(same.rack, node->rack, sizeof(same.rack));
    return record_equal(map_node_schema(), &same, node);
}

/* A node that has moved is known by its drives, which tells it from another given the same name. */
static bool is_same_node(const struct cluster_map *map, const struct enrolment *enrolment,
                         const struct map_node *node)
{
    bool has_drives = false;
    for (uint32_t i = 0; i < map->drives_count; i++)
        has_drives |= map->drives[i].node == node->id;
    for (uint32_t i = 0; i < enrolment->drive_count; i++) {
        const struct map_drive *drive = map_drive(map, &enrolment->drives[i].uuid);
        if (drive != NULL && drive->node == node->id)
            return true;
    }
    return !has_drives || enrolment_has_addresses(enrolment, node);
}

/* Ids go round, so that a peer which missed a removal does not take the next node for that one. */
static uint16_t unused_node_id(const struct cluster_map *map)
{
    uint16_t id = (uint16_t)(((uint64_t)map->nodes_count + map->departures) % NODES_MAX + 1);
    while (map_node(map, id) != NULL)
        id = id % NODES_MAX + 1;
    return id;
}

static bool is_copy(const struct enrolment *enrolment, uint32_t index)
{
    for (uint32_t i = 0; i < index; i++)
        if (uuid_equal(&enrolment->drives[i].uuid, &enrolment->drives[index].uuid))
            return true;
    return false;
}

/* A drive that turns up in the place of another leaves that one its own, so no name is doubled. */
static void move_drive(struct cluster_map *draft, struct map_drive *drive,
                       const struct map_drive *found)
{
    struct map_drive *displaced = map_drive_named(draft, drive->node, found->name);
    if (displaced != NULL && displaced != drive) {
        memcpy(displaced->name, drive->name, NAME_BYTES);
        memcpy(displaced->path, drive->path, DEVICE_PATH_BYTES);
    }
    memcpy(drive->name, found->name, NAME_BYTES);
    memcpy(drive->path, found->path, DEVICE_PATH_BYTES);
}

/*
 * A drive may change its name, but not its node: it could be a stale copy of one still in use. What
 * the operator has said of it stays.
 */
static void enrol_drive(struct cluster_map *draft, uint16_t node, const struct map_drive *found)
{
    struct map_drive *drive = map_drive(draft, &found->uuid);
    if (drive == NULL && draft->drives_count < DRIVES_MAX &&
        !enrol_was_removed(draft, &found->uuid) &&
        enrol_namespace_holder(draft, found->remote.identifiers) == NULL) {
        drive = RECORD_APPEND(draft, drives);
        *drive = *found;
        drive->node = node;
    } else if (drive != NULL && drive->node == node) {
        move_drive(draft, drive, found);
        drive->size_bytes = found->size_bytes;
        drive->sector_bytes = found->sector_bytes;
        drive->atomic_bytes = found->atomic_bytes;
        drive->segment_bytes = found->segment_bytes;
        drive->segments = found->segments;
        drive->remote = found->remote;
        if (!drive->tier_given)
            memcpy(drive->tier, found->tier, TIER_BYTES);
    }
}

static bool is_configured(const struct enrolment *enrolment, const char *name)
{
    for (uint32_t i = 0; i < enrolment->configured_count; i++)
        if (strcmp(enrolment->configured[i], name) == 0)
            return true;
    return false;
}

/* Once a removed drive's line is gone from braid.conf, its name is free for a new one. */
static void forget_passed_over(struct cluster_map *draft, const struct enrolment *enrolment)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < draft->passed_over_count; i++) {
        const struct configured_drive *drive = &draft->passed_over[i];
        if (strcmp(drive->node, enrolment->node.name) != 0 || is_configured(enrolment, drive->name))
            draft->passed_over[kept++] = *drive;
    }
    draft->passed_over_count = kept;
}

bool enrol(struct cluster_map *draft, const struct enrolment *enrolment, struct problem *problem)
{
    struct map_node *node = map_node_named(draft, enrolment->node.name);
    if (node != NULL && !is_same_node(draft, enrolment, node))
        return refuse(problem,
                      "the cluster has a node %s at %s, and none of its drives is here; give this "
                      "node another name",
                      node->name, node->control[0]);
    if (node == NULL && draft->nodes_count == NODES_MAX)
        return refuse(problem, "the cluster already has %d nodes; start another cluster",
                      NODES_MAX);

    uint16_t id = node != NULL ? node->id : unused_node_id(draft);
    if (node == NULL)
        node = RECORD_APPEND(draft, nodes);
    struct node_duty duty = node->duty;
    if (enrolment->starting)
        duty_note_start(&duty);
    *node = enrolment->node;
    node->id = id;
    node->duty = duty;
    for (uint32_t i = 0; i < enrolment->drive_count; i++)
        if (!is_copy(enrolment, i))
            enrol_drive(draft, id, &enrolment->drives[i]);
    forget_passed_over(draft, enrolment);
    return map_check(draft, problem);
}

bool map_found(struct cluster_map *map, const char *name, struct uuid uuid,
               uint64_t key_fingerprint, struct problem *problem)
{
    map->version = MAP_VERSION;
    map->serial = 1;
    map->settings = settings_default();
    map->uuid = uuid;
    map->key_fingerprint = key_fingerprint;
    TEXT_SET(map->name, "%s", name);
    return map_check(map, problem);
}
