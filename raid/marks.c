#include "raid/marks.h"

#include "raid/geometry.h"
#include "raid/pages.h"

enum {
    /* A region stays dirty this long after its last write, as it may well be written again. */
    DIRTY_LINGER_ROUNDS = 3,
    WORD_BITS = 32,
};

static const struct layout *layout_of(const struct marks *marks)
{
    return &marks->state->spec.layout;
}

static uint32_t region_at(const struct marks *marks, uint64_t offset_bytes)
{
    return layout_region_at(layout_of(marks), offset_bytes);
}

static uint32_t extent_at(const struct marks *marks, uint64_t offset_bytes)
{
    return (uint32_t)(offset_bytes >> __builtin_ctzll(layout_of(marks)->extent_bytes));
}

static bool is_dirty(const struct marks *marks, uint32_t region)
{
    return (table_get(&marks->regions, region) & REGION_DIRTY) != 0;
}

static void set_dirty(struct marks *marks, uint32_t region, bool dirty)
{
    if (is_dirty(marks, region) == dirty)
        return;
    table_set(&marks->regions, region, table_get(&marks->regions, region) ^ REGION_DIRTY);
    marks->dirty_regions += dirty ? 1 : -1;
}

static void stamp_region(struct marks *marks, uint32_t region, uint32_t stamp)
{
    uint32_t word = table_get(&marks->regions, region);
    table_set(&marks->regions, region, (word & REGION_DIRTY) | MAX(word & REGION_STAMP, stamp));
}

void marks_init(struct marks *marks, const struct volume_state *state, const struct uuid *member)
{
    const struct layout *layout = &state->spec.layout;
    *marks = (struct marks){
        .state = state,
        .lanes = pages_allocate(layout->lanes * sizeof(struct lane_record)),
        .region_rounds = pages_allocate(layout_regions(layout) * sizeof(uint32_t)),
    };
    table_init(&marks->regions, layout_regions(layout), member);
    table_init(&marks->extents, howmany(layout_extents(layout), WORD_BITS), member);
}

void marks_grow(struct marks *marks, const struct layout *layout)
{
    uint32_t *rounds = pages_allocate(layout_regions(layout) * sizeof(uint32_t));
    memcpy(rounds, marks->region_rounds, marks->regions.words * sizeof(uint32_t));
    free(marks->region_rounds);
    marks->region_rounds = rounds;
    table_grow(&marks->regions, layout_regions(layout));
    table_grow(&marks->extents, howmany(layout_extents(layout), WORD_BITS));
}

void marks_destroy(struct marks *marks)
{
    table_destroy(&marks->regions);
    table_destroy(&marks->extents);
    free(marks->lanes);
    free(marks->region_rounds);
    *marks = (struct marks){0};
}

bool marks_load(struct marks *marks)
{
    if (!table_load(&marks->regions) || !table_load(&marks->extents))
        return false;
    for (uint32_t region = 0; region < marks->regions.words; region++)
        marks->dirty_regions += is_dirty(marks, region);
    marks->forgetful = marks->dirty_regions > 0;
    return true;
}

struct lane_record *marks_lane(struct marks *marks, uint64_t offset_bytes)
{
    const struct layout *layout = layout_of(marks);
    uint64_t stripe = offset_bytes >> __builtin_ctz(layout->chunk_bytes);
    return &marks->lanes[lane_of_stripe(layout->lanes, stripe)];
}

void marks_note_write(struct marks *marks, uint64_t offset_bytes, enum write_mode mode,
                      uint64_t transaction)
{
    uint32_t region = region_at(marks, offset_bytes);
    if (mode == WRITE_DIRECT && layout_of(marks)->parity > 0) {
        set_dirty(marks, region, true);
        marks->region_rounds[region] =
            MAX(marks->region_rounds[region], transaction_round(transaction));
    }
    if (marks->state->absentees)
        stamp_region(marks, region, marks->state->stamp);
}

bool marks_region_is_durable(const struct marks *marks, uint64_t offset_bytes)
{
    return table_is_durable(&marks->regions, region_at(marks, offset_bytes), UINT32_MAX);
}

bool marks_is_written(const struct marks *marks, uint64_t offset_bytes)
{
    uint32_t extent = extent_at(marks, offset_bytes);
    return (table_get(&marks->extents, extent / WORD_BITS) & bit_of(extent % WORD_BITS)) != 0;
}

bool marks_written_is_durable(const struct marks *marks, uint64_t offset_bytes)
{
    uint32_t extent = extent_at(marks, offset_bytes);
    return table_is_durable(&marks->extents, extent / WORD_BITS, bit_of(extent % WORD_BITS));
}

static void flip_written(struct marks *marks, uint32_t extent)
{
    uint32_t word = table_get(&marks->extents, extent / WORD_BITS);
    table_set(&marks->extents, extent / WORD_BITS, word ^ bit_of(extent % WORD_BITS));
}

void marks_set_written(struct marks *marks, uint64_t offset_bytes)
{
    uint32_t extent = extent_at(marks, offset_bytes);
    if (!marks_is_written(marks, offset_bytes))
        flip_written(marks, extent);
    struct discard *discard = &marks->discards[extent % DISCARDS_TRACKED];
    if (discard->extent == extent)
        discard->chunks = 0;
}

void marks_note_zeroed(struct marks *marks, uint64_t offset_bytes, uint32_t length_bytes)
{
    const struct layout *layout = layout_of(marks);
    uint32_t extent = extent_at(marks, offset_bytes);
    uint64_t start_bytes = extent * layout->extent_bytes;
    uint64_t chunks =
        MIN(layout->extent_bytes, layout_share_bytes(layout) - start_bytes) / layout->chunk_bytes;
    if (length_bytes < layout->chunk_bytes || chunks > 64 || !marks_is_written(marks, offset_bytes))
        return;

    struct discard *discard = &marks->discards[extent % DISCARDS_TRACKED];
    if (discard->extent != extent)
        *discard = (struct discard){.extent = extent};
    discard->chunks |= UINT64_C(1) << (offset_bytes - start_bytes) / layout->chunk_bytes;
    if ((uint64_t)__builtin_popcountll(discard->chunks) == chunks)
        flip_written(marks, extent);
}

uint64_t marks_find_written(const struct marks *marks, uint64_t offset_bytes)
{
    uint32_t first = extent_at(marks, offset_bytes);
    uint32_t before_first = bits_below(first % WORD_BITS);
    for (uint32_t index = first / WORD_BITS; index < marks->extents.words; index++) {
        uint32_t word = table_get(&marks->extents, index) & ~before_first;
        if (word != 0) {
            uint64_t extent = (uint64_t)index * WORD_BITS + (uint64_t)__builtin_ctz(word);
            return MAX(offset_bytes, extent * layout_of(marks)->extent_bytes);
        }
        before_first = 0;
    }
    return UINT64_MAX;
}

static bool dirt_is_unexplained(const struct marks *marks)
{
    return marks->forgetful || marks->state->resyncing;
}

void marks_settle(struct marks *marks, uint64_t transaction)
{
    marks->settled_below = MAX(marks->settled_below, transaction);
    if (dirt_is_unexplained(marks))
        return;
    uint64_t round = transaction_round(transaction);
    for (uint32_t region = 0; region < marks->regions.words && marks->dirty_regions > 0; region++)
        if ((uint64_t)marks->region_rounds[region] + DIRTY_LINGER_ROUNDS < round)
            set_dirty(marks, region, false);
}

void marks_list_dirty(const struct marks *marks, struct ranges *dirty)
{
    const struct layout *layout = layout_of(marks);
    uint64_t share_bytes = layout_share_bytes(layout);
    for (uint64_t at_bytes = 0; at_bytes < share_bytes; at_bytes += layout->region_bytes)
        if (is_dirty(marks, region_at(marks, at_bytes)))
            ranges_add(dirty, at_bytes, MIN(at_bytes + layout->region_bytes, share_bytes));
}

static void add_extents(const struct marks *marks, const struct ranges *ranges, uint32_t *extents)
{
    for (uint32_t i = 0; i < ranges->edges_count; i += 2)
        for (uint32_t extent = extent_at(marks, ranges->edges[i]);
             extent <= extent_at(marks, ranges->edges[i + 1] - 1); extent++)
            extents[extent / WORD_BITS] |= bit_of(extent % WORD_BITS);
}

void marks_copy_maps(const struct marks *marks, const struct bad_blocks *bad, uint32_t *words)
{
    for (uint32_t region = 0; region < marks->regions.words; region++)
        *words++ = table_get(&marks->regions, region);
    for (uint32_t index = 0; index < marks->extents.words; index++)
        words[index] = table_get(&marks->extents, index);
    add_extents(marks, &bad->spoilt, words);
    add_extents(marks, &bad->doubtful, words);
}

void marks_take_stamps(struct marks *marks, const uint32_t *words)
{
    for (uint32_t region = 0; region < marks->regions.words; region++)
        stamp_region(marks, region, words[region] & REGION_STAMP);
}

static bool is_unsettled(const struct marks *marks, const struct lane_record *record)
{
    return record->progress != LANE_EMPTY && record->transaction >= marks->settled_below;
}

bool marks_may_be_undone(struct marks *marks, uint64_t offset_bytes, uint32_t length_bytes)
{
    const struct lane_record *last = marks_lane(marks, offset_bytes);
    return !marks->state->journalled && is_unsettled(marks, last) &&
           lane_offset_bytes(last) < offset_bytes + length_bytes &&
           offset_bytes < lane_offset_bytes(last) + lane_length_bytes(last);
}

void marks_survey(const struct marks *marks, struct lane_record *lanes)
{
    for (uint32_t lane = 0; lane < layout_of(marks)->lanes; lane++) {
        lanes[lane] = marks->lanes[lane];
        if (lanes[lane].progress != LANE_EMPTY && !is_unsettled(marks, &lanes[lane]))
            lanes[lane].progress = LANE_SETTLED;
    }
}

void marks_stamp_unsettled(struct marks *marks, uint32_t stamp)
{
    for (uint32_t lane = 0; lane < layout_of(marks)->lanes; lane++)
        if (is_unsettled(marks, &marks->lanes[lane]))
            stamp_region(marks, region_at(marks, lane_offset_bytes(&marks->lanes[lane])), stamp);
    if (!dirt_is_unexplained(marks))
        return;
    for (uint32_t region = 0; region < marks->regions.words; region++)
        if (is_dirty(marks, region))
            stamp_region(marks, region, stamp);
}

void marks_raise_floor(struct marks *marks)
{
    memset(marks->lanes, 0, layout_of(marks)->lanes * sizeof(struct lane_record));
    memset(marks->region_rounds, 0, marks->regions.words * sizeof(uint32_t));
    marks->settled_below = 0;
    marks->forgetful = false;
    if (marks->state->resyncing)
        return;
    for (uint32_t region = 0; region < marks->regions.words; region++)
        set_dirty(marks, region, false);
}
