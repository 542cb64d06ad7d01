/* Finds the actor that takes a back-end command, for paths and for this node's own volumes. */
#pragma once

#include "actors/view.h"
#include "proto/backend.h"

/* The drive of this node that the command names, or 0: then answer STATUS_MEMBER_MISSING. */
static inline actor_id route_to_drive(const struct core_view *view,
                                      const struct member_command *command)
{
    if (command->opcode != MEMBER_ATTACH) {
        uint32_t index = handle_drive_index(command->handle);
        return index < view->drive_count ? view->drives[index].actor : 0;
    }
    for (uint32_t index = 0; index < view->drive_count; index++)
        if (uuid_equal(&view->drives[index].uuid, &command->drive))
            return view->drives[index].actor;
    return 0;
}
