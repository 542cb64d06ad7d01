/* Makes the files of a local cluster. It overwrites none, so it can finish an interrupted run. */
#pragma once

#include "tools/braid/shape.h"

/* With any parents that are missing. */
bool scaffold_directory(const char *path, struct problem *problem);

/* Drives count from 1. Returns `path`. */
const char *scaffold_image_path(const char *directory, const struct shape *shape, uint32_t index,
                                uint32_t drive, char path[PATH_MAX]);

/* The store's directory, and each node's config file and drive images. */
bool scaffold_nodes(const char *directory, const struct shape *shape, struct problem *problem);

/* Rewrites the `cpus` line of every node's config file, and keeps the other lines. */
bool scaffold_set_cores(const char *directory, const struct shape *shape, struct problem *problem);
