/* The errand actor: takes one request to a node's admin socket, as `braid` would. */
#pragma once

#include "proto/admin.h"
#include "tools/sim/world.h"

/*
 * Sends it and returns. A refusal goes to the timeline, and is no failure. A status goes to the
 * world. A list of what a forced start would lose is accepted, and the start is then requested.
 * Once a volume is protected, its deletion is requested of another node.
 */
void errand_send(struct world *world, uint32_t node, const struct admin_request *request);

/*
 * Runs the world until there is a reply, which the caller frees with record_free(). False, with
 * nothing to free, if the run has failed: as it has if the node does not answer.
 */
bool errand_ask(struct world *world, uint32_t node, const struct admin_request *request,
                struct admin_reply *reply);
