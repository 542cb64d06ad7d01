/* A member's part in its volume's background work. */
#include "actors/drive_state.h"
#include "raid/worklist.h"

/* Hosts that keep a drive busy come back far sooner than this. */
#define HOSTS_LINGER_NS (2 * MILLISECOND_NS)

void member_read_maps(struct drive *drive, struct drive_request *request)
{
    const struct member *member = request->member;
    const struct checkpoint *checkpoint = &member->superblock.checkpoint;
    struct maps_header *header = request->data;
    if (request->data_bytes != maps_bytes(member_layout(member))) {
        request_finish(drive, request, STATUS_INVALID_FIELD, 0);
        return;
    }
    *header = (struct maps_header){checkpoint->stripes, checkpoint->stamp, 0};
    marks_copy_maps(&member->marks, &member->superblock.bad, (void *)(header + 1));
    request_finish(drive, request, STATUS_OK, 0);
}

void member_stamps_written(struct drive *drive, struct member *member)
{
    LIST_EACH (request, &member->stamping, struct drive_request, link)
        if (request->table_writes_needed <= member->marks.regions.writes_ended)
            request_finish(drive, request, STATUS_OK, 0);
}

void member_take_stamps(struct drive *drive, struct drive_request *request)
{
    struct member *member = request->member;
    if (request->data_bytes != member->marks.regions.words * sizeof(uint32_t)) {
        request_finish(drive, request, STATUS_INVALID_FIELD, 0);
        return;
    }
    seam_witness(&drive->actor, request->data, request->data_bytes);
    marks_take_stamps(&member->marks, request->data);
    request->table_writes_needed = table_writes_needed(&member->marks.regions);
    list_append(&member->stamping, &request->link);
    member_write_marks(drive, member);
    member_stamps_written(drive, member);
}

/* It has had every write under its present state, and whatever it misses will have a later one. */
void member_checkpoint(struct drive *drive, struct drive_request *request)
{
    struct member_superblock *superblock = &request->member->superblock;
    uint64_t stripes = request->command.transaction;
    if (stripes > superblock->state.spec.layout.stripes) {
        request_finish(drive, request, STATUS_OUT_OF_RANGE, 0);
        return;
    }
    superblock->checkpoint = (struct checkpoint){stripes, superblock->state.stamp + 1};
    superblock->blank &= stripes < superblock->state.spec.layout.stripes;
    member_await_superblock(request);
}

uint64_t member_repair_result(const struct drive *drive, const struct drive_request *request)
{
    bool met_hosts = drive->host_io_ns + HOSTS_LINGER_NS > request->arrived_ns;
    return met_hosts && is_background(request->member, &request->command) ? REPAIR_MET_HOSTS : 0;
}
