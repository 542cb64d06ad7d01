/* A volume's layout, as the cluster map and every member's superblock record it, and its sizes. */
#pragma once

#include "proto/limits.h"
#include "proto/problem.h"
#include "proto/schema.h"

#define RAID_LEVELS(VALUE) VALUE(RAID_5, "5")
SCHEMA_ENUM(raid_level, RAID_LEVELS)

#define LAYOUT_MEMBER_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(uuid, UUID)                            \
    FIELD(drive, UUID)
SCHEMA_RECORD(layout_member, LAYOUT_MEMBER_FIELDS)

/* A member's position in `members` is its role. All of the sizes are per member. */
#define LAYOUT_FIELDS(FIELD, ARRAY, LIST)                                    \
    FIELD(level, ENUM(raid_level))                                           \
    FIELD(data, U32)                                                         \
    FIELD(parity, U32)                                                       \
    FIELD(chunk_bytes, U32)                                                  \
    FIELD(stripes, U64)                                                      \
    FIELD(lanes, U32)        /* stripes that can be written at once */       \
    FIELD(region_bytes, U64) /* the grain of the dirty and missed records */ \
    FIELD(extent_bytes, U64) /* the grain of the unwritten record */         \
    ARRAY(members, RECORD(layout_member), MEMBERS_MAX)
SCHEMA_RECORD(layout, LAYOUT_FIELDS)

enum {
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

/* For a layout from the wire, a drive or the store. The functions below need one that passed. */
bool layout_check(const struct layout *layout, struct problem *problem);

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

static inline uint32_t layout_regions(const struct layout *layout)
{
    return (uint32_t)((layout_share_bytes(layout) - 1) / layout->region_bytes + 1);
}

static inline uint32_t layout_extents(const struct layout *layout)
{
    return (uint32_t)((layout_share_bytes(layout) - 1) / layout->extent_bytes + 1);
}
