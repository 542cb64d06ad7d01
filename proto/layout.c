#include "proto/layout.h"

#include <assert.h>
#include <inttypes.h>
#include <sys/param.h>

#define SHARE_BYTES_MAX (1024 * TIB)

enum {
    LANES_MIN = 8,
    STRIPES_PER_LANE = 16, /* keeps the journal to about a sixteenth of a small member */
    CHUNKS_PER_GRAIN = 8,
};

static bool is_power_of_two(uint64_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

static bool check_shape(const struct layout *layout, struct problem *problem)
{
    if (layout->parity != 1)
        return refuse(problem, "RAID 5 has one parity member, not %u; leave out --parity",
                      layout->parity);
    if (layout->data < 2 || layout->data > MEMBERS_MAX - layout->parity)
        return refuse(problem, "RAID 5 cannot have %u data members; give --data from 2 to %u",
                      layout->data, MEMBERS_MAX - layout->parity);
    if (!is_power_of_two(layout->chunk_bytes) || layout->chunk_bytes < CHUNK_BYTES_MIN ||
        layout->chunk_bytes > CHUNK_BYTES_MAX)
        return refuse(problem, "a chunk cannot be %u bytes; give a power of two from 16K to 1M",
                      layout->chunk_bytes);
    return true;
}

/* The finest grain that cuts a member into at most `count_max` parts. */
static uint64_t grain_bytes(const struct layout *layout, uint64_t count_max)
{
    uint64_t bytes = MIN((uint64_t)layout->chunk_bytes * CHUNKS_PER_GRAIN, MIB);
    while (layout_share_bytes(layout) > bytes * count_max)
        bytes *= 2;
    return bytes;
}

bool layout_plan(struct layout *layout, uint64_t size_bytes, struct problem *problem)
{
    if (!check_shape(layout, problem))
        return false;
    if (size_bytes == 0 || size_bytes > layout->data * SHARE_BYTES_MAX)
        return refuse(problem, "a volume cannot be %" PRIu64 " bytes; give a size from 4K to %uP",
                      size_bytes, layout->data);
    uint64_t stripe_bytes = layout_stripe_bytes(layout);
    assert(stripe_bytes > 0);
    layout->members_count = layout->data + layout->parity;
    layout->stripes = (size_bytes - 1) / stripe_bytes + 1;
    layout->lanes = LANES_MIN;
    while (layout->lanes < LANES_MAX &&
           (uint64_t)layout->lanes * 2 * STRIPES_PER_LANE <= layout->stripes)
        layout->lanes *= 2;
    /* Half of each table stays free, for growth. */
    layout->region_bytes = grain_bytes(layout, REGIONS_MAX / 2);
    layout->extent_bytes = grain_bytes(layout, EXTENTS_MAX / 2);
    return true;
}

static bool grain_fits(const struct layout *layout, uint64_t bytes, uint64_t count_max)
{
    return is_power_of_two(bytes) && bytes >= layout->chunk_bytes && bytes <= TIB &&
           layout_share_bytes(layout) <= bytes * count_max;
}

bool layout_check(const struct layout *layout, struct problem *problem)
{
    if (!check_shape(layout, problem))
        return false;
    if (layout->members_count != layout->data + layout->parity)
        return refuse(problem, "the layout lists %u members for %u+%u", layout->members_count,
                      layout->data, layout->parity);
    if (layout->stripes == 0 || layout->stripes > SHARE_BYTES_MAX / layout->chunk_bytes)
        return refuse(problem, "the layout has %" PRIu64 " stripes", layout->stripes);
    if (!is_power_of_two(layout->lanes) || layout->lanes > LANES_MAX)
        return refuse(problem, "the layout has %u lanes", layout->lanes);
    if (!grain_fits(layout, layout->region_bytes, REGIONS_MAX) ||
        !grain_fits(layout, layout->extent_bytes, EXTENTS_MAX))
        return refuse(problem, "the layout's regions or extents do not fit its size");
    return true;
}

/* Records are packed so that none crosses a segment, whatever the drive's segment size. */
uint64_t layout_journal_offset_bytes(const struct layout *layout, uint32_t lane)
{
    uint64_t record_bytes = JOURNAL_HEADER_BYTES + layout->chunk_bytes;
    uint64_t per_segment = SEGMENT_BYTES_MIN / record_bytes;
    uint64_t position = howmany(MEMBER_RECORDS_BYTES, record_bytes) + lane;
    return position / per_segment * SEGMENT_BYTES_MIN + position % per_segment * record_bytes;
}

uint64_t layout_data_offset_bytes(const struct layout *layout)
{
    return roundup(layout_journal_offset_bytes(layout, layout->lanes), layout->extent_bytes);
}

uint64_t layout_member_bytes(const struct layout *layout)
{
    return layout_data_offset_bytes(layout) + layout_extents(layout) * layout->extent_bytes;
}
