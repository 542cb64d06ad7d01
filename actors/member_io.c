/*
 * A member's reads and writes. Before a write goes in place, its region's marks are durable and so
 * is its extent's "written" bit, which is set only after the whole extent has been zeroed.
 */
#include "actors/drive_state.h"
#include "reactor/coverage.h"

static uint64_t locate_data(const struct drive *drive, const struct member *member,
                            uint64_t offset_bytes, uint64_t length_bytes)
{
    return member_locate(drive, member, member->data_offset_bytes + offset_bytes, length_bytes);
}

static void write_table(struct drive *drive, struct member *member, struct table *table,
                        struct device_io *io, uint64_t offset_bytes)
{
    if (!table_begin_write(table))
        return;
    uint32_t start_bytes = table->writing.start_bytes;
    uint32_t bytes = table->writing.end_bytes - start_bytes;
    device_transfer(drive, io, OPERATION_WRITE,
                    member_locate(drive, member, offset_bytes + start_bytes, bytes),
                    (char *)table->image + start_bytes, bytes);
}

void member_write_marks(struct drive *drive, struct member *member)
{
    write_table(drive, member, &member->marks.regions, &member->regions_io, REGIONS_OFFSET_BYTES);
    write_table(drive, member, &member->marks.extents, &member->extents_io, EXTENTS_OFFSET_BYTES);
}

/* The lane's last transaction if that is in place, or else a number that none has. */
static uint64_t finished_transaction(const struct drive_request *request)
{
    const struct lane_record *lane = request_lane(request);
    return lane->progress == LANE_STARTED || lane->progress == LANE_LOGGED ? UINT64_MAX
                                                                           : lane->transaction;
}

/* A volume on drives that can tear its blocks is journalled, but a read does not see the journal.
 */
static bool may_be_torn(const struct drive *drive, const struct drive_request *request)
{
    const struct volume_state *state = &request->member->superblock.state;
    return state->journalled && drive->setup.sector_bytes < state->spec.block_bytes &&
           request->finished_before != request_lane(request)->transaction;
}

static void finish_read(struct drive *drive, struct drive_request *request)
{
    bool unsettled = marks_may_be_undone(&request->member->marks, request->offset_bytes,
                                         request->length_bytes) ||
                     may_be_torn(drive, request);
    request_finish(drive, request, STATUS_OK,
                   (unsettled ? READ_UNSETTLED : 0) | member_repair_result(drive, request));
}

static void read_blocks(struct drive *drive, struct drive_request *request, enum request_step step)
{
    request->step = step;
    request->io.operation.unseen = true;
    device_transfer(
        drive, &request->io, OPERATION_READ,
        locate_data(drive, request->member, request->offset_bytes, request->length_bytes),
        request->data, request->length_bytes);
}

/*
 * A dead device gives the same error as a bad sector, but calls for a pause and not a media error.
 * So a block counts as unreadable only if it fails before and after a read that works.
 */
static void test_device(struct drive *drive, struct drive_request *request)
{
    COVER("read error on a drive");
    request->step = REQUEST_TESTING;
    device_transfer(drive, &request->io, OPERATION_READ, drive->probe_offset_bytes, request->data,
                    drive->setup.sector_bytes);
}

void member_read(struct drive *drive, struct drive_request *request)
{
    enum badness badness = member_badness(request);
    request->finished_before = finished_transaction(request);
    if (badness != BAD_NONE) {
        request_finish(drive, request, STATUS_READ_ERROR, badness == BAD_ALL ? READ_ALL_BAD : 0);
        return;
    }
    if (!marks_is_written(&request->member->marks, request->offset_bytes)) {
        memset(request->data, 0, request->length_bytes);
        finish_read(drive, request);
        return;
    }
    read_blocks(drive, request, REQUEST_READING);
}

void member_write_done(struct drive *drive, struct drive_request *request)
{
    if (request->length_bytes != 0 && request->command.mode != WRITE_REPAIR)
        request_lane(request)->progress = LANE_APPLIED;
    request_finish(drive, request, request->status, member_repair_result(drive, request));
}

static void finish_write(struct drive *drive, struct drive_request *request)
{
    if (request->content == CONTENT_ZEROES)
        marks_note_zeroed(&request->member->marks, request->offset_bytes, request->length_bytes);
    if (!member_update_bad_blocks(request))
        member_write_done(drive, request);
}

static void write_in_place(struct drive *drive, struct drive_request *request)
{
    uint64_t offset_bytes =
        locate_data(drive, request->member, request->offset_bytes, request->length_bytes);
    list_remove(&request->link);
    request->step = REQUEST_WRITING;
    if (request->data == NULL)
        device_zero(drive, &request->io, offset_bytes, request->length_bytes);
    else
        device_transfer(drive, &request->io, OPERATION_WRITE, offset_bytes, request->data,
                        request->length_bytes);
}

/* The first write to an extent clears it; any others wait for that. */
static void clear_extent(struct drive *drive, struct drive_request *request)
{
    struct member *member = request->member;
    uint64_t extent_bytes = member_layout(member)->extent_bytes;
    uint64_t start_bytes = request->offset_bytes & ~(extent_bytes - 1);
    LIST_EACH (other, &member->clearing, struct drive_request, link)
        if ((other->offset_bytes & ~(extent_bytes - 1)) == start_bytes)
            return;
    list_remove(&request->link);
    list_append(&member->clearing, &request->link);
    request->step = REQUEST_CLEARING;
    device_zero(drive, &request->io, locate_data(drive, member, start_bytes, extent_bytes),
                extent_bytes);
}

/* Takes a blocked write as far as its marks allow. */
static void try_write(struct drive *drive, struct drive_request *request)
{
    struct marks *marks = &request->member->marks;
    bool written = marks_is_written(marks, request->offset_bytes);
    if (request->data != NULL && !written) {
        clear_extent(drive, request);
        return;
    }
    if (request->data != NULL)
        marks_set_written(marks, request->offset_bytes);
    if (!marks_region_is_durable(marks, request->offset_bytes) ||
        !marks_written_is_durable(marks, request->offset_bytes))
        return;
    if (written && request->content != CONTENT_SPOILT)
        write_in_place(drive, request);
    else
        finish_write(drive, request);
}

static void block(struct drive_request *request)
{
    list_remove(&request->link);
    list_append(&request->member->blocked, &request->link);
    request->step = REQUEST_QUEUED;
}

void member_start_in_place(struct drive *drive, struct drive_request *request)
{
    struct member *member = request->member;
    marks_note_write(&member->marks, request->offset_bytes, request->command.mode,
                     request->command.transaction);
    block(request);
    try_write(drive, request);
    member_write_marks(drive, member);
}

void member_marks_written(struct drive *drive, struct member *member, struct table *table)
{
    table_end_write(table);
    member_stamps_written(drive, member);
    LIST_EACH (request, &member->blocked, struct drive_request, link)
        try_write(drive, request);
    member_write_marks(drive, member);
    member_advance(drive, member);
}

static bool begin_transaction(struct drive_request *request)
{
    const struct member_command *command = &request->command;
    struct lane_record *lane = request_lane(request);
    bool journalled = request->member->superblock.state.journalled;
    if (command->mode != (journalled ? WRITE_LOG : WRITE_DIRECT) ||
        command->transaction <= lane->transaction || lane->progress == LANE_STARTED)
        return false;
    *lane = (struct lane_record){
        .transaction = command->transaction,
        .first_block = command->first_block,
        .participants = command->participants,
        .blocks = (uint16_t)(command->blocks_less_one + 1),
        .progress = LANE_STARTED,
        .content = request->content,
    };
    return true;
}

void member_write(struct drive *drive, struct drive_request *request)
{
    uint32_t mode = request->command.mode;
    if (request->command.opcode != MEMBER_WRITE)
        request->content = request->command.opcode == MEMBER_ZERO ? CONTENT_ZEROES : CONTENT_SPOILT;
    if (mode != WRITE_REPAIR && !begin_transaction(request))
        request_finish(drive, request, NVME_SC_CMD_SEQ_ERROR, 0);
    else if (mode == WRITE_LOG)
        member_log(drive, request);
    else
        member_start_in_place(drive, request);
}

static void continue_request(struct drive *drive, struct drive_request *request)
{
    switch (request->step) {
    case REQUEST_TESTING:
        read_blocks(drive, request, REQUEST_REREADING);
        break;
    case REQUEST_LOGGING:
        member_logged(drive, request);
        break;
    case REQUEST_FETCHING:
        member_fetched(drive, request);
        break;
    case REQUEST_CLEARING:
        marks_set_written(&request->member->marks, request->offset_bytes);
        block(request);
        break;
    case REQUEST_WRITING:
        finish_write(drive, request);
        break;
    default:
        finish_read(drive, request);
    }
}

void member_request_completed(struct drive *drive, struct drive_request *request, int64_t result)
{
    struct member *member = request->member;
    bool unreadable = (request->step == REQUEST_READING || request->step == REQUEST_REREADING) &&
                      is_media_error(result);
    if (result < 0 && !unreadable)
        drive_fail(drive, FAULT_IO, (int)-result);
    if (drive->phase == DRIVE_FAULTY) {
        request_finish(drive, request, STATUS_MEMBER_FAILED, 0);
        return;
    }
    if (unreadable && request->step == REQUEST_READING)
        test_device(drive, request);
    else if (unreadable)
        request_finish(drive, request, STATUS_READ_ERROR, 0);
    else
        continue_request(drive, request);
    member_write_marks(drive, member);
    member_advance(drive, member);
}
