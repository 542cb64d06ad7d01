/* How fast each volume may rebuild, and which must let less protected ones go first. */
#pragma once

#include "cluster/outlook.h"

struct pace_round {
    const struct outlook *outlook;
    int32_t *least_protection; /* by drive, of the volumes that are rebuilding with it; or NULL */
};

/* For a volume that is not rebuilding. */
struct volume_pace pace_of_settings(const struct cluster_settings *settings);

/* For one that is. The round starts with only its outlook set. */
struct volume_pace pace_of_rebuild(struct pace_round *round, const struct map_volume *volume,
                                   const struct volume_report *report);

void pace_end(struct pace_round *round);
