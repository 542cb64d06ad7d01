/* An owner's way to one of its members, as the volume and each shard hold it. */
#pragma once

#include "actors/route.h"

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

/* A drive in this node's memory cannot hang, so it needs no link to give it a deadline. */
static inline actor_id attachment_receiver(const struct core_view *view, uint16_t node,
                                           const struct member_command *command)
{
    actor_id link = view->links[node];
    if (link == 0 || link != view->local_link)
        return link;
    const struct drive_view *drive = route_to_drive(view, command);
    return drive != NULL && drive->in_memory ? drive->actor : link;
}

/* One io_done with `tag` follows, and `data` is lent until then. */
static inline void attachment_send(struct actor *actor, const struct attachment *attachment,
                                   struct member_command command, slice data, uint64_t tag)
{
    command.handle = attachment->handle;
    command.token = attachment->token;
    actor_id receiver = attachment_receiver(view_of(actor), attachment->node, &command);
    if (receiver == 0) {
        SEND(actor, actor->id, io_done, .tag = tag, .status = STATUS_MEMBER_MISSING);
        return;
    }
    struct nvme_request request = {.tag = tag, .data = data};
    memcpy(request.command, &command, sizeof(command));
    SEND_BODY(actor, receiver, nvme_request, &request);
}
