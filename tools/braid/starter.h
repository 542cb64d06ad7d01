/* The volumes that a new local cluster starts with: one per node, owned by that node. */
#pragma once

#include "proto/admin.h"
#include "tools/braid/shape.h"

struct starter {
    uint32_t data;        /* members */
    uint64_t share_bytes; /* per member */
    bool shrunk;          /* a quarter of a drive per member did not fit */
};

bool starter_plan(const struct shape *shape, struct starter *starter, struct problem *problem);

/* The request for the volume of the node at `index`. */
struct admin_request starter_request(const struct starter *starter, uint32_t index);
