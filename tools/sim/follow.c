#include "tools/sim/follow.h"

#include "cluster/map.h"
#include "cluster/objectives.h"

enum {
    EPOCHS_PER_SECOND_MAX = 30 /* far more than the densest faults call for */
};

static const char *suffix_of(const struct map_volume *record)
{
    return volume_is_destination(record) ? "'s destination" : "";
}

static void tell_slot(const struct world *world, const struct map_volume *record, uint32_t slot)
{
    char name[DRIVE_NAME_BYTES];
    const struct layout_member *member = layout_slot(&record->spec.layout, slot);
    world_tell(world, "  member %u of %s%s %s %s", slot_role(slot) + 1, record->spec.name,
               suffix_of(record), slot < MEMBERS_MAX ? "is now on" : "gets a newcomer on",
               map_drive_name(&world->map, map_drive(&world->map, &member->drive), name));
}

static void tell_moves(const struct world *world, const struct layout *before,
                       const struct map_volume *record)
{
    const struct layout *layout = &record->spec.layout;
    EACH_BIT (role, newcomers_in(layout_slots(before)))
        if (layout_slot_of(layout, &before->newcomers[role].uuid) == SLOTS_MAX)
            world_tell(world, "  member %u of %s%s loses its newcomer", role + 1, record->spec.name,
                       suffix_of(record));
    EACH_BIT (slot, layout_slots(layout))
        if (layout_slot_of(before, &layout_slot(layout, slot)->uuid) != slot)
            tell_slot(world, record, slot);
}

/* No drive has two of a volume's members, and no node more of a group than the level can lose. */
static void check_placement(struct world *world, const struct map_volume *record)
{
    struct grouping grouping = layout_grouping(&record->spec.layout);
    bool outlives_a_node =
        record->spec.layout.parity > 0 && failure_domain_of(&record->spec) != DOMAIN_DRIVE;
    for (uint32_t node = 0; node < world->shape.nodes; node++) {
        uint32_t roles = 0;
        for (uint32_t drive = 0; drive < shape_all_drives(&world->shape); drive++) {
            uint32_t holders = holders_in(world_slots_on(world, record, node, drive));
            if (count_bits(holders) > 1)
                world_fail(world, "%s has two members on node%u:drive%u", record->spec.name,
                           node + 1, drive + 1);
            roles |= holders;
        }
        if (outlives_a_node && !roles_suffice(grouping, ~roles))
            world_fail(world, "%s has more members on node%u than it can lose", record->spec.name,
                       node + 1);
    }
}

static void check_flapping(struct world *world, const struct map_volume *record)
{
    struct epoch_sample *sample = &world->epoch_samples[record->spec.nsid - 1];
    uint64_t now_ns = sim_now_ns(world->sim);
    if (now_ns - sample->taken_ns > SECOND_NS || sample->epoch < record->epoch_floor)
        *sample = (struct epoch_sample){record->epoch, now_ns};
    if (record->epoch > sample->epoch + EPOCHS_PER_SECOND_MAX)
        world_refute(world, CHECK_HEALING, "%s changes its owner without end", record->spec.name);
}

static void follow_members(struct world *world, const struct cluster_map *previous,
                           const struct map_volume *record)
{
    static const struct map_volume unknown;
    const struct map_volume *before = map_volume(previous, &record->spec.uuid);
    if (before != NULL && before->spec.revision == record->spec.revision)
        return;
    if (before == NULL || uuid_equal(&before->spec.layout.uuid, &record->spec.layout.uuid))
        tell_moves(world, &(before != NULL ? before : &unknown)->spec.layout, record);
    check_placement(world, record);
}

void follow_map(struct world *world, const struct cluster_map *previous)
{
    maintenance_follow(world, previous);
    for (uint32_t i = 0; i < previous->volumes_count; i++) {
        const struct map_volume *before = &previous->volumes[i];
        if (before->spec.nsid - 1 >= world->shape.volumes)
            continue;
        const struct map_volume *record = map_volume(&world->map, &before->spec.uuid);
        if (record == NULL || !volume_exists(record)) {
            world_fail(world, "%s has been deleted, though it is protected", before->spec.name);
            return;
        }
        lineage_follow(world, before);
        world->lineages[record->spec.nsid - 1].salvaged |=
            world->map.generation != previous->generation;
        follow_members(world, previous, record);
        const struct map_volume *destination = lineage_destination(world, record->spec.nsid - 1);
        if (destination != NULL)
            follow_members(world, previous, destination);
        check_flapping(world, record);
        rot_judge_scrub(world, record->spec.nsid - 1);
    }
}
