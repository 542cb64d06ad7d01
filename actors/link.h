/*
 * The link actor: one core's back-end connection to one peer, opened on demand. It takes
 * route_changed from its agent, and nvme_request with the commands of proto/backend.h.
 *
 * Every request gets one io_done, in bounded time, and only when its buffer is no longer in use.
 * A link never resends: when its connection fails, all that it holds gets STATUS_CONNECTION_LOST.
 * It tells the node, with link_changed, from a failure until it has connected again.
 */
#pragma once

#include "actors/view.h"

/* A watchful link counts as cut until it has connected, and stays connected even when idle. */
actor_id link_spawn(struct core *core, const struct route_changed *route, bool watchful);
