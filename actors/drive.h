/*
 * The drive actor: one device, its label and catalog, and the members on it. It takes drive_start,
 * drive_open, drive_release and member_erase from the node, and nvme_request with the commands of
 * proto/backend.h from anyone. It checks every command, as they come from the wire. It never exits:
 * once it has released its device, it waits for another.
 */
#pragma once

#include "actors/boot.h"

/* `index` is its position in every core's view. */
actor_id drive_spawn(struct core *core, uint32_t index, const struct drive_setup *setup);
