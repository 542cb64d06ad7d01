/*
 * Which members a drive has. A member enters the label only once its records are on the drive, and
 * its segments are free again only once it has left the label.
 */
#include "actors/drive_state.h"

struct member *drive_find_member(const struct drive *drive, const struct uuid *uuid)
{
    for (uint32_t slot = 0; slot < DRIVE_MEMBERS_MAX; slot++)
        if (drive->members[slot] != NULL && uuid_equal(&drive->members[slot]->place.uuid, uuid))
            return drive->members[slot];
    return NULL;
}

/* Takes over the list in `place`. */
static struct member *add_member(struct drive *drive, uint32_t slot, struct label_member *place)
{
    struct member *member = allocate(1, sizeof(*member));
    member->slot = slot;
    member->place = *place;
    *place = (struct label_member){0};
    member->twin = (struct twin){
        .schema = member_superblock_schema(),
        .offset_bytes = member_locate(drive, member, 0, MEMBER_RECORDS_BYTES),
        .copy_bytes = SUPERBLOCK_COPY_BYTES,
    };
    device_io_init(&member->twin.io, IO_MEMBER, slot);
    device_io_init(&member->regions_io, IO_REGIONS, slot);
    device_io_init(&member->extents_io, IO_EXTENTS, slot);
    drive->members[slot] = member;
    return member;
}

static void free_member(struct drive *drive, struct member *member)
{
    drive->members[member->slot] = NULL;
    record_free(label_member_schema(), &member->place);
    record_free(member_superblock_schema(), &member->superblock);
    marks_destroy(&member->marks);
    free(member->twin.pages);
    free(member->scan_pages);
    free(member);
}

void drive_free_members(struct drive *drive)
{
    for (uint32_t slot = 0; slot < DRIVE_MEMBERS_MAX; slot++)
        if (drive->members[slot] != NULL)
            free_member(drive, drive->members[slot]);
    record_free(drive_label_schema(), &drive->found);
}

void drive_load_members(struct drive *drive, struct drive_label *label)
{
    drive->label = *label;
    drive->label.members = NULL;
    drive->label.members_count = 0;
    drive->members_loading = label->members_count + 1;
    for (uint32_t slot = 0; slot < label->members_count; slot++)
        member_load(drive, add_member(drive, slot, &label->members[slot]));
    record_free(drive_label_schema(), label);
    drive_member_loaded(drive);
}

static bool was_erased(const struct drive *drive, const struct uuid *uuid)
{
    for (uint32_t i = 0; i < MIN(drive->erased_count, ERASED_REMEMBERED); i++)
        if (uuid_equal(&drive->erased[i], uuid))
            return true;
    return false;
}

/* In memory only. */
void member_start_afresh(struct member *member, const struct volume_spec *spec)
{
    record_free(member_superblock_schema(), &member->superblock);
    marks_destroy(&member->marks);
    member->superblock = (struct member_superblock){.uuid = member->place.uuid,
                                                    .fence_epoch = member->fence_epoch,
                                                    .fence_owner = member->fence_owner,
                                                    .state = state_initial(spec)};
    member->role = slot_role(layout_slot_of(&spec->layout, &member->place.uuid));
    member->data_offset_bytes = layout_data_offset_bytes(&spec->layout);
    marks_init(&member->marks, &member->superblock.state, &member->place.uuid);
}

struct member *drive_create_member(struct drive *drive, const struct member_attach *attach)
{
    uint32_t slot = 0;
    while (slot < DRIVE_MEMBERS_MAX && drive->members[slot] != NULL)
        slot++;
    const struct layout *layout = &attach->spec.layout;
    struct label_member place = {.uuid = attach->member};
    if (slot == DRIVE_MEMBERS_MAX || was_erased(drive, &attach->member) ||
        !drive_suits(drive, &attach->spec) ||
        !segments_take(&drive->label, &drive->taken, layout_member_bytes(layout), &place))
        return NULL;

    struct member *member = add_member(drive, slot, &place);
    member->phase = MEMBER_CREATING_MARKS;
    member_start_afresh(member, &attach->spec);
    member->superblock.blank = layout_slot_of(layout, &attach->member) >= MEMBERS_MAX;
    member_write_marks(drive, member);
    return member;
}

static bool is_listed(const struct member *member)
{
    return member != NULL && member->phase != MEMBER_CREATING_MARKS &&
           member->phase != MEMBER_CREATING_SUPERBLOCK && member->phase != MEMBER_UNLISTING;
}

static void store_label(struct drive *drive)
{
    bool writing = drive->label_changes_writing != drive->label_changes_durable;
    if (writing || drive->label_changes == drive->label_changes_durable)
        return;
    struct drive_label label = drive->label;
    label.members = allocate(DRIVE_MEMBERS_MAX, sizeof(*label.members));
    for (uint32_t slot = 0; slot < DRIVE_MEMBERS_MAX; slot++)
        if (is_listed(drive->members[slot]))
            label.members[label.members_count++] = drive->members[slot]->place;
    drive->label_changes_writing = drive->label_changes;
    twin_store(drive, &drive->twin, &label);
    free(label.members);
}

void drive_rewrite_label(struct drive *drive)
{
    drive->label_changes++;
    store_label(drive);
}

void drive_change_label(struct drive *drive, struct member *member)
{
    drive_rewrite_label(drive);
    member->label_change = drive->label_changes;
}

static void confirm_erased(struct drive *drive, const struct uuid *uuid)
{
    if (!was_erased(drive, uuid))
        drive->erased[drive->erased_count++ % ERASED_REMEMBERED] = *uuid;
    SEND(&drive->actor, view_of(&drive->actor)->node, member_erased, .member = *uuid);
}

void drive_label_stored(struct drive *drive)
{
    drive->label_changes_durable = drive->label_changes_writing;
    for (uint32_t slot = 0; slot < DRIVE_MEMBERS_MAX; slot++) {
        struct member *member = drive->members[slot];
        if (member == NULL || member->label_change > drive->label_changes_durable)
            continue;
        if (member->phase == MEMBER_CREATING_LABEL || member->phase == MEMBER_GROWING_LABEL) {
            member->phase =
                member->phase == MEMBER_CREATING_LABEL ? MEMBER_READY : MEMBER_GROWING_MARKS;
            member_advance(drive, member);
        } else if (member->phase == MEMBER_UNLISTING) {
            confirm_erased(drive, &member->place.uuid);
            segments_give(&drive->taken, &member->place);
            free_member(drive, member);
        }
    }
    store_label(drive);
}

void drive_unlist_member(struct drive *drive, struct member *member)
{
    member->phase = MEMBER_UNLISTING;
    drive_change_label(drive, member);
}

void drive_erase_member(struct drive *drive, const struct uuid *uuid)
{
    struct member *member = drive_find_member(drive, uuid);
    if (member == NULL) {
        confirm_erased(drive, uuid);
        return;
    }
    member->erasing = true;
    member->token = 0;
    member_advance(drive, member);
}
