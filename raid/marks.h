/*
 * A member's dirty, missed and unwritten records, and its memory of recent transactions. Each
 * member keeps them for its own writes; an owner reads the union. The caller writes the two tables
 * back to the drive. Offsets are within the member's share of the stripes.
 */
#pragma once

#include "raid/journal.h"
#include "raid/superblock.h"
#include "raid/table.h"

enum {
    DISCARDS_TRACKED = 16
};

struct marks {
    const struct volume_state *state; /* borrowed: the member's own */
    struct table regions;             /* REGION_DIRTY and REGION_STAMP */
    struct table extents;             /* a bit each: the drive holds this extent's content */
    struct lane_record *lanes;
    uint32_t *region_rounds; /* the round of each region's last direct write */
    uint32_t dirty_regions;
    uint64_t settled_below; /* a transaction */
    bool forgetful;         /* some dirty regions are from before a restart */
    struct discard {
        uint32_t extent;
        uint64_t chunks; /* zeroed since the extent was last written */
    } discards[DISCARDS_TRACKED];
};

void marks_init(struct marks *marks, const struct volume_state *state, const struct uuid *member);
void marks_destroy(struct marks *marks);

/* Both tables must be clean. They must be so again before the state has this layout. */
void marks_grow(struct marks *marks, const struct layout *layout);

/* Takes what was read into both tables' images. False if it is damaged. */
bool marks_load(struct marks *marks);

struct lane_record *marks_lane(struct marks *marks, uint64_t offset_bytes);

/* Marks a region for a write in place, which waits until marks_region_is_durable(). */
void marks_note_write(struct marks *marks, uint64_t offset_bytes, enum write_mode mode,
                      uint64_t transaction);
bool marks_region_is_durable(const struct marks *marks, uint64_t offset_bytes);

bool marks_is_written(const struct marks *marks, uint64_t offset_bytes);
bool marks_written_is_durable(const struct marks *marks, uint64_t offset_bytes);

/* Once the drive holds zeroes for the whole extent. */
void marks_set_written(struct marks *marks, uint64_t offset_bytes);

/* Once the drive holds these zeroes. An extent whose chunks have all been zeroed is unwritten. */
void marks_note_zeroed(struct marks *marks, uint64_t offset_bytes, uint32_t length_bytes);

/* The first written offset from here on, or UINT64_MAX. */
uint64_t marks_find_written(const struct marks *marks, uint64_t offset_bytes);

/* Every transaction below this one is complete on all its participants. */
void marks_settle(struct marks *marks, uint64_t transaction);

void marks_list_dirty(const struct marks *marks, struct ranges *dirty);

/* What follows a struct maps_header. An extent with bad blocks has content. */
void marks_copy_maps(const struct marks *marks, const struct bad_blocks *bad, uint32_t *words);

/* Raises each region's stamp to that in its word. */
void marks_take_stamps(struct marks *marks, const uint32_t *words);

/* Whether an unjournalled transaction on any of these bytes may still be open. */
bool marks_may_be_undone(struct marks *marks, uint64_t offset_bytes, uint32_t length_bytes);

/* Copies out a record per lane. */
void marks_survey(const struct marks *marks, struct lane_record *lanes);

/*
 * A member lags, this one or another, so they may disagree wherever a transaction was
 * not settled: marks all of that as missed. It must be durable before the new state is.
 */
void marks_stamp_unsettled(struct marks *marks, uint32_t stamp);

/* The state has a new floor. */
void marks_raise_floor(struct marks *marks);
