/* Does to a world what a scenario's steps say. */
#pragma once

#include "tools/sim/world.h"

/* Any step but an expectation. One that makes no sense just now, does nothing. */
void fault_apply(struct world *world, const struct step *step);

/* Brings back the nodes, networks and store, and all drives but the destroyed. Spoilt chunks stay
 * so. */
void faults_undo(struct world *world);
