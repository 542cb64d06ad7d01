/*
 * The node actor, on core 0: this node's part in the cluster. It keeps the node view in step with
 * the store and the peers, runs the volumes that the map gives it, and makes all changes to the
 * map.
 */
#pragma once

#include "actors/boot.h"

/* `setup` is copied. Sets the node_view of the core's view. */
actor_id node_spawn(struct core *core, const struct node_setup *setup);
