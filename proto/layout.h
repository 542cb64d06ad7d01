/* A volume's layout, as the cluster map and every member's superblock record it, and its sizes. */
#pragma once

#include "proto/problem.h"
#include "proto/roles.h"
#include "proto/schema.h"

#define RAID_LEVELS(VALUE)               \
    VALUE(RAID_5, "5") /* the default */ \
    VALUE(RAID_0, "0")                   \
    VALUE(RAID_1, "1")                   \
    VALUE(RAID_10, "10")                 \
    VALUE(RAID_6, "6")                   \
    VALUE(RAID_EC, "ec")
SCHEMA_ENUM(raid_level, RAID_LEVELS)

#define LAYOUT_MEMBER_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(uuid, UUID)                            \
    FIELD(drive, UUID)
SCHEMA_RECORD(layout_member, LAYOUT_MEMBER_FIELDS)

/*
 * A member's position in `members` is its role. A newcomer is a member that is being built to take
 * over a role. All of the sizes are per member.
 */
#define LAYOUT_FIELDS(FIELD, ARRAY, LIST)                                                        \
    FIELD(level, ENUM(raid_level))                                                               \
    FIELD(data, U32)                                                                             \
    FIELD(parity, U32) /* members that it can always lose: of a mirror, the further copies */    \
    FIELD(chunk_bytes, U32)                                                                      \
    FIELD(stripes, U64)                                                                          \
    FIELD(lanes, U32)        /* stripes that can be written at once */                           \
    FIELD(region_bytes, U64) /* the grain of the dirty and missed records */                     \
    FIELD(extent_bytes, U64) /* the grain of the unwritten record */                             \
    ARRAY(members, RECORD(layout_member), MEMBERS_MAX)                                           \
    ARRAY(newcomers, RECORD(layout_member), MEMBERS_MAX) /* by role; zero where there is none */ \
    FIELD(uuid, UUID) /* of this set of members; zero in the layout that a volume began with */
SCHEMA_RECORD(layout, LAYOUT_FIELDS)

/*
 * Below this stripe of a volume, its destination lacks only regions stamped `stamp` or later. That
 * stays true whatever happens afterwards, so it need not be stored often.
 */
#define WATERMARK_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(stripes, U64)                      \
    FIELD(stamp, U32)
SCHEMA_RECORD(watermark, WATERMARK_FIELDS)

enum {
    PARITY_MAX = 4,
    CHUNK_BYTES_MIN = 16 * 1024,
    CHUNK_BYTES_MAX = 1024 * 1024,
    LANES_MAX = 4096,
    REGIONS_MAX = 1 << 16,
    EXTENTS_MAX = 1 << 20,
    SEGMENT_BYTES_MIN = 4 * 1024 * 1024,
    MEMBER_RECORDS_BYTES = 1024 * 1024, /* superblocks and maps, at the start of a member */
    JOURNAL_HEADER_BYTES = 4096,
};

/*
 * Given level, data, parity and chunk_bytes, fills in the rest but for the members' identities,
 * so that the layout holds at least `size_bytes`.
 */
bool layout_plan(struct layout *layout, uint64_t size_bytes, struct problem *problem);

/* Adds stripes so that it holds `size_bytes`, if its records can describe as many. */
bool layout_grow(struct layout *layout, uint64_t size_bytes, struct problem *problem);

/* For a layout from the wire, a drive or the store. The functions below need one that passed. */
bool layout_check(const struct layout *layout, struct problem *problem);

/* The member in a slot, or NULL if the slot is empty. */
const struct layout_member *layout_slot(const struct layout *layout, uint32_t slot);
slot_set layout_slots(const struct layout *layout);

/* SLOTS_MAX if the layout does not have that member. */
uint32_t layout_slot_of(const struct layout *layout, const struct uuid *member);

/* NULL leaves the role without one. */
void layout_set_newcomer(struct layout *layout, uint32_t role, const struct layout_member *member);

struct grouping layout_grouping(const struct layout *layout);

/* Offsets within a member: of a lane's journal record, and of stripe 0's chunk. */
uint64_t layout_journal_offset_bytes(const struct layout *layout, uint32_t lane);
uint64_t layout_data_offset_bytes(const struct layout *layout);

/* What one member takes from its drive, before rounding up to segments. */
uint64_t layout_member_bytes(const struct layout *layout);

static inline uint64_t layout_stripe_bytes(const struct layout *layout)
{
    return (uint64_t)layout->data * layout->chunk_bytes;
}

/* A member's chunks together. */
static inline uint64_t layout_share_bytes(const struct layout *layout)
{
    return layout->stripes * layout->chunk_bytes;
}

/* The regions of a member that has outgrown their table go round it again. */
static inline uint32_t layout_regions(const struct layout *layout)
{
    uint64_t regions = (layout_share_bytes(layout) - 1) / layout->region_bytes + 1;
    return regions < REGIONS_MAX ? (uint32_t)regions : REGIONS_MAX;
}

static inline uint32_t layout_region_at(const struct layout *layout, uint64_t offset_bytes)
{
    return (offset_bytes >> __builtin_ctzll(layout->region_bytes)) % REGIONS_MAX;
}

static inline uint32_t layout_extents(const struct layout *layout)
{
    return (uint32_t)((layout_share_bytes(layout) - 1) / layout->extent_bytes + 1);
}
