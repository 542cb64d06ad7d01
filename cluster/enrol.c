#include "cluster/enrol.h"

#include "proto/codec.h"

bool enrolment_has_addresses(const struct enrolment *enrolment, const struct map_node *node)
{
    struct map_node same = enrolment->node;
    same.id = node->id;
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

static uint16_t unused_node_id(const struct cluster_map *map)
{
    uint16_t id = 1;
    while (map_node(map, id) != NULL)
        id++;
    return id;
}

static bool is_copy(const struct enrolment *enrolment, uint32_t index)
{
    for (uint32_t i = 0; i < index; i++)
        if (uuid_equal(&enrolment->drives[i].uuid, &enrolment->drives[index].uuid))
            return true;
    return false;
}

/* A drive may change its name, but not its node: it could be a stale copy of one still in use. */
static void enrol_drive(struct cluster_map *draft, uint16_t node, const struct map_drive *found)
{
    struct map_drive *drive = map_drive(draft, &found->uuid);
    if (drive == NULL && draft->drives_count < DRIVES_MAX)
        drive = RECORD_APPEND(draft, drives);
    else if (drive == NULL || drive->node != node)
        return;
    *drive = *found;
    drive->node = node;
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
    *node = enrolment->node;
    node->id = id;
    for (uint32_t i = 0; i < enrolment->drive_count; i++)
        if (!is_copy(enrolment, i))
            enrol_drive(draft, id, &enrolment->drives[i]);
    return map_check(draft, problem);
}
