/* The stages before and after a scenario's steps. Each returns false if the run has failed. */
#pragma once

#include "tools/sim/world.h"

/* Creates the volumes through the admin socket, and waits until they are online. */
bool world_prepare(struct world *world);

/*
 * Undoes all faults, reads everything back and proves parity. Rewrites what faults beyond the
 * redundancy may have cost, and demands full health. Then looks for leaks, and stops the nodes.
 */
bool world_audit(struct world *world);
