/* Checks each back-end command, and answers those that need no device operation. */
#include "actors/drive_state.h"
#include "raid/reservation.h"
#include "raid/takeover.h"
#include "reactor/coverage.h"

void request_finish(struct drive *drive, struct drive_request *request, uint16_t status,
                    uint64_t result)
{
    SEND(&drive->actor, request->from, io_done, .tag = request->tag, .result = result,
         .status = status);
    list_remove(&request->link);
    if (request->member != NULL)
        request->member->requests_active--;
    drive->admitted_bytes -= request->admitted_bytes;
    if (request->header_page != NULL) {
        *(void **)request->header_page = drive->spare_pages;
        drive->spare_pages = request->header_page;
    }
    if (request->kept_copy != 0)
        buffer_release(drive->actor.core, request->kept_copy);
    free(request->replay_pages);
    request->header_page = request->replay_pages = NULL;
    slab_give(&drive->requests, request->index);
}

static void fail_all(struct drive *drive, struct list *requests)
{
    LIST_EACH (request, requests, struct drive_request, link)
        request_finish(drive, request, STATUS_MEMBER_FAILED, 0);
}

/* Those on the device keep their buffers until it answers, however long that takes. */
void requests_fail_queued(struct drive *drive)
{
    drive_drop_copies(drive, 0);
    fail_all(drive, &drive->unadmitted);
    for (uint32_t slot = 0; slot < DRIVE_MEMBERS_MAX; slot++) {
        if (drive->members[slot] != NULL) {
            fail_all(drive, &drive->members[slot]->blocked);
            fail_all(drive, &drive->members[slot]->unnoted);
            fail_all(drive, &drive->members[slot]->noting);
            fail_all(drive, &drive->members[slot]->stamping);
            fail_all(drive, &drive->members[slot]->controls);
        }
    }
}

void requests_destroy(struct drive *drive)
{
    for (uint32_t index = 0; index < drive->requests.capacity; index++) {
        struct drive_request *request = slab_at(&drive->requests, index);
        free(request->header_page);
        free(request->replay_pages);
    }
    slab_destroy(&drive->requests);
    slab_destroy(&drive->kept_records);
    while (drive->spare_pages != NULL) {
        void *page = drive->spare_pages;
        drive->spare_pages = *(void **)page;
        free(page);
    }
}

static uint64_t summary_of(const struct member *member)
{
    uint64_t bad_blocks_version =
        bad_blocks_any(&member->superblock.bad) ? member->twin.sequence : 0;
    return bad_blocks_version << SURVEY_BAD_BLOCKS_SHIFT |
           (member->marks.forgetful ? SURVEY_FORGETFUL : 0) |
           (reservations_are_new(&member->superblock.reservations) ? 0 : SURVEY_RESERVATIONS) |
           (member->superblock.blank ? SURVEY_BLANK : 0);
}

static void answer_survey(struct drive *drive, struct member *member, struct drive_request *request)
{
    bool with_lanes = request->data_bytes == survey_bytes(member_layout(member));
    if (!with_lanes && request->data_bytes != STATE_BYTES_MAX) {
        request_finish(drive, request, STATUS_INVALID_FIELD, 0);
        return;
    }
    char *answer = memset(request->data, 0, request->data_bytes);
    seal_write(volume_state_schema(), &member->superblock.state, 0, answer, STATE_BYTES_MAX);
    if (with_lanes)
        marks_survey(&member->marks, (void *)(answer + STATE_BYTES_MAX));
    request_finish(drive, request, STATUS_OK, summary_of(member));
}

static uint16_t check_blocks(const struct drive *drive, const struct member *member,
                             struct drive_request *request)
{
    const struct member_command *command = &request->command;
    uint64_t blocks = (uint64_t)command->blocks_less_one + 1;
    if (!blocks_in_one_chunk(member_layout(member), command->first_block, blocks))
        return STATUS_OUT_OF_RANGE;
    request->offset_bytes = command->first_block * BACKEND_BLOCK_BYTES;
    request->length_bytes = (uint32_t)blocks * BACKEND_BLOCK_BYTES;

    bool has_data = command->opcode == MEMBER_READ || command->opcode == MEMBER_WRITE;
    bool aligned =
        ((request->offset_bytes | request->length_bytes) & (drive->setup.sector_bytes - 1)) == 0;
    if (!aligned || request->data_bytes != (has_data ? request->length_bytes : 0))
        return STATUS_INVALID_FIELD;
    return STATUS_OK;
}

static void start_on_blocks(struct drive *drive, struct drive_request *request)
{
    uint16_t status = check_blocks(drive, request->member, request);
    if (status != STATUS_OK)
        request_finish(drive, request, status, 0);
    else if (request->command.opcode == MEMBER_READ)
        member_read(drive, request);
    else if (request->command.opcode == MEMBER_REPLAY)
        member_replay(drive, request);
    else if (request->command.opcode == MEMBER_FIND_WRITTEN)
        request_finish(drive, request, STATUS_OK,
                       member_find_written(request->member, request->offset_bytes));
    else
        member_write(drive, request);
}

/* It counts as active until it is answered, so that a fence waits for it. */
static void start_active(struct drive *drive, struct member *member, struct drive_request *request,
                         void (*start)(struct drive *drive, struct drive_request *request))
{
    request->member = member;
    member->requests_active++;
    start(drive, request);
    member_advance(drive, member);
}

static void start_on_member(struct drive *drive, struct member *member,
                            struct drive_request *request)
{
    switch (request->command.opcode) {
    case MEMBER_READ:
    case MEMBER_WRITE:
    case MEMBER_ZERO:
    case MEMBER_REPLAY:
    case MEMBER_FIND_WRITTEN:
    case MEMBER_SPOIL:
        start_active(drive, member, request, start_on_blocks);
        break;
    case MEMBER_DOUBT:
        start_active(drive, member, request, member_doubt);
        break;
    case MEMBER_READ_MAPS:
        start_active(drive, member, request, member_read_maps);
        break;
    case MEMBER_TAKE_STAMPS:
        start_active(drive, member, request, member_take_stamps);
        break;
    case MEMBER_CHECKPOINT:
        start_active(drive, member, request, member_checkpoint);
        break;
    case MEMBER_READ_RESERVATIONS:
        start_active(drive, member, request, member_read_reservations);
        break;
    case MEMBER_RECORD_RESERVATIONS:
        start_active(drive, member, request, member_record_reservations);
        break;
    case MEMBER_CENSUS:
        member_census(drive, member, request);
        break;
    case MEMBER_VOUCH:
        request_finish(drive, request, STATUS_OK, 0);
        break;
    case MEMBER_SETTLE:
        marks_settle(&member->marks, request->command.transaction);
        member_write_marks(drive, member);
        request_finish(drive, request, STATUS_OK, summary_of(member));
        break;
    case MEMBER_SURVEY:
        answer_survey(drive, member, request);
        break;
    case MEMBER_RECORD_STATE:
        member_queue_state(drive, member, request);
        break;
    default:
        request_finish(drive, request, STATUS_INVALID_OPCODE, 0);
    }
}

/* This is the fence: only the holder of the latest token gets any further. */
static struct member *attached_member(const struct drive *drive,
                                      const struct member_command *command)
{
    uint32_t slot = handle_slot(command->handle);
    struct member *member = slot < DRIVE_MEMBERS_MAX ? drive->members[slot] : NULL;
    bool attached = member != NULL && member->token != 0 && member->token == command->token &&
                    member->controls.count == 0;
    return attached ? member : NULL;
}

static void refuse_detached(struct drive *drive, struct drive_request *request)
{
    if (request->command.opcode == MEMBER_WRITE)
        COVER("write refused at the fence");
    request_finish(drive, request, STATUS_DETACHED, 0);
}

static void execute(struct drive *drive, struct drive_request *request)
{
    struct member *member = attached_member(drive, &request->command);
    if (request->command.opcode == MEMBER_ATTACH)
        member_attach(drive, request);
    else if (member == NULL)
        refuse_detached(drive, request);
    else
        start_on_member(drive, member, request);
}

/* A replay brings no data, but takes as much memory as a write. Its length is checked later. */
static uint32_t memory_bytes(const struct drive_request *request)
{
    uint64_t blocks = (uint64_t)request->command.blocks_less_one + 1;
    return request->command.opcode == MEMBER_REPLAY
               ? (uint32_t)MIN(blocks * BACKEND_BLOCK_BYTES, CHUNK_BYTES_MAX)
               : request->data_bytes;
}

/* A device that hangs keeps the buffers that it was given, so it gets only a share of them. */
void requests_admit(struct drive *drive)
{
    uint64_t share_bytes = drive->actor.core->buffers.reserves[RESERVE_BACK].size_bytes / 4;
    while (drive->unadmitted.count > 0 && drive->admitted_bytes < share_bytes) {
        struct drive_request *request =
            LIST_ITEM(list_pop(&drive->unadmitted), struct drive_request, link);
        request->admitted_bytes = memory_bytes(request);
        drive->admitted_bytes += request->admitted_bytes;
        execute(drive, request);
    }
}

static bool is_for_host(const struct drive *drive, const struct drive_request *request)
{
    const struct member *member = attached_member(drive, &request->command);
    return member != NULL && !is_background(member, &request->command);
}

void request_start(struct drive *drive, actor_id from, const struct nvme_request *body)
{
    uint32_t index = 0;
    struct drive_request *request =
        drive->phase == DRIVE_SERVING ? slab_take(&drive->requests, &index) : NULL;
    if (request == NULL) {
        SEND(&drive->actor, from, io_done, .tag = body->tag,
             .status = drive->phase == DRIVE_FAULTY ? STATUS_MEMBER_FAILED : STATUS_MEMBER_MISSING);
        return;
    }
    request->index = index;
    request->from = from;
    request->tag = body->tag;
    request->arrived_ns = drive->actor.core->now_ns;
    request->data_bytes = slice_bytes(body->data);
    request->data = request->data_bytes == 0 ? NULL : slice_data(drive->actor.core, body->data);
    memcpy(&request->command, body->command, sizeof(request->command));
    device_io_init(&request->io, IO_REQUEST, index);

    if (request->command.opcode == MEMBER_READ || request->command.opcode == MEMBER_WRITE ||
        request->command.opcode == MEMBER_REPLAY) {
        if (is_for_host(drive, request))
            drive->host_io_ns = request->arrived_ns;
        list_append(&drive->unadmitted, &request->link);
        requests_admit(drive);
    } else {
        execute(drive, request);
    }
}
