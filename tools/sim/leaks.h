/* Once the hosts have gone, a node holds what its volumes and its peers need, and nothing else. */
#pragma once

#include "tools/sim/world.h"

/* Whether no buffer, actor, stream or segment is left over. */
bool nothing_leaks(struct world *world, struct problem *problem);
