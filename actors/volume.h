/*
 * The volume actor: one term of ownership of one volume, on core 0. It takes the volume over,
 * runs a shard on every core, and heals it as members come and go. It takes view_changed and
 * volume_release from the node, and sends it volume_report and, last of all, volume_ended.
 */
#pragma once

#include "actors/view.h"

/*
 * The map must name this node as owner, at an epoch that no earlier volume actor has used, and
 * the last actor for this nsid must have ended. `record` is copied.
 */
actor_id volume_spawn(struct core *core, const struct map_volume *record);
