/* An owner's way to one of its members, as the volume and each shard hold it. */
#pragma once

#include "actors/view.h"
#include "proto/backend.h"

struct attachment {
    uint16_t node;
    uint32_t handle;
    uint64_t token;
};

static inline struct member_command command_on_blocks(enum member_opcode opcode,
                                                      uint64_t offset_bytes, uint32_t length_bytes)
{
    return (struct member_command){
        .opcode = opcode,
        .first_block = offset_bytes / BACKEND_BLOCK_BYTES,
        .blocks_less_one = length_bytes / BACKEND_BLOCK_BYTES - 1,
    };
}

/* One io_done with `tag` follows, and `data` is lent until then. */
static inline void attachment_send(struct actor *actor, const struct attachment *attachment,
                                   struct member_command command, slice data, uint64_t tag)
{
    actor_id link = view_of(actor)->links[attachment->node];
    if (link == 0) {
        SEND(actor, actor->id, io_done, .tag = tag, .status = STATUS_MEMBER_MISSING);
        return;
    }
    struct nvme_request request = {.tag = tag, .data = data};
    command.handle = attachment->handle;
    command.token = attachment->token;
    memcpy(request.command, &command, sizeof(command));
    SEND_BODY(actor, link, nvme_request, &request);
}
