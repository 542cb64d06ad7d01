/* `braid cluster rebalance` in the simulator. */
#pragma once

#include "tools/sim/scenario.h"

struct world;

/* False if the step is not about rebalancing. Each command is given once. */
bool rebalancer_apply(struct world *world, const struct step *step);

/* No member is moving, and no node has two members or two homes more than another. */
bool rebalancer_has_evened_out(const struct world *world);
