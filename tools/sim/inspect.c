#include "tools/sim/inspect.h"

#include "raid/label.h"
#include "raid/marks.h"
#include "raid/seal.h"

#include <inttypes.h>

enum {
    PAGE_BYTES = 4096,
    PAGE_WORDS = PAGE_BYTES / sizeof(uint64_t),
};

struct labelled_drive {
    const struct sim_device *device;
    struct drive_label label;
};

struct inspector {
    struct world *world;
    uint32_t drive_count;
    struct labelled_drive drives[SIM_NODES_MAX * SIM_DRIVES_MAX];
};

struct found_member {
    const struct labelled_drive *drive;
    const struct label_member *segments;
    struct marks marks;
};

/* Replaces the drive's label with this copy, if it is good and the newer. */
static void read_label_copy(struct labelled_drive *drive, uint64_t offset_bytes, uint64_t *newest)
{
    struct seal seal;
    sim_device_peek(drive->device, offset_bytes, &seal, sizeof(seal));
    size_t bytes = MIN(seal_claimed_bytes(&seal), LABEL_COPY_BYTES);
    void *sealed = allocate(MAX(bytes, sizeof(seal)), 1);
    sim_device_peek(drive->device, offset_bytes, sealed, bytes);
    struct drive_label label;
    uint64_t sequence = 0;
    if (seal_read(drive_label_schema(), &label, &sequence, sealed, bytes) == SEAL_GOOD) {
        record_free(drive_label_schema(), sequence >= *newest ? &drive->label : &label);
        if (sequence >= *newest)
            drive->label = label;
        *newest = MAX(*newest, sequence);
    }
    free(sealed);
}

static void read_member(const struct found_member *member, uint64_t offset_bytes, void *data,
                        size_t bytes)
{
    sim_device_peek(member->drive->device,
                    label_locate(&member->drive->label, member->segments, offset_bytes, bytes),
                    data, bytes);
}

static bool load_member(const struct inspector *inspector, const struct uuid *uuid,
                        struct found_member *member)
{
    for (uint32_t d = 0; d < inspector->drive_count; d++) {
        const struct labelled_drive *drive = &inspector->drives[d];
        for (uint32_t i = 0; i < drive->label.members_count; i++) {
            if (!uuid_equal(&drive->label.members[i].uuid, uuid))
                continue;
            struct marks *marks = &member->marks;
            member->drive = drive;
            member->segments = &drive->label.members[i];
            read_member(member, REGIONS_OFFSET_BYTES, marks->regions.image,
                        marks->regions.image_bytes);
            read_member(member, EXTENTS_OFFSET_BYTES, marks->extents.image,
                        marks->extents.image_bytes);
            return marks_load(marks);
        }
    }
    return false;
}

static bool row_sums_to_zero(const struct layout *layout, const struct found_member *members,
                             uint32_t count, uint64_t offset_bytes)
{
    static const uint64_t zeroes[PAGE_WORDS];
    uint64_t sum[PAGE_WORDS] = {0};
    uint64_t page[PAGE_WORDS];
    for (uint32_t role = 0; role < count; role++) {
        if (!marks_is_written(&members[role].marks, offset_bytes))
            continue;
        read_member(&members[role], layout_data_offset_bytes(layout) + offset_bytes, page,
                    sizeof(page));
        for (size_t i = 0; i < PAGE_WORDS; i++)
            sum[i] ^= page[i];
    }
    return memcmp(sum, zeroes, sizeof(sum)) == 0;
}

static void inspect_volume(const struct inspector *inspector, const struct volume_spec *spec)
{
    struct world *world = inspector->world;
    const struct layout *layout = &spec->layout;
    struct volume_state state = state_initial(spec);
    struct found_member members[MEMBERS_MAX];
    uint32_t count = layout->members_count;
    for (uint32_t role = 0; role < count; role++) {
        marks_init(&members[role].marks, &state, &layout->members[role].uuid);
        if (!load_member(inspector, &layout->members[role].uuid, &members[role]))
            world_fail(world, "no drive has sound records of member %u of %s", role, spec->name);
    }
    for (uint64_t at = 0; at < layout_share_bytes(layout) && !world->outcome->failed;
         at += PAGE_BYTES)
        if (!row_sums_to_zero(layout, members, count, at))
            world_fail(world, "parity is wrong in stripe %" PRIu64 " of %s, at byte %" PRIu64,
                       at / layout->chunk_bytes, spec->name, at % layout->chunk_bytes);
    for (uint32_t role = 0; role < count; role++)
        marks_destroy(&members[role].marks);
}

bool inspect_parity(struct world *world, uint32_t volume)
{
    struct inspector inspector = {.world = world};
    for (uint32_t node = 0; node < world->shape.nodes; node++) {
        for (uint32_t i = 0; i < world->shape.drives; i++) {
            struct labelled_drive *drive = &inspector.drives[inspector.drive_count++];
            uint64_t newest = 0;
            drive->device = world->nodes[node].drives[i];
            read_label_copy(drive, 0, &newest);
            read_label_copy(drive, LABEL_COPY_BYTES, &newest);
        }
    }
    for (uint32_t i = 0; i < world->map.volumes_count; i++)
        if (world->map.volumes[i].spec.nsid == volume + 1)
            inspect_volume(&inspector, &world->map.volumes[i].spec);
    for (uint32_t i = 0; i < inspector.drive_count; i++)
        record_free(drive_label_schema(), &inspector.drives[i].label);
    return !world->outcome->failed;
}
