/* Messages between an adopter, its volume and that volume's shards. See proto/adoption.h. */
#pragma once

#include "proto/nvme.h"
#include "proto/schema.h"
#include "proto/states.h"

/* From a shard to a path, and never to a host: the request has had to wait, so submit it anew. */
enum {
    STATUS_RESUBMIT = NVME_STATUS(NVME_SCT_VS, 0xe0)
};

/* To a shard, before it first serves: hold back whatever touches a grain that is not copied. */
#define SHARD_GATE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(adopter, U64)                       \
    FIELD(grain_bytes, U64)                   \
    FIELD(grains, U32)
SCHEMA_RECORD(shard_gate, SHARD_GATE_FIELDS)

/* From a shard. */
#define GRAINS_WANTED_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(first, U32)                            \
    FIELD(count, U32)
SCHEMA_RECORD(grains_wanted, GRAINS_WANTED_FIELDS)

/* The adopter's answer: the members know that so many of them are copied. */
#define GRAINS_COPIED_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(first, U32)                            \
    FIELD(count, U32)                            \
    FIELD(next_is_lost, BOOL) /* with a source that has been given up */
SCHEMA_RECORD(grains_copied, GRAINS_COPIED_FIELDS)

/* To every shard, twice a second: all grains below this one are copied. */
#define GRAINS_BELOW_FIELDS(FIELD, ARRAY, LIST) FIELD(grain, U32)
SCHEMA_RECORD(grains_below, GRAINS_BELOW_FIELDS)

/* To an adopter, whenever its volume begins to serve. */
#define ADOPTER_START_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(source_given_up, BOOL)                 \
    FIELD(wipe, BOOL) /* the members know that all is copied, and no longer need the record */
SCHEMA_RECORD(adopter_start, ADOPTER_START_FIELDS)

/* To an adopter, which answers io_done once it has nothing more to do with the shards. */
#define ADOPTER_STOP_FIELDS(FIELD, ARRAY, LIST) FIELD(tag, U64)
SCHEMA_RECORD(adopter_stop, ADOPTER_STOP_FIELDS)

/* From an adopter to its volume: when its state changes, and twice a second. */
#define ADOPTER_REPORT_FIELDS(FIELD, ARRAY, LIST)           \
    FIELD(state, ENUM(adoption_state))                      \
    FIELD(error_number, I32) /* under ADOPTION_NO_SOURCE */ \
    FIELD(copied_bytes, U64)
SCHEMA_RECORD(adopter_report, ADOPTER_REPORT_FIELDS)

#define ADOPTION_MESSAGES(MESSAGE) \
    MESSAGE(shard_gate)            \
    MESSAGE(grains_wanted)         \
    MESSAGE(grains_copied)         \
    MESSAGE(grains_below)          \
    MESSAGE(adopter_start)         \
    MESSAGE(adopter_stop)          \
    MESSAGE(adopter_report)
