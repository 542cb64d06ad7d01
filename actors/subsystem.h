/*
 * The subsystem actor, on core 0: this node's NVMe-oF ports and controllers, front end and back.
 * It accepts nothing until its first view_changed, by which time this node is in the map. It takes
 * drop_controllers from the node, and sends it host_changed.
 */
#pragma once

#include "actors/boot.h"

/* `setup` is copied. */
actor_id subsystem_spawn(struct core *core, const struct node_setup *setup);
