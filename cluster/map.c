#include "cluster/map.h"

#include "proto/codec.h"
#include "reactor/base.h"

#include <stdio.h>

struct map_node *map_node(const struct cluster_map *map, uint16_t id)
{
    /* Unless nodes have left, they stand in the order of their ids. */
    if (id - 1U < map->nodes_count && map->nodes[id - 1].id == id)
        return &map->nodes[id - 1];
    for (uint32_t i = 0; i < map->nodes_count; i++)
        if (map->nodes[i].id == id)
            return &map->nodes[i];
    return NULL;
}

const char *map_node_name(const struct cluster_map *map, uint16_t id)
{
    const struct map_node *node = map_node(map, id);
    return node != NULL ? node->name : "a removed node";
}

struct map_node *map_node_named(const struct cluster_map *map, const char *name)
{
    for (uint32_t i = 0; i < map->nodes_count; i++)
        if (strcmp(map->nodes[i].name, name) == 0)
            return &map->nodes[i];
    return NULL;
}

struct map_drive *map_drive(const struct cluster_map *map, const struct uuid *uuid)
{
    for (uint32_t i = 0; i < map->drives_count; i++)
        if (uuid_equal(&map->drives[i].uuid, uuid))
            return &map->drives[i];
    return NULL;
}

struct map_drive *map_drive_named(const struct cluster_map *map, uint16_t node, const char *name)
{
    for (uint32_t i = 0; i < map->drives_count; i++)
        if (map->drives[i].node == node && strcmp(map->drives[i].name, name) == 0)
            return &map->drives[i];
    return NULL;
}

struct map_volume *map_volume(const struct cluster_map *map, const struct uuid *uuid)
{
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (uuid_equal(&map->volumes[i].spec.uuid, uuid))
            return &map->volumes[i];
    return NULL;
}

struct map_volume *map_volume_named(const struct cluster_map *map, const char *name)
{
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (volume_is_shown(&map->volumes[i]) && strcmp(map->volumes[i].spec.name, name) == 0)
            return &map->volumes[i];
    return NULL;
}

struct map_drive *map_find_drive(const struct cluster_map *map, const char *name,
                                 struct problem *problem)
{
    char text[DRIVE_NAME_BYTES];
    for (uint32_t i = 0; i < map->drives_count; i++)
        if (strcmp(map_drive_name(map, &map->drives[i], text), name) == 0)
            return &map->drives[i];
    refuse(problem, "there is no drive '%s'; give NODE:NAME as in braid drive list", name);
    return NULL;
}

struct map_drive *map_member_drive(const struct cluster_map *map, const struct map_volume *volume,
                                   uint32_t slot)
{
    return map_drive(map, &layout_slot(&volume->spec.layout, slot)->drive);
}

uint32_t map_slot_on(const struct map_volume *volume, const struct map_drive *drive)
{
    EACH_BIT (slot, layout_slots(&volume->spec.layout))
        if (uuid_equal(&layout_slot(&volume->spec.layout, slot)->drive, &drive->uuid))
            return slot;
    return SLOTS_MAX;
}

uint32_t map_roles_on(const struct cluster_map *map, const struct map_volume *volume, uint16_t node)
{
    uint32_t roles = 0;
    for (uint32_t role = 0; role < volume->spec.layout.members_count; role++)
        if (map_member_drive(map, volume, role)->node == node)
            roles |= 1U << role;
    return roles;
}

const char *map_drive_name(const struct cluster_map *map, const struct map_drive *drive,
                           char text[DRIVE_NAME_BYTES])
{
    (void)snprintf(text, DRIVE_NAME_BYTES, "%s:%s", map_node(map, drive->node)->name, drive->name);
    return text;
}

struct drive_usage *map_usage(const struct cluster_map *map)
{
    struct drive_usage *usage = allocate(map->drives_count, sizeof(*usage));
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        EACH_BIT (slot, layout_slots(&volume->spec.layout) & ~volume->erased_members) {
            const struct map_drive *drive = map_member_drive(map, volume, slot);
            usage[drive - map->drives].members++;
            usage[drive - map->drives].newcomers += slot >= MEMBERS_MAX;
            usage[drive - map->drives].segments += drive_segments_for(drive, &volume->spec.layout);
        }
    }
    for (uint32_t i = 0; i < map->retired_count; i++) {
        const struct map_drive *drive = map_drive(map, &map->retired[i].member.drive);
        usage[drive - map->drives].members++;
        usage[drive - map->drives].segments += map->retired[i].segments;
    }
    return usage;
}

uint64_t drive_segments_for(const struct map_drive *drive, const struct layout *layout)
{
    return howmany(layout_member_bytes(layout), drive->segment_bytes);
}

uint64_t drive_free_bytes(const struct map_drive *drive, const struct drive_usage *usage)
{
    return (drive->segments - MIN(usage->segments, drive->segments)) * drive->segment_bytes;
}

size_t map_packed_bytes(const struct cluster_map *map)
{
    struct cluster_map bare = *map;
    bare.history.lines_count = 0;
    return map_pack(&bare, NULL, 0);
}

void map_set_owner(struct map_volume *volume, uint16_t owner, bool planned, uint64_t floor_epoch)
{
    volume->handed_over_by = planned ? volume->owner : 0;
    volume->owner = owner;
    volume->epoch = map_epoch_after(volume, MAX(volume->epoch, floor_epoch));
}

void map_drop_erased(struct cluster_map *map)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        if (volume->erased_members != layout_slots(&volume->spec.layout))
            map->volumes[kept++] = *volume;
    }
    map->volumes_count = kept;
}
