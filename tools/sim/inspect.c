#include "tools/sim/inspect.h"

#include "proto/codec.h"
#include "tools/sim/row.h"
#include "tools/sim/stamp.h"

#include <inttypes.h>

static bool row_is_listed_bad(const struct media_volume *found, uint64_t offset_bytes)
{
    for (uint32_t role = 0; role < found->layout->members_count; role++) {
        struct member_blocks row = {found->layout, role, offset_bytes, offset_bytes + ROW_BYTES};
        if (bad_blocks_among(&found->members[role].superblock.bad, row) != BAD_NONE)
            return true;
    }
    return false;
}

static void inspect_rows(struct world *world, const struct media_volume *found)
{
    uint32_t chunk_bytes = found->layout->chunk_bytes;
    for (uint64_t at = 0; at < layout_share_bytes(found->layout); at += ROW_BYTES)
        if (!row_is_consistent(found, at) && !row_is_listed_bad(found, at) &&
            !rot_is_in_row(&world->rots[found->volume], at))
            world_refute(world, CHECK_PARITY,
                         "parity is wrong in stripe %" PRIu64 " of %s, at byte %" PRIu64,
                         at / chunk_bytes, found->record->spec.name, at % chunk_bytes);
}

bool inspect_parity(struct world *world, uint32_t volume)
{
    struct media *media = media_open(world);
    struct media_volume *found = media_open_volume(media, world, volume);
    if (media_is_sound(found))
        inspect_rows(world, found);
    else if (!world->records_harmed)
        world_refute(world, CHECK_DRIVES, "a member of vol%u has no sound records", volume + 1);
    media_close_volume(found);
    media_close(media);
    return !world->outcome->failed;
}

/* The roles whose holders have the latest of their states, and are current in it. */
static uint32_t current_roles(const struct media_volume *found)
{
    const struct volume_state *latest = NULL;
    for (uint32_t role = 0; role < found->layout->members_count; role++) {
        const struct volume_state *state = &found->members[role].superblock.state;
        if (found->members[role].sound &&
            (latest == NULL || state_precedes(latest, state->epoch, state->stamp)))
            latest = state;
    }
    uint32_t roles = 0;
    for (uint32_t role = 0; latest != NULL && role < found->layout->members_count; role++) {
        const struct member_superblock *own = &found->members[role].superblock;
        if (found->members[role].sound && !own->blank &&
            !state_precedes(&own->state, latest->epoch, latest->stamp) &&
            layout_slot_of(&latest->spec.layout, &own->uuid) == role)
            roles |= bit_of(role);
    }
    return latest != NULL ? roles & ~state_stale_members(latest) : 0;
}

/* NULL if the block at this offset of the role's share is as it should be. */
static const char *flaw_in_copy(const struct world *world, const struct media_volume *found,
                                const struct hazard *source, struct member_blocks place,
                                uint64_t block)
{
    const struct model *model = &world->models[found->volume];
    const struct media_member *member = &found->members[place.role];
    uint64_t offset_bytes = block * model->block_bytes;
    if (block >= found->record->spec.size_bytes / model->block_bytes ||
        model_is_being_written(model, block))
        return NULL;
    if (bad_blocks_among(&member->superblock.bad, place) != BAD_NONE)
        return hazard_excuses(source, offset_bytes, 1) ||
                       hazard_excuses(lineage_hazard(world, found->volume, &found->layout->uuid),
                                      offset_bytes, 1)
                   ? NULL
                   : "has lost";
    uint8_t bytes[ROW_BYTES];
    struct stamp stamp = {0};
    if (media_is_written(member, place.start_bytes)) {
        uint64_t within_bytes = place.start_bytes % ROW_BYTES;
        sim_device_peek(member->drive->device,
                        media_locate_row(member, place.start_bytes - within_bytes) + within_bytes,
                        bytes, model->block_bytes);
        if (!stamp_read(bytes, model->block_bytes, &stamp) ||
            (stamp.write != 0 && (stamp.volume != model->volume || stamp.block != block)))
            return "has foreign bytes in";
    }
    return model_may_hold(model, block, stamp.write) ? NULL : "has stale data in";
}

static void inspect_role(struct world *world, const struct media_volume *found,
                         const struct hazard *source, uint32_t role)
{
    const struct layout *layout = found->layout;
    uint64_t block_bytes = world->shape.block_bytes;
    for (uint64_t at = 0; at < layout_share_bytes(layout); at += block_bytes) {
        uint64_t stripe = at / layout->chunk_bytes;
        if (geometry_is_check(&found->geometry, stripe, role) &&
            !geometry_has_copies(&found->geometry))
            continue;
        uint64_t chunk = stripe * layout->data + geometry_column_of(&found->geometry, stripe, role);
        uint64_t block = (chunk * layout->chunk_bytes + at % layout->chunk_bytes) / block_bytes;
        struct member_blocks place = {layout, role, at, at + block_bytes};
        const char *flaw = flaw_in_copy(world, found, source, place, block);
        if (flaw != NULL)
            world_refute(world, CHECK_LINEARIZABLE,
                         "member %u of the new layout of %s %s block %" PRIu64, role + 1,
                         found->record->spec.name, flaw, block);
    }
}

void inspect_copy(struct world *world, const struct map_volume *record, const struct hazard *source)
{
    struct media *media = media_open(world);
    struct media_volume *found = media_open_record(media, world, record);
    EACH_BIT (role, current_roles(found))
        inspect_role(world, found, source, role);
    media_close_volume(found);
    media_close(media);
}

bool inspect_claim(const struct world *world, uint32_t volume)
{
    struct media *media = media_open(world);
    struct media_volume *found = media_open_volume(media, world, volume);
    uint32_t sound = 0;
    bool claimed = false;
    for (uint32_t role = 0; role < found->layout->members_count; role++) {
        const struct media_member *member = &found->members[role];
        sound |= (uint32_t)member->sound << role;
        claimed |= uuid_equal(&member->superblock.state.spec.uuid, &found->record->spec.uuid);
    }
    claimed &= roles_suffice(found->geometry.grouping, sound);
    media_close_volume(found);
    media_close(media);
    return claimed;
}

/* NULL if it has none. */
static const char *flaw_of(const struct media_member *member, const struct map_volume *record)
{
    const struct member_superblock *superblock = &member->superblock;
    if (!member->sound)
        return "has no sound records";
    if (!record_equal(volume_spec_schema(), &superblock->state.spec, &record->spec))
        return "describes it otherwise than the map";
    if (superblock->fence_epoch != record->epoch || superblock->fence_owner != record->owner ||
        superblock->state.epoch != record->epoch)
        return "knows another owner or epoch than the map";
    if (superblock->blank || superblock->state.resyncing ||
        state_stale_members(&superblock->state) != 0)
        return "records a repair that is still to do";
    return NULL;
}

static bool members_agree(const struct media_volume *found, struct problem *problem)
{
    for (uint32_t role = 0; role < found->layout->members_count; role++) {
        const char *flaw = flaw_of(&found->members[role], found->record);
        if (flaw != NULL)
            return refuse(problem, "member %u of %s %s", role + 1, found->record->spec.name, flaw);
    }
    return true;
}

bool inspect_superblocks(struct world *world, struct problem *problem)
{
    struct media *media = media_open(world);
    bool good = true;
    for (uint32_t volume = 0; good && volume < world->shape.volumes; volume++) {
        struct media_volume *found = media_open_volume(media, world, volume);
        good = members_agree(found, problem);
        media_close_volume(found);
    }
    media_close(media);
    return good;
}

static uint64_t segments_due(const struct cluster_map *map, const struct drive_label *label)
{
    uint64_t segments = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct layout *layout = &map->volumes[i].spec.layout;
        for (uint32_t role = 0; role < layout->members_count; role++)
            if (map->volumes[i].phase != PHASE_DELETING &&
                uuid_equal(&layout->members[role].drive, &label->uuid))
                segments += howmany(layout_member_bytes(layout), label->segment_bytes);
    }
    return segments;
}

static uint64_t segments_given(const struct drive_label *label)
{
    uint64_t segments = 0;
    for (uint32_t i = 0; i < label->members_count; i++)
        segments += label->members[i].segments_count;
    return segments;
}

bool inspect_segments(struct world *world, struct problem *problem)
{
    if (world->map.retired_count > 0)
        return refuse(problem, "the map still has %u retired members", world->map.retired_count);
    struct media *media = media_open(world);
    bool good = true;
    for (uint32_t node = 0; node < world->shape.nodes; node++) {
        for (uint32_t drive = 0; drive < shape_all_drives(&world->shape); drive++) {
            const struct drive_label *label = &media->drives[node][drive].label;
            uint64_t due = segments_due(&world->map, label);
            if (segments_given(label) != due && world_drive(world, node, drive) != NULL)
                good = refuse(problem,
                              "node%u:drive%u has given out %" PRIu64 " segments, not %" PRIu64,
                              node + 1, drive + 1, segments_given(label), due);
        }
    }
    media_close(media);
    return good;
}
