/* The drives of `braid up --ram`: sparse files in a private directory of their own on tmpfs.
 * A shape holds only the number in that directory's name, so it cannot lead anywhere else. */
#pragma once

#include "tools/braid/local.h"
#include "tools/braid/shape.h"

#define RAM_ROOT "/dev/shm"

/* Gives a new shape its number, and warns if its drives cannot all be filled. Writes nothing. */
bool ram_plan(const char *directory, struct shape *shape, struct problem *problem);

/* Makes the directory in memory, unless an interrupted run has. */
bool ram_make(const char *directory, const struct shape *shape, struct problem *problem);

/* False after a reboot, and for a copy of the `directory` that the memory was made for. */
bool ram_exists(const char *directory, const struct shape *shape);

/* Drives count from 1. Returns `path`. */
const char *ram_image_path(const struct shape *shape, uint32_t index, uint32_t drive,
                           char path[PATH_MAX]);

/* False if a volume could serve from drives that were added, or the map cannot tell. */
bool ram_holds_all(const char *directory, struct problem *problem);

/* Frees the memory, and removes the map, config files and shape, which mean nothing without it.
 * It refuses unless ram_holds_all(). Logs and traces stay. The caller holds the lock,
 * and has stopped the nodes. */
bool ram_discard(const char *directory, const struct shape *shape, struct problem *problem);
