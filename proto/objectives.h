/* What an operator asks of a volume beside its layout: where it belongs, and how fast it may be. */
#pragma once

#include "proto/limits.h"
#include "proto/schema.h"

enum {
    TIER_BYTES = 32, /* with the terminator */
    TIERS_MAX = 8,
    SHARE_DEFAULT = 100,
    SHARE_MAX = 10000,
    SOURCE_SAMPLES = 16,
};

#define OBJECTIVES_FIELDS(FIELD, ARRAY, LIST)                                                      \
    ARRAY(tiers, TEXT(TIER_BYTES), TIERS_MAX) /* that its members may be in; empty for any */      \
    FIELD(confined_to, TEXT(NAME_BYTES)) /* the node of its owner and all its members, or empty */ \
    FIELD(local_copy, BOOL)              /* of a mirror: its home holds one copy */
SCHEMA_RECORD(objectives, OBJECTIVES_FIELDS)

/* Of all hosts together. */
#define VOLUME_LIMITS_FIELDS(FIELD, ARRAY, LIST)  \
    FIELD(iops, U64)             /* 0 for none */ \
    FIELD(bytes_per_second, U64) /* the same */   \
    FIELD(share, U32)            /* its weight among busy volumes; 0 for the default */
SCHEMA_RECORD(volume_limits, VOLUME_LIMITS_FIELDS)

/* The device that a volume is being adopted from. All is zero once the adoption is over. */
#define ADOPTED_SOURCE_FIELDS(FIELD, ARRAY, LIST)                                                 \
    FIELD(node, TEXT(NAME_BYTES)) /* empty once it has been copied and released */                \
    FIELD(path, TEXT(DEVICE_PATH_BYTES))                                                          \
    FIELD(size_bytes, U64)                                                                        \
    FIELD(sector_bytes, U32) /* the block size that its content expects */                        \
    FIELD(modified_ns, U64)  /* of a file */                                                      \
    FIELD(given_up, BOOL)    /* by the operator: what it cannot supply is an error, not a wait */ \
    ARRAY(samples, U32, SOURCE_SAMPLES) /* checksums from end to end; 0 where unreadable */
SCHEMA_RECORD(adopted_source, ADOPTED_SOURCE_FIELDS)
