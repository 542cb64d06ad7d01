/*
 * The hog actor: takes all that it can of one reserve for a while. Only the simulator asks for one;
 * it is among the node's actors so that a trace of such a run replays like any other.
 */
#pragma once

#include "proto/messages.h"
#include "reactor/core.h"

void hog_spawn(struct core *core, const struct hog_buffers *order);
