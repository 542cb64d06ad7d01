/*
 * The operator's `volume migrate`. It may be refused for good, as for want of room, so it is
 * repeated only a few times. A cancellation is repeated until the map has no destination.
 */
#pragma once

#include "tools/sim/scenario.h"

struct world;

struct migration_wish {
    struct relayout to;
    struct uuid from; /* the layout that the volume had when it was asked for */
    struct uuid busy; /* and the destination that it had then, or zero */
    uint32_t tries;   /* that are left */
    bool cancel;
};

void migrator_apply(struct world *world, const struct step *step, uint32_t volume);

/* Returns whether the map still lacks something. Only if `sending` is that asked for again. */
bool migrator_pursue(struct world *world, uint32_t volume, bool sending);

/* Whether no migration is under way or asked for. */
bool migrator_is_done(const struct world *world, uint32_t volume);

/* Whether, beyond that, the volume has a new layout of the kind that was last asked for. */
bool migrator_has_succeeded(const struct world *world, uint32_t volume);
