/* What a member records about its volume, and what an owner sends to fence it. */
#pragma once

#include "proto/map.h"
#include "proto/reservations.h"
#include "raid/bad_blocks.h"

/* A member's first MEMBER_RECORDS_BYTES. */
enum {
    SUPERBLOCK_COPY_BYTES = 256 * 1024, /* twice, from offset 0 */
    REGIONS_OFFSET_BYTES = 512 * 1024,
    EXTENTS_OFFSET_BYTES = 832 * 1024,
};

enum {
    /* Bounds a sealed volume_state or member_attach on the wire. */
    STATE_BYTES_MAX = 16 * 1024,
    STAMP_MAX = INT32_MAX,
};

/*
 * The owner writes a new state to all attached members while no I/O is in flight, and acts on it
 * only once they all have it. Of two states the later is that with the greater epoch, then stamp.
 */
#define VOLUME_STATE_FIELDS(FIELD, ARRAY, LIST)                                                \
    FIELD(epoch, U64)                                                                          \
    FIELD(stamp, U32)       /* rises with each state; 0 on a member just created */            \
    FIELD(floor, U32)       /* a stamp: transactions from before it are finished or undone */  \
    FIELD(journalled, BOOL) /* so are all transactions since the floor */                      \
    FIELD(resyncing, BOOL)  /* dirty regions may be torn, though older than the floor */       \
    FIELD(absentees, BOOL)  /* some member is not attached, so every write is a missed one */  \
    FIELD(in_step, BOOL)    /* its destination may have taken its place since */               \
    ARRAY(stale_since, U32, MEMBERS_MAX) /* by role: a stamp, or 0 if the member is current */ \
    FIELD(spec, RECORD(volume_spec))
SCHEMA_INLINE_RECORD(volume_state, VOLUME_STATE_FIELDS)

/* Of a member that is being rebuilt: below `stripes` it lacks only regions stamped `stamp` or
 * later. */
#define CHECKPOINT_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(stripes, U64)                       \
    FIELD(stamp, U32)
SCHEMA_INLINE_RECORD(checkpoint, CHECKPOINT_FIELDS)

#define MEMBER_SUPERBLOCK_FIELDS(FIELD, ARRAY, LIST)                                       \
    FIELD(uuid, UUID)                                                                      \
    FIELD(fence_epoch, U64)                                                                \
    FIELD(fence_owner, U16)                                                                \
    FIELD(blank, BOOL) /* its records were made anew, and it has not been rebuilt since */ \
    FIELD(checkpoint, RECORD(checkpoint))                                                  \
    FIELD(bad, RECORD(bad_blocks))                                                         \
    FIELD(reservations, RECORD(reservations))                                              \
    FIELD(state, RECORD(volume_state))
SCHEMA_INLINE_RECORD(member_superblock, MEMBER_SUPERBLOCK_FIELDS)

/* `attempt` orders one owner's attaches, so that one delayed in a dead connection undoes nothing.
 */
#define MEMBER_ATTACH_FIELDS(FIELD, ARRAY, LIST)                                       \
    FIELD(member, UUID)                                                                \
    FIELD(epoch, U64)                                                                  \
    FIELD(owner, U16)                                                                  \
    FIELD(attempt, U64)                                                                \
    FIELD(create, BOOL) /* if it does not exist yet; a newcomer starts blank */        \
    FIELD(renew, BOOL)  /* if its records are damaged: the volume serves without it */ \
    FIELD(spec, RECORD(volume_spec))
SCHEMA_INLINE_RECORD(member_attach, MEMBER_ATTACH_FIELDS)

/* A region's word: whether it is dirty, and the stamp of its last write that a member missed. */
#define REGION_DIRTY UINT32_C(0x80000000)
#define REGION_STAMP UINT32_C(0x7fffffff)

/* The state of a volume that was never served. */
struct volume_state state_initial(const struct volume_spec *spec);

/* For a state from the wire or a drive. */
bool state_check(const struct volume_state *state);

/* It names the set of members, which keeps it when a destination becomes the volume. */
static inline const struct uuid *spec_layout_uuid(const struct volume_spec *spec)
{
    return uuid_is_zero(&spec->layout.uuid) ? &spec->uuid : &spec->layout.uuid;
}

/* Whether both describe one volume with its bytes in the same places, whatever its size and
 * members. */
bool spec_same_layout(const struct volume_spec *a, const struct volume_spec *b);

uint32_t state_stale_members(const struct volume_state *state);

/* Whether any member is stale or a newcomer, or there is a destination. */
bool state_has_laggards(const struct volume_state *state);

static inline bool state_precedes(const struct volume_state *state, uint64_t epoch, uint32_t stamp)
{
    return state->epoch != epoch ? state->epoch < epoch : state->stamp < stamp;
}
