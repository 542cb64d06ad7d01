/* A member's bad blocks. They live in its superblock, and a change is answered once that is stored.
 */
#include "actors/drive_state.h"
#include "reactor/coverage.h"

static struct member_blocks blocks_of(const struct drive_request *request)
{
    const struct member *member = request->member;
    return (struct member_blocks){member_layout(member), member->role, request->offset_bytes,
                                  request->offset_bytes + request->length_bytes};
}

enum badness member_badness(const struct drive_request *request)
{
    return bad_blocks_among(&request->member->superblock.bad, blocks_of(request));
}

/* Zeroing skips what is not written, and must not skip these. */
uint64_t member_find_written(const struct member *member, uint64_t offset_bytes)
{
    uint64_t spoilt_bytes = ranges_find(&member->superblock.bad.spoilt, offset_bytes);
    uint64_t doubtful_bytes = ranges_find(&member->superblock.bad.doubtful, offset_bytes);
    uint64_t written_bytes = marks_find_written(&member->marks, offset_bytes);
    return MIN(written_bytes, MIN(spoilt_bytes, doubtful_bytes));
}

void member_await_superblock(struct drive_request *request)
{
    list_remove(&request->link);
    list_append(&request->member->unnoted, &request->link);
}

bool member_update_bad_blocks(struct drive_request *request)
{
    struct bad_blocks *bad = &request->member->superblock.bad;
    struct member_blocks blocks = blocks_of(request);
    bool spoils = request->content == CONTENT_SPOILT;
    if (member_badness(request) == (spoils ? BAD_ALL : BAD_NONE))
        return false;
    if (!spoils)
        COVER("bad block rewritten");
    if (spoils)
        ranges_add(&bad->spoilt, blocks.start_bytes, blocks.end_bytes);
    else if (!bad_blocks_clear(bad, blocks))
        request->status = STATUS_WRITE_FAULT;
    member_await_superblock(request);
    return true;
}

void member_doubt(struct drive *drive, struct drive_request *request)
{
    struct member *member = request->member;
    struct ranges doubt = {request->data_bytes / sizeof(uint64_t), request->data};
    if (request->data != NULL)
        seam_witness(&drive->actor, request->data, request->data_bytes);
    if (request->data_bytes % sizeof(uint64_t) != 0 ||
        !ranges_fit(&doubt, &member->superblock.state.spec)) {
        request_finish(drive, request, STATUS_INVALID_FIELD, 0);
        return;
    }
    ranges_add_all(&member->superblock.bad.doubtful, &doubt);
    member_await_superblock(request);
}

void member_census(struct drive *drive, struct member *member, struct drive_request *request)
{
    if (request->data_bytes != CENSUS_BYTES) {
        request_finish(drive, request, STATUS_INVALID_FIELD, 0);
        return;
    }
    struct member_census census = {.bad = member->superblock.bad};
    marks_list_dirty(&member->marks, &census.dirty);
    seal_write(member_census_schema(), &census, 0, memset(request->data, 0, CENSUS_BYTES),
               CENSUS_BYTES);
    ranges_free(&census.dirty);
    request_finish(drive, request, STATUS_OK, 0);
}
