/* Volumes' objectives in a world: asking for them, and checking without cluster/objectives.h. */
#pragma once

#include "proto/admin.h"
#include "tools/sim/shape.h"

struct world;

struct aim_wish {
    bool given;
    struct objectives objectives;
};

/* A confinement is to that node. */
struct objectives aim_objectives(const struct shape *shape, enum aim aim, uint32_t node);

void aim_apply(struct world *world, uint32_t volume, enum aim aim);

/* Whether the map still lacks what was asked for. If so, and `sending`, asks again. */
bool aim_pursue(struct world *world, uint32_t volume, bool sending);

/* Whether the volume has the objectives that were last asked for, and its members meet them. */
bool aim_is_met(const struct world *world, uint32_t volume);
