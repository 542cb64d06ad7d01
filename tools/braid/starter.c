#include "tools/braid/starter.h"

#include "raid/label.h"
#include "tools/units.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    DATA_MEMBERS = 3,
    DATA_MEMBERS_MIN = 2,
    OTHER_NODES = 2, /* the parity member's, and the owner */
    CHUNK_BYTES = 128 * 1024,
};

static bool fits(const struct shape *shape, const struct starter *starter)
{
    struct layout layout = {RAID_5, starter->data, .parity = 1, .chunk_bytes = CHUNK_BYTES};
    struct drive_label label = {0};
    struct problem ignored;
    if (!label_plan(&label, shape->drive_bytes) ||
        !layout_plan(&layout, starter->data * starter->share_bytes, &ignored))
        return false;
    /* With nodes to spare, placement may give one node a member more than its part. */
    uint64_t node_members = layout.members_count + (shape->nodes > starter->data + OTHER_NODES);
    uint64_t member_segments = howmany(layout_member_bytes(&layout), label.segment_bytes);
    return howmany(node_members, shape->drives) * member_segments <
           label.segments; /* the label takes one */
}

bool starter_plan(const struct shape *shape, struct starter *starter, struct problem *problem)
{
    if (shape->nodes < DATA_MEMBERS_MIN + OTHER_NODES)
        return refuse(problem, "RAID 5 needs three nodes for members and a fourth as owner; "
                               "give --nodes 4 or more, or --empty");
    *starter = (struct starter){
        .data = (uint32_t)MIN(DATA_MEMBERS, shape->nodes - OTHER_NODES),
        .share_bytes = shape->drive_bytes / 4 / CHUNK_BYTES * CHUNK_BYTES,
    };
    while (starter->share_bytes > 0 && !fits(shape, starter)) {
        starter->share_bytes = (starter->share_bytes - starter->share_bytes / 32 - 1) / MIB * MIB;
        starter->shrunk = true;
    }
    return starter->share_bytes > 0 ||
           refuse(problem,
                  "drives of %s have no room for a volume per node; raise --drive-size or "
                  "--drives, or give --empty",
                  SIZE_TEXT(shape->drive_bytes));
}

struct admin_request starter_request(const struct starter *starter, uint32_t index)
{
    struct admin_request request = {
        .command = ADMIN_VOLUME_CREATE,
        .create = {.size_bytes = starter->data * starter->share_bytes,
                   .data = starter->data,
                   .chunk_bytes = CHUNK_BYTES},
    };
    snprintf(request.create.name, NAME_BYTES, "vol%u", index + 1);
    snprintf(request.create.owner, NAME_BYTES, "node%u", index + 1);
    return request;
}
