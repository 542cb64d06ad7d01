/*
 * The feed actor, on core 0: a control connection that a peer dialled. After a valid hello it sends
 * the node peer_called, and passes on the node's heartbeat_due and report_changed to that peer.
 */
#pragma once

#include "actors/view.h"

/* It owns the stream, takes session_evict, and sends `acceptor` session_left. */
actor_id feed_spawn(struct core *core, actor_id acceptor, int32_t stream);
