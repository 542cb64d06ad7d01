/* Does to a world what a scenario's steps say. */
#pragma once

#include "tools/sim/world.h"

/* Any step but an expectation. One that makes no sense just now, does nothing. */
void fault_apply(struct world *world, const struct step *step);

/* Brings back every node, network, drive and the store. Chunks that were spoilt stay so. */
void faults_undo(struct world *world);
