/* Clears the way for drives that are to leave the cluster, once no volume needs them. */
#pragma once

#include "cluster/outlook.h"

/* Whether removal_advance() has something to do for this drive, and this is the node to do it. */
bool removal_is_due(const struct outlook *outlook, const struct map_drive *drive);

/*
 * A failed drive goes on to ORDER_REMOVE. One under that order, which cannot erase what volumes
 * have left on it, counts as empty from now on. The caller then runs map_drop_erased().
 */
void removal_advance(struct cluster_map *draft, const struct uuid *uuid);
