/* Messages between a volume and its shards, and among the shards. */
#pragma once

#include "proto/layout.h"

/* To an agent: start this volume's shard on your core. The shard answers shard_opened. */
#define SHARD_OPEN_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(nsid, U32)                          \
    FIELD(block_bytes, U32)                   \
    FIELD(level, ENUM(raid_level))            \
    FIELD(data, U32)                          \
    FIELD(parity, U32)                        \
    FIELD(members, U32)                       \
    FIELD(chunk_bytes, U32)                   \
    FIELD(lanes, U32)
SCHEMA_RECORD(shard_open, SHARD_OPEN_FIELDS)

#define SHARD_ID_FIELDS(FIELD, ARRAY, LIST) FIELD(shard, U64)
SCHEMA_RECORD(shard_opened, SHARD_ID_FIELDS)

/* To a shard, about each of the volume's shards. */
SCHEMA_RECORD(shard_sibling, SHARD_ID_FIELDS)

/* To a shard that is idle: how to reach a member from now on. */
#define SHARD_MEMBER_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(slot, U32)                            \
    FIELD(node, U16)                            \
    FIELD(handle, U32)                          \
    FIELD(token, U64)
SCHEMA_RECORD(shard_member, SHARD_MEMBER_FIELDS)

/* To a shard that is idle: start again, with these members. */
#define SHARD_RESUME_FIELDS(FIELD, ARRAY, LIST)                                                 \
    FIELD(repairs_only, BOOL)                                                                   \
    FIELD(resyncing, BOOL)                                                                      \
    FIELD(journalled, BOOL)                                                                     \
    FIELD(destination, U32) /* the nsid that takes every write too, or 0 */                     \
    FIELD(in_step, BOOL)    /* it may have taken over, so nothing is answered without it */     \
    FIELD(readable, U32)    /* roles */                                                         \
    FIELD(near, U32)        /* those among them that are local copies, which serve all reads */ \
    FIELD(writable, U64)    /* slots */                                                         \
    FIELD(round, U32)
SCHEMA_RECORD(shard_resume, SHARD_RESUME_FIELDS)

/* From a shard, which has paused itself: a member failed a command. */
#define SHARD_TROUBLE_FIELDS(FIELD, ARRAY, LIST) FIELD(slot, U32)
SCHEMA_RECORD(shard_trouble, SHARD_TROUBLE_FIELDS)

/* To a shard: start nothing more, and answer shard_idle once nothing is in flight. */
#define SHARD_PAUSE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(closing, BOOL) /* for good: also refuse and answer every request first */
SCHEMA_RECORD(shard_pause, SHARD_PAUSE_FIELDS)

#define SHARD_IDLE_FIELDS(FIELD, ARRAY, LIST)                                             \
    FIELD(lost, U64)      /* the members that failed a command since the shard resumed */ \
    FIELD(detached, U64)  /* those that answered, but no longer know the token */         \
    FIELD(diverged, BOOL) /* the destination failed to take something */
SCHEMA_RECORD(shard_idle, SHARD_IDLE_FIELDS)

/* To a shard: until it resumes, send hosts elsewhere rather than keep them waiting. */
#define SHARD_ORDER_FIELDS(FIELD, ARRAY, LIST) FIELD(nsid, U32)
SCHEMA_RECORD(shard_refuse, SHARD_ORDER_FIELDS)

/* To a shard, once all of them are closed and idle. */
SCHEMA_RECORD(shard_exit, SHARD_ORDER_FIELDS)

/* A new round begins. The shard answers with the round of its oldest open transaction. */
#define SHARD_ROUND_FIELDS(FIELD, ARRAY, LIST) FIELD(round, U32)
SCHEMA_RECORD(shard_poll, SHARD_ROUND_FIELDS)
SCHEMA_RECORD(shard_polled, SHARD_ROUND_FIELDS)

#define STRIPE_OPERATIONS(VALUE)                                                                  \
    VALUE(STRIPE_READ, "read")   /* within one chunk */                                           \
    VALUE(STRIPE_WRITE, "write") /* zeroes, if no data */                                         \
    VALUE(STRIPE_SPOIL, "spoil") /* makes them lost blocks; refused unless the volume is whole */ \
    VALUE(STRIPE_COPY, "copy")   /* to the destination, by way of the data buffer */              \
    VALUE(STRIPE_REPAIR, "repair") /* these rows of `slots`, or else they become bad blocks */    \
    VALUE(STRIPE_MEND, "mend")     /* the same, or else nothing */                                \
    VALUE(STRIPE_RESYNC, "resync") /* these rows of the checks among `slots`, from the data */    \
    VALUE(STRIPE_SCRUB, "scrub")   /* these rows of `slots` */                                    \
    VALUE(STRIPE_SCRUB_REPAIR, "scrub-repair")
SCHEMA_ENUM(stripe_operation, STRIPE_OPERATIONS)

/* To the shard that has the stripe's lane, which answers io_done. The range is of its data. */
#define STRIPE_REQUEST_FIELDS(FIELD, ARRAY, LIST)                  \
    FIELD(tag, U64)                                                \
    FIELD(data, U64)                                               \
    FIELD(more_data, U64) /* follows that, from a chunk's start */ \
    FIELD(stripe, U64)                                             \
    FIELD(operation, ENUM(stripe_operation))                       \
    FIELD(start_bytes, U32)                                        \
    FIELD(end_bytes, U32)                                          \
    FIELD(slots, U64) /* all in one group */
SCHEMA_RECORD(stripe_request, STRIPE_REQUEST_FIELDS)

/* The result in the answer to a stripe request that is not a host's. All but the last count rows.
 */
union stripe_tally {
    struct {
        uint16_t mismatches;
        uint16_t repaired;
        uint16_t rewritten;
        uint16_t met_hosts;
    };
    uint64_t result;
};

#define VOLUME_MESSAGES(MESSAGE) \
    MESSAGE(shard_open)          \
    MESSAGE(shard_opened)        \
    MESSAGE(shard_sibling)       \
    MESSAGE(shard_member)        \
    MESSAGE(shard_resume)        \
    MESSAGE(shard_trouble)       \
    MESSAGE(shard_pause)         \
    MESSAGE(shard_idle)          \
    MESSAGE(shard_refuse)        \
    MESSAGE(shard_exit)          \
    MESSAGE(shard_poll)          \
    MESSAGE(shard_polled)        \
    MESSAGE(stripe_request)
