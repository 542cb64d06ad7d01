/*
 * What the checkers learn from the messages within nodes. Above all, that at most one owner
 * acknowledges: a command fails the run if it succeeds, though a later epoch than its node's had
 * begun to serve before it reached the volume.
 */
#pragma once

#include "tools/sim/world.h"

/* Just before `actor` handles `message`. */
void watch_message(struct world *world, const struct actor *actor, const struct message *message);
