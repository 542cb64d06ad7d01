/* The map as a store has it now, for a program that runs no actor. It blocks. */
#pragma once

#include "cluster/map.h"
#include "reactor/real/store_backend.h"

/* Leaves it empty if there is none to be had. The caller frees it. */
void peek_at_map(struct store_backend *store, struct cluster_map *map);
