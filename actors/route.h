/* Finds the drive that takes a back-end command, for paths and for this node's own volumes. */
#pragma once

#include "actors/view.h"
#include "proto/backend.h"

static inline uint32_t route_drive_index(const struct core_view *view,
                                         const struct member_command *command)
{
    if (command->opcode != MEMBER_ATTACH)
        return handle_drive_index(command->handle);
    uint32_t index = 0;
    while (index < view->drive_count && !uuid_equal(&view->drives[index].uuid, &command->drive))
        index++;
    return index;
}

/* The drive of this node that the command names, or NULL: then answer STATUS_MEMBER_MISSING. */
static inline const struct drive_view *route_to_drive(const struct core_view *view,
                                                      const struct member_command *command)
{
    uint32_t index = route_drive_index(view, command);
    return index < view->drive_count && view->drives[index].actor != 0 ? &view->drives[index]
                                                                       : NULL;
}
