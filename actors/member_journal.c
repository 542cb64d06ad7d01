/* A member's journal: a transaction is logged, and goes in place when the owner replays it. */
#include "actors/drive_state.h"
#include "raid/pages.h"
#include "reactor/coverage.h"

static uint64_t locate_journal(const struct drive *drive, const struct drive_request *request)
{
    const struct member *member = request->member;
    uint32_t lane = (uint32_t)(request_lane(request) - member->marks.lanes);
    return member_locate(drive, member, layout_journal_offset_bytes(member_layout(member), lane),
                         JOURNAL_HEADER_BYTES + request->length_bytes);
}

static void *take_page(struct drive *drive)
{
    void *page = drive->spare_pages;
    if (page == NULL)
        return pages_allocate(JOURNAL_HEADER_BYTES);
    drive->spare_pages = *(void **)page;
    return page;
}

void member_log(struct drive *drive, struct drive_request *request)
{
    request->header_page = take_page(drive);
    journal_write_header(request->header_page, member_journal_key(request->member),
                         request_lane(request), request->data);
    request->io.vectors[0] = (struct iovec){request->header_page, JOURNAL_HEADER_BYTES};
    request->io.vectors[1] = (struct iovec){request->data, request->data_bytes};
    request->step = REQUEST_LOGGING;
    device_submit(drive, &request->io, OPERATION_WRITE, locate_journal(drive, request),
                  request->data == NULL ? 1 : 2);
}

static bool is_logged(const struct drive_request *request)
{
    const struct lane_record *lane = request_lane(request);
    return request->member->superblock.state.journalled && lane->progress >= LANE_LOGGED &&
           lane->transaction == request->command.transaction &&
           lane_offset_bytes(lane) == request->offset_bytes &&
           lane_length_bytes(lane) == request->length_bytes;
}

/*
 * The owner will soon ask for a replay, and sends no data with that. A copy in memory spares the
 * device a read, but is only ever a convenience.
 */
static void keep_copy(struct drive *drive, const struct drive_request *request)
{
    struct core *core = drive->actor.core;
    const struct reserve_state *reserve = &core->buffers.reserves[RESERVE_BACK];
    slice buffer = reserve->used_bytes < reserve->size_bytes / 2
                       ? buffer_try_take(core, RESERVE_BACK, request->data_bytes)
                       : 0;
    if (buffer == 0)
        return;
    uint32_t index = 0;
    struct kept_record *kept = slab_take(&drive->kept_records, &index);
    assert(kept != NULL);
    *kept = (struct kept_record){
        .index = index, .tick = drive->tick, .command = request->command, .buffer = buffer};
    memcpy(slice_data(core, buffer), request->data, request->data_bytes);
    list_append(&drive->kept, &kept->link);
}

static slice give_up_copy(struct drive *drive, struct kept_record *kept)
{
    list_remove(&kept->link);
    slab_give(&drive->kept_records, kept->index);
    return kept->buffer;
}

/* A token names one attachment to one member, and under it a lane's transactions only rise. */
static slice take_copy(struct drive *drive, const struct member_command *replay)
{
    LIST_EACH (kept, &drive->kept, struct kept_record, link) {
        const struct member_command *log = &kept->command;
        if (log->transaction == replay->transaction && log->first_block == replay->first_block &&
            log->blocks_less_one == replay->blocks_less_one && log->handle == replay->handle &&
            log->token == replay->token)
            return give_up_copy(drive, kept);
    }
    return 0;
}

void drive_drop_copies(struct drive *drive, uint32_t age_ticks)
{
    LIST_EACH (kept, &drive->kept, struct kept_record, link)
        if (drive->tick - kept->tick >= age_ticks)
            buffer_release(drive->actor.core, give_up_copy(drive, kept));
}

void member_logged(struct drive *drive, struct drive_request *request)
{
    request_lane(request)->progress = LANE_LOGGED;
    if (request->data != NULL)
        keep_copy(drive, request);
    request_finish(drive, request, STATUS_OK, 0);
}

static void fetch(struct drive *drive, struct drive_request *request)
{
    COVER("journal read for a replay");
    size_t bytes = JOURNAL_HEADER_BYTES + request->length_bytes;
    request->replay_pages = pages_allocate(bytes);
    request->data = (char *)request->replay_pages + JOURNAL_HEADER_BYTES;
    request->step = REQUEST_FETCHING;
    device_transfer(drive, &request->io, OPERATION_READ, locate_journal(drive, request),
                    request->replay_pages, bytes);
}

void member_replay(struct drive *drive, struct drive_request *request)
{
    request->command.mode = WRITE_APPLY;
    request->content = request_lane(request)->content;
    if (!is_logged(request)) {
        request_finish(drive, request, NVME_SC_CMD_SEQ_ERROR, 0);
        return;
    }
    request->kept_copy = take_copy(drive, &request->command);
    if (request->kept_copy != 0)
        request->data = slice_data(drive->actor.core, request->kept_copy);
    if (request->content == CONTENT_DATA && request->data == NULL)
        fetch(drive, request);
    else
        member_start_in_place(drive, request);
}

static bool fetched_whole(const struct drive_request *request)
{
    struct lane_record record;
    return journal_read_header(request->replay_pages, member_journal_key(request->member),
                               &record) &&
           record.transaction == request->command.transaction &&
           journal_data_bytes(&record) == request->length_bytes &&
           journal_data_is_whole(request->replay_pages, &record, request->data);
}

void member_fetched(struct drive *drive, struct drive_request *request)
{
    if (seam_witness_decision(&drive->actor, fetched_whole(request)))
        member_start_in_place(drive, request);
    else
        request_finish(drive, request, STATUS_MEMBER_FAILED, 0);
}
