#include "cluster/filesystems.h"
#include "cluster/map.h"
#include "cluster/migration.h"
#include "cluster/settings.h"
#include "cluster/volume_limits.h"
#include "proto/address.h"
#include "proto/adoption.h"
#include "reactor/base.h"

#include <inttypes.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool name_check(const char *kind, const char *name, struct problem *problem)
{
    size_t length = strlen(name);
    if (length < NAME_BYTES && strspn(name, ALPHANUMERIC) > 0 &&
        strspn(name, ALPHANUMERIC "._-") == length)
        return true;
    return refuse(problem,
                  "'%s' cannot name a %s; use 1 to %d letters, digits, '.', '_' or '-', starting "
                  "with a letter or digit",
                  name, kind, NAME_BYTES - 1);
}

static bool check_addresses(const char addresses[][ADDRESS_BYTES], uint32_t count,
                            struct problem *problem)
{
    struct address address;
    for (uint32_t i = 0; i < count; i++)
        if (!address_parse(addresses[i], &address, problem))
            return false;
    return true;
}

static bool check_node(const struct cluster_map *map, const struct map_node *node,
                       struct problem *problem)
{
    if (node->id == 0 || node->id > NODES_MAX)
        return refuse(problem, "its id is %u", node->id);
    if (map_node(map, node->id) != node || map_node_named(map, node->name) != node)
        return refuse(problem, "another node has its id or name");
    if (map->version > MAX(node->release.map.newest, 1))
        return refuse(problem, "its release does not know the map's version %u", map->version);
    if (node->duty.order != NODE_ORDER_DRAIN && (node->duty.until_restart || node->duty.overdue))
        return refuse(problem, "its orders contradict each other");
    if (node->backend_count == 0 || node->control_count == 0)
        return refuse(problem, "it lacks a backend or a control address");
    return name_check("node", node->name, problem) &&
           check_addresses(node->frontend, node->frontend_count, problem) &&
           check_addresses(node->backend, node->backend_count, problem) &&
           check_addresses(node->control, node->control_count, problem);
}

static bool check_drive(const struct cluster_map *map, const struct map_drive *drive,
                        struct problem *problem)
{
    if (uuid_is_zero(&drive->uuid) || map_drive(map, &drive->uuid) != drive)
        return refuse(problem, "it has no UUID of its own");
    if (map_node(map, drive->node) == NULL)
        return refuse(problem, "its node is unknown");
    if (drive->sector_bytes == 0 || drive->segment_bytes < SEGMENT_BYTES_MIN ||
        drive->segment_bytes > TIB)
        return refuse(problem, "its sector or segment size is impossible");
    if (uuid_equal(&drive->replace_with, &drive->uuid) ||
        (drive->order == ORDER_USE && !uuid_is_zero(&drive->replace_with)) ||
        (drive->order != ORDER_FAIL && drive->then_remove))
        return refuse(problem, "its orders contradict each other");
    return name_check("drive", drive->name, problem);
}

static bool check_members(const struct cluster_map *map, const struct map_volume *volume,
                          struct problem *problem)
{
    const struct layout *layout = &volume->spec.layout;
    slot_set slots = layout_slots(layout);
    EACH_BIT (slot, slots) {
        const struct uuid *uuid = &layout_slot(layout, slot)->uuid;
        const struct map_drive *drive = map_member_drive(map, volume, slot);
        if (drive != NULL && map_slot_on(volume, drive) != slot)
            return refuse(problem, "members %u and %u share a drive", map_slot_on(volume, drive),
                          slot);
        if (uuid_is_zero(uuid) || layout_slot_of(layout, uuid) != slot || drive == NULL)
            return refuse(problem, "member %u has no UUID of its own, or its drive is unknown",
                          slot);
    }
    if ((volume->erased_members & ~(volume_exists(volume) ? 0 : slots)) != 0)
        return refuse(problem, "it lists members as erased that cannot be");
    if ((volume->withdrawn & ~newcomers_in(slots)) != 0)
        return refuse(problem, "it lists newcomers as withdrawn that it does not have");
    if ((volume->rebalancing & ~(newcomers_in(slots) & ~volume->withdrawn)) != 0 ||
        volume->next_home > (volume->rebalancing != 0 ? NODES_MAX : 0))
        return refuse(problem, "it lists moves of a rebalance that it cannot be making");
    return true;
}

static bool check_progress(const struct map_volume *volume, struct problem *problem)
{
    const struct scrub_record *scrub = &volume->scrub;
    if (volume->visible_bytes == 0 || volume->visible_bytes > volume->spec.size_bytes ||
        volume->visible_bytes % volume->spec.block_bytes != 0)
        return refuse(problem, "its visible size does not fit its blocks and its size");
    if (volume->least_epoch > volume->epoch)
        return refuse(problem, "it requires a state from an epoch that is yet to come");
    if ((scrub->running && scrub->serial == 0) ||
        scrub->next_stripe > volume->spec.layout.stripes ||
        scrub->ended_unix_s > UINT64_MAX / SECOND_NS)
        return refuse(problem, "its scrub has an impossible number, position or time");
    return true;
}

bool map_check_spec(const struct volume_spec *spec, struct problem *problem)
{
    if (!name_check("volume", spec->name, problem) || !layout_check(&spec->layout, problem))
        return false;
    if (spec->nsid == 0 || spec->nsid > VOLUMES_MAX)
        return refuse(problem, "its namespace id is %u", spec->nsid);
    if (spec->block_bytes != 512 && spec->block_bytes != 4096)
        return refuse(problem, "its blocks are %u bytes", spec->block_bytes);
    if (spec->size_bytes == 0 || spec->size_bytes % spec->block_bytes != 0 ||
        spec->size_bytes > spec->layout.data * layout_share_bytes(&spec->layout))
        return refuse(problem, "its size does not fit its blocks and its layout");
    if (!adoption_check(spec))
        return refuse(problem, "its source does not fit its size and its layout");
    return true;
}

/* A recovered map may lack a volume's destination. */
static bool check_migration(const struct cluster_map *map, const struct map_volume *record,
                            struct problem *problem)
{
    const struct volume_spec *spec = &record->spec;
    const struct map_volume *destination = migration_destination(map, record);
    if (destination != NULL && (!volume_exists(destination) ||
                                !uuid_equal(&destination->spec.destination_of, &spec->uuid) ||
                                destination->spec.size_bytes != spec->size_bytes ||
                                destination->spec.block_bytes != spec->block_bytes))
        return refuse(problem, "its destination is another volume's, or of another size");
    const struct map_volume *volume = migration_principal(map, record);
    if (volume_is_destination(record) &&
        (!uuid_is_zero(&spec->destination) || !uuid_equal(&volume->spec.destination, &spec->uuid)))
        return refuse(problem, "it is the destination of no volume");
    return true;
}

static bool check_volume(const struct cluster_map *map, const struct map_volume *volume,
                         bool nsids_seen[], struct problem *problem)
{
    if (!map_check_spec(&volume->spec, problem) || !check_members(map, volume, problem))
        return false;
    if (uuid_is_zero(&volume->spec.uuid) || map_volume(map, &volume->spec.uuid) != volume)
        return refuse(problem, "it has no UUID of its own");
    if (map_node(map, volume->owner) == NULL || map_node(map, volume->home) == NULL ||
        (volume->handed_over_by != 0 && map_node(map, volume->handed_over_by) == NULL))
        return refuse(problem, "its owner, last owner or home is unknown");
    if (volume->epoch == 0 || MAX(volume->epoch, volume->epoch_floor) > INT64_MAX)
        return refuse(problem, "it has no epoch, or an impossible one");
    if (!check_progress(volume, problem) || !volume_limits_check(&volume->limits, problem))
        return false;
    if (!volume_exists(volume))
        return true;
    if (!check_migration(map, volume, problem))
        return false;
    if (nsids_seen[volume->spec.nsid] ||
        (volume_is_shown(volume) && map_volume_named(map, volume->spec.name) != volume))
        return refuse(problem, "another volume has its name or namespace id");
    nsids_seen[volume->spec.nsid] = true;
    return true;
}

static int compare_uuids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct uuid));
}

static bool has_one_of(const struct map_volume *volume, const struct uuid *sorted, uint32_t count)
{
    EACH_BIT (slot, layout_slots(&volume->spec.layout))
        if (bsearch(&layout_slot(&volume->spec.layout, slot)->uuid, sorted, count, sizeof(*sorted),
                    compare_uuids) != NULL)
            return true;
    return false;
}

/* They are about to be erased. */
static bool check_retired(const struct cluster_map *map, struct problem *problem)
{
    struct uuid *uuids = allocate(map->retired_count, sizeof(*uuids));
    bool sound = true;
    for (uint32_t i = 0; i < map->retired_count; i++) {
        const struct retired_member *retired = &map->retired[i];
        uuids[i] = retired->member.uuid;
        sound &= map_drive(map, &retired->member.drive) != NULL && retired->segments <= UINT32_MAX;
    }
    qsort(uuids, map->retired_count, sizeof(*uuids), compare_uuids);
    for (uint32_t i = 0; map->retired_count > 0 && i < map->volumes_count; i++)
        sound &= !has_one_of(&map->volumes[i], uuids, map->retired_count);
    free(uuids);
    return sound ||
           refuse(problem, "a retired member is in use, too large, or on an unknown drive");
}

bool map_check(const struct cluster_map *map, struct problem *problem)
{
    if (map->version == 0)
        return refuse(problem, "the map has no version");
    if (uuid_is_zero(&map->uuid) || map->last_nsid > VOLUMES_MAX)
        return refuse(problem, "the map has no UUID, or an impossible last namespace id");
    if (map->generation >= MAP_GENERATIONS_MAX || map->serial >> MAP_SERIAL_BITS != 0)
        return refuse(problem, "the map has an impossible generation or serial");
    if (!name_check("cluster", map->name, problem) || !settings_check(&map->settings, problem))
        return false;
    for (uint32_t i = 0; i < map->nodes_count; i++)
        if (!check_node(map, &map->nodes[i], problem))
            return refuse(problem, "node %s: %s", map->nodes[i].name, problem->text);
    for (uint32_t i = 0; i < map->drives_count; i++)
        if (!check_drive(map, &map->drives[i], problem))
            return refuse(problem, "drive %s: %s", map->drives[i].name, problem->text);
    bool nsids_seen[VOLUMES_MAX + 1] = {false};
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (!check_volume(map, &map->volumes[i], nsids_seen, problem))
            return refuse(problem, "volume %s: %s", map->volumes[i].spec.name, problem->text);
    for (uint32_t i = 0; i < map->filesystems_count; i++)
        if (!filesystem_check(map, &map->filesystems[i], problem))
            return refuse(problem, "file system %s: %s", map->filesystems[i].spec.name,
                          problem->text);
    return check_retired(map, problem);
}

static bool lists_change(const struct cluster_map *map, uint64_t id)
{
    for (uint32_t i = 0; i < map->changes_count; i++)
        if (map->changes[i] == id)
            return true;
    return false;
}

/* A full list that shares nothing with the other may just have moved on. */
bool map_lacks_changes_of(const struct cluster_map *map, const struct cluster_map *other)
{
    if (other->changes_count == 0 || lists_change(map, other->changes[other->changes_count - 1]))
        return false;
    return map->changes_count < RECENT_CHANGES_MAX || lists_change(other, map->changes[0]) ||
           lists_change(other, map->changes[RECENT_CHANGES_MAX - 1]);
}

static bool has_gone_back(const struct map_volume *volume, const struct map_volume *later)
{
    bool asks_less = later->least_epoch != volume->least_epoch
                         ? later->least_epoch < volume->least_epoch
                         : later->least_stamp < volume->least_stamp;
    return later->epoch < volume->epoch || later->phase < volume->phase ||
           later->spec.revision < volume->spec.revision ||
           (asks_less && uuid_equal(&later->spec.layout.uuid, &volume->spec.layout.uuid));
}

bool map_check_successor(const struct cluster_map *map, const struct cluster_map *next,
                         struct problem *problem)
{
    if (!uuid_equal(&map->uuid, &next->uuid))
        return refuse(problem, "it is the map of another cluster, named %s", next->name);
    for (uint32_t i = 0; next->departures <= map->departures && i < map->nodes_count; i++)
        if (map_node(next, map->nodes[i].id) == NULL)
            return refuse(problem, "it has lost node %s", map->nodes[i].name);
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        const struct map_volume *later = map_volume(next, &volume->spec.uuid);
        if (later != NULL && has_gone_back(volume, later))
            return refuse(problem, "it has an older state of volume %s, from epoch %" PRIu64,
                          volume->spec.name, later->epoch);
    }
    for (uint32_t i = 0; next->generation == map->generation && i < map->filesystems_count; i++) {
        const struct filesystem *fs = &map->filesystems[i];
        const struct filesystem *later = map_filesystem(next, &fs->spec.uuid);
        if (later != NULL && later->service.term < fs->service.term)
            return refuse(problem, "it has an older term of file system %s", fs->spec.name);
    }
    return !map_lacks_changes_of(next, map) ||
           refuse(problem, "it has lost a change that an operator made");
}
