/*
 * The admin actor, on core 0: one session of proto/admin.h. It answers status requests from the
 * node view, and passes changes to the node.
 */
#pragma once

#include "actors/view.h"

/* It owns the stream, takes session_evict, and sends `acceptor` session_left. */
actor_id admin_spawn(struct core *core, actor_id acceptor, int32_t stream);
