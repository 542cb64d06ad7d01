/* DIR/up.conf: what the first `braid up` was asked to build, and how far it has got. */
#pragma once

#include "proto/address.h"

#include <limits.h>

#define SHAPE_FILE "up.conf"

struct shape {
    uint64_t nodes;
    uint64_t drives; /* per node */
    uint64_t drive_bytes;
    uint64_t cores;          /* per node */
    struct address frontend; /* of node1; the other nodes' ports follow */
    uint64_t ram;            /* names the directory of drives in memory; 0 if they are in DIR */
    uint64_t laid_out;       /* 1 once every config file and drive image has been made */
    uint64_t volumes_left;   /* the last so many of vol1..volN are still to be made */
};

/* Returns `path`. */
const char *shape_path(const char *directory, char path[PATH_MAX]);

bool shape_exists(const char *directory);
bool shape_load(const char *directory, struct shape *shape, struct problem *problem);
bool shape_save(const char *directory, const struct shape *shape, struct problem *problem);
