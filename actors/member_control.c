/*
 * The changes that need a member to themselves: creation, fences, new states and erasure. Each
 * waits until all earlier I/O has drained, and is answered only once it is durable.
 */
#include "actors/drive_state.h"
#include "actors/witness.h"
#include "reactor/coverage.h"

static bool unseal(struct drive *drive, const struct drive_request *request,
                   const struct schema *schema, void *record)
{
    uint64_t sequence = 0;
    witness_sealed(&drive->actor, request->data, request->data_bytes);
    return request->data_bytes <= STATE_BYTES_MAX &&
           seal_read(schema, record, &sequence, request->data, request->data_bytes) == SEAL_GOOD;
}

static struct drive_request *first_control(const struct member *member)
{
    return LIST_ITEM(member->controls.first, struct drive_request, link);
}

static uint16_t admit_fence(struct member *member, const struct member_attach *attach)
{
    if (member->phase <= MEMBER_DAMAGED)
        return STATUS_MEMBER_FAILED;
    if (member->erasing || !spec_same_layout(&attach->spec, &member->superblock.state.spec))
        return STATUS_MEMBER_MISSING;
    bool same_epoch = attach->epoch == member->fence_epoch;
    if (attach->epoch < member->fence_epoch || (same_epoch && attach->owner != member->fence_owner))
        return STATUS_FENCED;
    if (same_epoch && attach->attempt <= member->fence_attempt)
        return STATUS_DETACHED;

    if (member->requests_active > 0)
        COVER("fence drains older I/O");
    member->fence_epoch = attach->epoch;
    member->fence_owner = attach->owner;
    member->fence_attempt = attach->attempt;
    member->token = 0;
    return STATUS_OK;
}

static void store_superblock(struct drive *drive, struct member *member, enum member_phase phase)
{
    member->phase = phase;
    twin_store(drive, &member->twin, &member->superblock);
}

/* A volume may have grown while the member was damaged. It then follows with the next state. */
static void shrink_to_fit(const struct drive *drive, const struct member *member,
                          struct layout *layout)
{
    uint64_t room_bytes = member_room_bytes(drive, member);
    uint64_t share_bytes = room_bytes - MIN(room_bytes, layout_data_offset_bytes(layout));
    layout->stripes = MAX(MIN(layout->stripes, share_bytes / layout->chunk_bytes), 1);
}

/* The superblock says "blank" before the empty maps are written, or they could pass for the truth.
 */
static void renew(struct drive *drive, struct member *member, const struct member_attach *attach)
{
    struct volume_spec spec = attach->spec;
    shrink_to_fit(drive, member, &spec.layout);
    if (member->twin.status == SEAL_NEWER_FORMAT || member->erasing ||
        attach->epoch < member->fence_epoch || !drive_suits(drive, &spec) ||
        !member_has_room(drive, member, &spec.layout))
        return;
    COVER("damaged member renewed");
    member_start_afresh(member, &spec);
    member->superblock.blank = true;
    store_superblock(drive, member, MEMBER_RENEWING_SUPERBLOCK);
}

void member_attach(struct drive *drive, struct drive_request *request)
{
    struct member_attach attach;
    struct problem problem;
    if (!unseal(drive, request, member_attach_schema(), &attach) || request->command.token == 0 ||
        attach.epoch == 0 || !layout_check(&attach.spec.layout, &problem) ||
        layout_slot_of(&attach.spec.layout, &attach.member) == SLOTS_MAX) {
        request_finish(drive, request, STATUS_INVALID_FIELD, 0);
        return;
    }
    struct member *member = drive_find_member(drive, &attach.member);
    if (member == NULL && attach.create)
        member = drive_create_member(drive, &attach);
    else if (member != NULL && member->phase == MEMBER_DAMAGED && attach.renew)
        renew(drive, member, &attach);
    else if (member != NULL && member->phase == MEMBER_DAMAGED && member->load_tick != drive->tick)
        member_load(drive, member); /* the volume needs it, and a read error may have passed */
    uint16_t status = member == NULL ? STATUS_MEMBER_MISSING : admit_fence(member, &attach);
    if (status != STATUS_OK) {
        request_finish(drive, request, status, status == STATUS_FENCED ? member->fence_epoch : 0);
        return;
    }
    member->fence_token = request->command.token;
    list_append(&member->controls, &request->link);
    member_advance(drive, member);
}

void member_queue_state(struct drive *drive, struct member *member, struct drive_request *request)
{
    list_append(&member->controls, &request->link);
    member_advance(drive, member);
}

static void run_attach(struct drive *drive, struct member *member, struct drive_request *request)
{
    if (request->command.token != member->fence_token || member->erasing) {
        request_finish(drive, request, STATUS_DETACHED, 0);
    } else if (member->superblock.fence_epoch != member->fence_epoch) {
        member->superblock.fence_epoch = member->fence_epoch;
        member->superblock.fence_owner = member->fence_owner;
        store_superblock(drive, member, MEMBER_FENCING);
    } else {
        member->token = member->fence_token;
        request_finish(drive, request, STATUS_OK, member_handle(drive->index, member->slot));
    }
}

static void record_state(struct drive *drive, struct member *member)
{
    const struct volume_state *next = &member->next_state;
    bool holds = layout_slot_of(&next->spec.layout, &member->place.uuid) == member->role;
    member->floor_rises = next->floor != member->superblock.state.floor;
    member->superblock.state = *next;
    if (holds && next->stale_since[member->role] == 0) {
        member->superblock.blank = false;
        member->superblock.checkpoint = (struct checkpoint){0};
    }
    store_superblock(drive, member, MEMBER_RECORDING);
}

static bool may_follow(const struct member *member, const struct volume_state *next)
{
    const struct volume_state *known = &member->superblock.state;
    if (!state_check(next) || !spec_same_layout(&next->spec, &known->spec))
        return false;
    uint32_t slot = layout_slot_of(&next->spec.layout, &member->place.uuid);
    return slot < SLOTS_MAX && slot_role(slot) == member->role &&
           next->spec.layout.stripes >= known->spec.layout.stripes &&
           next->epoch == member->fence_epoch && next->stamp > known->stamp;
}

/* The label, then the maps, then the superblock: a crash between them leaves it as it was. */
static void grow(struct drive *drive, struct member *member)
{
    COVER("member grows");
    member->phase = MEMBER_GROWING_LABEL;
    drive_change_label(drive, member);
}

static void run_state(struct drive *drive, struct member *member, struct drive_request *request)
{
    struct volume_state *next = &member->next_state;
    if (request->command.token != member->token) {
        request_finish(drive, request, STATUS_DETACHED, 0);
    } else if (!unseal(drive, request, volume_state_schema(), next) || !may_follow(member, next)) {
        request_finish(drive, request, STATUS_INVALID_FIELD, 0);
    } else if (!member_has_room(drive, member, &next->spec.layout) &&
               !segments_take(&drive->label, &drive->taken, layout_member_bytes(&next->spec.layout),
                              &member->place)) {
        request_finish(drive, request, STATUS_MEMBER_FAILED, 0);
    } else {
        if (state_has_laggards(next))
            marks_stamp_unsettled(&member->marks, next->stamp);
        member->phase = MEMBER_STAMPING;
        member_write_marks(drive, member);
        if (next->spec.layout.stripes > member_layout(member)->stripes)
            grow(drive, member);
    }
}

static bool marks_are_clean(const struct member *member)
{
    return table_is_clean(&member->marks.regions) && table_is_clean(&member->marks.extents);
}

/* Returns whether there may be another step to take at once. */
static bool step(struct drive *drive, struct member *member)
{
    struct drive_request *control = first_control(member);
    bool idle = (member->phase == MEMBER_READY || member->phase == MEMBER_DAMAGED) &&
                member->requests_active == 0;
    if (idle && control != NULL) {
        if (control->command.opcode == MEMBER_ATTACH)
            run_attach(drive, member, control);
        else
            run_state(drive, member, control);
        return true;
    }
    if (member->phase == MEMBER_READY && member->unnoted.count > 0) {
        while (member->unnoted.count > 0)
            list_append(&member->noting, list_pop(&member->unnoted));
        store_superblock(drive, member, MEMBER_NOTING);
    }
    if (member->phase == MEMBER_RENEWING_MARKS && marks_are_clean(member)) {
        member->phase = MEMBER_READY;
        return true;
    }
    if (!marks_are_clean(member) && member->phase != MEMBER_DAMAGED)
        return false;
    if (member->phase == MEMBER_GROWING_MARKS) {
        marks_grow(&member->marks, &member->next_state.spec.layout);
        member->phase = MEMBER_STAMPING;
        member_write_marks(drive, member);
        return true;
    }
    if (member->phase == MEMBER_CREATING_MARKS)
        store_superblock(drive, member, MEMBER_CREATING_SUPERBLOCK);
    else if (member->phase == MEMBER_STAMPING)
        record_state(drive, member);
    else if (idle && member->erasing)
        drive_unlist_member(drive, member);
    return false;
}

void member_advance(struct drive *drive, struct member *member)
{
    while (step(drive, member))
        continue;
}

/* A header that cannot be read would else condemn the member again at each start. */
void member_renew_journal(struct drive *drive, struct member *member)
{
    const struct layout *layout = member_layout(member);
    if (member->scan_lane == layout->lanes) {
        member->phase = MEMBER_RENEWING_MARKS;
        member_write_marks(drive, member);
        return;
    }
    uint64_t offset_bytes = layout_journal_offset_bytes(layout, member->scan_lane++);
    uint64_t bytes = JOURNAL_HEADER_BYTES + layout->chunk_bytes;
    device_zero(drive, &member->twin.io, member_locate(drive, member, offset_bytes, bytes), bytes);
}

void member_superblock_stored(struct drive *drive, struct member *member)
{
    if (member->phase == MEMBER_CREATING_SUPERBLOCK) {
        member->phase = MEMBER_CREATING_LABEL;
        drive_change_label(drive, member);
        return;
    }
    if (member->phase == MEMBER_RENEWING_SUPERBLOCK) {
        member->phase = MEMBER_RENEWING_JOURNAL;
        member->scan_lane = 0;
        member_renew_journal(drive, member);
        return;
    }
    LIST_EACH (request, &member->noting, struct drive_request, link)
        member_write_done(drive, request);
    if (member->phase == MEMBER_RECORDING) {
        if (member->floor_rises)
            marks_raise_floor(&member->marks);
        member_write_marks(drive, member);
        request_finish(drive, first_control(member), STATUS_OK, 0);
    }
    member->phase = MEMBER_READY;
    member_advance(drive, member);
}
