#include "proto/layout.h"

#include <assert.h>
#include <inttypes.h>
#include <sys/param.h>

#define SHARE_BYTES_MAX (1024 * TIB)

enum {
    LANES_MIN = 8,
    STRIPES_PER_LANE = 16, /* keeps the journal to about a sixteenth of a small member */
    CHUNKS_PER_GRAIN = 8,
    GROWTH_MIN = 8, /* any volume can grow to this many times its first size */
};

static bool is_power_of_two(uint64_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

struct level_rules {
    const char *name;
    bool copies; /* each column is a group of its own */
    uint32_t data_min;
    uint32_t parity_min;
    uint32_t parity_max;
};

static const struct level_rules LEVELS[] = {
    [RAID_0] = {"RAID 0", true, 1, 0, 0},
    [RAID_1] = {"RAID 1", true, 1, 1, 2},
    [RAID_10] = {"RAID 10", true, 2, 1, 2},
    [RAID_5] = {"RAID 5", false, 2, 1, 1},
    [RAID_6] = {"RAID 6", false, 2, 2, 2},
    [RAID_EC] = {"an erasure code", false, 2, 1, PARITY_MAX},
};

struct grouping layout_grouping(const struct layout *layout)
{
    if (LEVELS[layout->level].copies)
        return (struct grouping){layout->data, 1 + layout->parity, 1};
    return (struct grouping){1, layout->data + layout->parity, layout->data};
}

static uint32_t members_needed(const struct layout *layout)
{
    return layout_grouping(layout).groups * layout_grouping(layout).members;
}

static bool check_level(const struct layout *layout, struct problem *problem)
{
    const struct level_rules *rules = &LEVELS[layout->level];
    if (layout->parity != rules->parity_min && rules->parity_min == rules->parity_max)
        return refuse(problem, "%s has a parity of %u, not %u; leave out --parity", rules->name,
                      rules->parity_min, layout->parity);
    if (layout->parity < rules->parity_min || layout->parity > rules->parity_max)
        return refuse(problem, "%s cannot have %u %s; give --parity from %u to %u", rules->name,
                      layout->parity, rules->copies ? "further copies" : "parity members",
                      rules->parity_min, rules->parity_max);
    if (layout->level == RAID_1 && layout->data != 1)
        return refuse(problem,
                      "RAID 1 has one data member, not %u; leave out --data, or use --raid 10",
                      layout->data);
    uint32_t data_max =
        rules->copies ? MEMBERS_MAX / (1 + layout->parity) : MEMBERS_MAX - layout->parity;
    if (layout->data < rules->data_min || layout->data > data_max)
        return refuse(problem, "%s cannot have %u data members; give --data from %u to %u",
                      rules->name, layout->data, rules->data_min, data_max);
    return true;
}

static bool check_shape(const struct layout *layout, struct problem *problem)
{
    if (!check_level(layout, problem))
        return false;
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
    layout->members_count = members_needed(layout);
    layout->stripes = (size_bytes - 1) / stripe_bytes + 1;
    layout->lanes = LANES_MIN;
    while (layout->lanes < LANES_MAX &&
           (uint64_t)layout->lanes * 2 * STRIPES_PER_LANE <= layout->stripes)
        layout->lanes *= 2;
    layout->region_bytes = grain_bytes(layout, REGIONS_MAX / 2);
    layout->extent_bytes = grain_bytes(layout, EXTENTS_MAX / GROWTH_MIN);
    return true;
}

bool layout_grow(struct layout *layout, uint64_t size_bytes, struct problem *problem)
{
    uint64_t size_max_bytes =
        layout->data * MIN(layout->extent_bytes * EXTENTS_MAX, SHARE_BYTES_MAX);
    if (size_bytes > size_max_bytes)
        return refuse(problem,
                      "its map of written space ends at %" PRIu64
                      " GiB; give at most that size, or copy it to a new volume",
                      size_max_bytes / GIB);
    layout->stripes = MAX(layout->stripes, howmany(size_bytes, layout_stripe_bytes(layout)));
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
    if (layout->members_count != members_needed(layout) ||
        layout->newcomers_count > layout->members_count)
        return refuse(problem, "the layout lists %u members for %u+%u", layout->members_count,
                      layout->data, layout->parity);
    if (layout->stripes == 0 || layout->stripes > SHARE_BYTES_MAX / layout->chunk_bytes)
        return refuse(problem, "the layout has %" PRIu64 " stripes", layout->stripes);
    if (!is_power_of_two(layout->lanes) || layout->lanes > LANES_MAX)
        return refuse(problem, "the layout has %u lanes", layout->lanes);
    if (!grain_fits(layout, layout->region_bytes, EXTENTS_MAX * GROWTH_MIN) ||
        !grain_fits(layout, layout->extent_bytes, EXTENTS_MAX))
        return refuse(problem, "the layout's regions or extents do not fit its size");
    return true;
}

const struct layout_member *layout_slot(const struct layout *layout, uint32_t slot)
{
    if (slot < MEMBERS_MAX)
        return slot < layout->members_count ? &layout->members[slot] : NULL;
    const struct layout_member *newcomer = &layout->newcomers[slot_role(slot)];
    return slot_role(slot) < layout->newcomers_count && !uuid_is_zero(&newcomer->uuid) ? newcomer
                                                                                       : NULL;
}

slot_set layout_slots(const struct layout *layout)
{
    slot_set slots = bits_below(layout->members_count);
    for (uint32_t role = 0; role < layout->newcomers_count; role++)
        if (layout_slot(layout, newcomer_slot(role)) != NULL)
            slots |= bit_of(newcomer_slot(role));
    return slots;
}

uint32_t layout_slot_of(const struct layout *layout, const struct uuid *member)
{
    EACH_BIT (slot, layout_slots(layout))
        if (uuid_equal(&layout_slot(layout, slot)->uuid, member))
            return slot;
    return SLOTS_MAX;
}

void layout_set_newcomer(struct layout *layout, uint32_t role, const struct layout_member *member)
{
    assert(role < layout->members_count);
    while (layout->newcomers_count <= role)
        layout->newcomers[layout->newcomers_count++] = (struct layout_member){0};
    layout->newcomers[role] = member != NULL ? *member : (struct layout_member){0};
    while (layout->newcomers_count > 0 &&
           uuid_is_zero(&layout->newcomers[layout->newcomers_count - 1].uuid))
        layout->newcomers_count--;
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
