/* DIR/up.conf: what the first `braid up` was asked to build, and how far it has got. */
#pragma once

#include "proto/address.h"

#define SHAPE_FILE "up.conf"

struct shape {
    uint64_t nodes;
    uint64_t drives; /* per node */
    uint64_t drive_bytes;
    uint64_t cores;          /* per node */
    struct address frontend; /* of node1; the other nodes' ports follow */
    uint64_t laid_out;       /* 1 once every config file and drive image has been made */
    uint64_t volumes_left;   /* the last so many of vol1..volN are still to be made */
};

bool shape_exists(const char *directory);
bool shape_load(const char *directory, struct shape *shape, struct problem *problem);
bool shape_save(const char *directory, const struct shape *shape, struct problem *problem);
