#include "tools/sim/media.h"

#include "cluster/migration.h"
#include "raid/seal.h"

static bool read_copy(const struct sim_device *device, uint64_t offset_bytes, uint64_t copy_bytes,
                      const struct schema *schema, void *record, uint64_t *sequence)
{
    struct seal seal;
    sim_device_peek(device, offset_bytes, &seal, sizeof(seal));
    size_t bytes = MIN(seal_claimed_bytes(&seal), copy_bytes);
    void *sealed = allocate(MAX(bytes, sizeof(seal)), 1);
    sim_device_peek(device, offset_bytes, sealed, bytes);
    bool good = seal_read(schema, record, sequence, sealed, bytes) == SEAL_GOOD;
    free(sealed);
    return good;
}

uint32_t media_read_twin(const struct sim_device *device, uint64_t offset_bytes,
                         uint64_t copy_bytes, const struct schema *schema, void *record)
{
    void *second = allocate(1, schema->size_bytes);
    uint64_t sequences[2] = {0};
    uint32_t good = read_copy(device, offset_bytes, copy_bytes, schema, record, &sequences[0]);
    good += read_copy(device, offset_bytes + copy_bytes, copy_bytes, schema, second, &sequences[1]);
    if (sequences[1] > sequences[0]) {
        record_free(schema, record);
        record_copy(schema, record, second);
    }
    record_free(schema, second);
    free(second);
    return good;
}

struct media *media_open(const struct world *world)
{
    struct media *media = allocate(1, sizeof(*media));
    for (uint32_t node = 0; node < world->shape.nodes; node++) {
        for (uint32_t i = 0; i < shape_all_drives(&world->shape); i++) {
            struct media_drive *drive = &media->drives[node][i];
            drive->device = world->nodes[node].drives[i];
            media_read_twin(drive->device, 0, LABEL_COPY_BYTES, drive_label_schema(),
                            &drive->label);
        }
    }
    return media;
}

void media_close(struct media *media)
{
    for (uint32_t node = 0; node < SIM_NODES_MAX; node++)
        for (uint32_t i = 0; i < SIM_DRIVES_MAX; i++)
            record_free(drive_label_schema(), &media->drives[node][i].label);
    free(media);
}

uint64_t media_locate(const struct media_member *member, uint64_t offset_bytes)
{
    return label_locate(&member->drive->label, member->place, offset_bytes, ROW_BYTES);
}

/* A member may have yet to hear that its volume has grown, so it is read by its own layout. */
static bool load_records(struct media_member *member)
{
    const struct sim_device *device = member->drive->device;
    struct marks *marks = &member->marks;
    if (media_read_twin(device, media_locate(member, 0), SUPERBLOCK_COPY_BYTES,
                        member_superblock_schema(), &member->superblock) == 0 ||
        !uuid_equal(&member->superblock.uuid, &member->place->uuid))
        return false;
    marks_init(marks, &member->superblock.state, &member->place->uuid);
    sim_device_peek(device, media_locate(member, REGIONS_OFFSET_BYTES), marks->regions.image,
                    marks->regions.image_bytes);
    sim_device_peek(device, media_locate(member, EXTENTS_OFFSET_BYTES), marks->extents.image,
                    marks->extents.image_bytes);
    return marks_load(marks);
}

static const struct media_drive *find_drive(const struct media *media, const struct uuid *uuid)
{
    for (uint32_t node = 0; node < SIM_NODES_MAX; node++)
        for (uint32_t i = 0; i < SIM_DRIVES_MAX; i++)
            if (uuid_equal(&media->drives[node][i].label.uuid, uuid))
                return &media->drives[node][i];
    return NULL;
}

static void find_member(const struct media *media, const struct layout_member *wanted,
                        struct media_member *member)
{
    const struct media_drive *drive = find_drive(media, &wanted->drive);
    for (uint32_t i = 0; drive != NULL && i < drive->label.members_count; i++) {
        if (uuid_equal(&drive->label.members[i].uuid, &wanted->uuid)) {
            member->drive = drive;
            member->place = &drive->label.members[i];
            member->sound = load_records(member);
        }
    }
}

struct media_volume *media_open_volume(const struct media *media, const struct world *world,
                                       uint32_t volume)
{
    return media_open_record(media, world, world_volume(world, volume));
}

struct media_volume *media_open_record(const struct media *media, const struct world *world,
                                       const struct map_volume *record)
{
    struct media_volume *found = allocate(1, sizeof(*found));
    found->volume = migration_principal(&world->map, record)->spec.nsid - 1;
    found->record = record;
    found->layout = &found->record->spec.layout;
    found->geometry = geometry_of(found->layout);
    EACH_BIT (slot, layout_slots(found->layout))
        find_member(media, layout_slot(found->layout, slot), &found->members[slot]);
    return found;
}

void media_close_volume(struct media_volume *volume)
{
    EACH_BIT (slot, layout_slots(volume->layout)) {
        if (volume->members[slot].marks.state != NULL)
            marks_destroy(&volume->members[slot].marks);
        record_free(member_superblock_schema(), &volume->members[slot].superblock);
    }
    free(volume);
}

bool media_is_written(const struct media_member *member, uint64_t offset_bytes)
{
    return offset_bytes < layout_share_bytes(&member->superblock.state.spec.layout) &&
           marks_is_written(&member->marks, offset_bytes);
}

uint64_t media_locate_row(const struct media_member *member, uint64_t offset_bytes)
{
    const struct layout *layout = &member->superblock.state.spec.layout;
    return media_locate(member, layout_data_offset_bytes(layout) + offset_bytes);
}

bool media_is_sound(const struct media_volume *volume)
{
    for (uint32_t role = 0; role < volume->layout->members_count; role++)
        if (!volume->members[role].sound)
            return false;
    return true;
}
