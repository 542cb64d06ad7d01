/*
 * The adopter actor: copies a volume's source into it, for one term of its owner, on core 0. It
 * alone reads the source. It takes adopter_start, volume_pace and adopter_stop from its volume, and
 * grains_wanted from the shards, whose hosts wait for those grains.
 */
#pragma once

#include "actors/view.h"

/* `spec` and `shards`, one per core, are copied. */
actor_id adopter_spawn(struct core *core, actor_id volume, const struct volume_spec *spec,
                       const actor_id *shards);
