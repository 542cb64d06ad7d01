/* Where a volume has bad blocks, in the short form that raid/bad_blocks.h expands. */
#pragma once

#include "proto/schema.h"

enum {
    VOLUME_LOSSES_MAX = 1024,
    NODE_LOSSES_MAX = 4096,
};

/* A range of every member's share, and a bit for each role that cannot read it. */
#define VOLUME_LOSS_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(nsid, U32)                           \
    FIELD(start_bytes, U64)                    \
    FIELD(end_bytes, U64)                      \
    FIELD(unreadable, U32)                     \
    FIELD(doubtful, U32) /* these cannot read their parity chunks */
SCHEMA_RECORD(volume_loss, VOLUME_LOSS_FIELDS)
