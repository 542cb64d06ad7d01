/* The agent actor, one per core: it keeps that core's view, and starts actors there on request. */
#pragma once

#include "actors/view.h"

/* Makes a zeroed view the core's context. The agent owns it. */
actor_id agent_spawn(struct core *core);
