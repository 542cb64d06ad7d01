/*
 * A link to this node's own drives, with no network in it. It takes nvme_request, and answers as a
 * link does: once, in bounded time, and only when the request's buffer is no longer in use.
 *
 * A device that hangs keeps the memory that it was given. So the drive gets a buffer of the link's
 * own, and the request can be answered without it.
 */
#pragma once

#include "actors/view.h"

actor_id local_link_spawn(struct core *core);
