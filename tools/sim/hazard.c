#include "tools/sim/hazard.h"

#include "reactor/base.h"

void hazard_init(struct hazard *hazard, const struct shape *shape)
{
    *hazard = (struct hazard){.grouping = shape_grouping(shape),
                              .chunk_bytes = shape->chunk_bytes,
                              .stripe_bytes = shape->chunk_bytes * shape->data};
    hazard_grow(hazard, shape->volume_bytes);
}

void hazard_grow(struct hazard *hazard, uint64_t volume_bytes)
{
    uint64_t count =
        howmany(volume_bytes, hazard->stripe_bytes) * howmany(hazard->chunk_bytes, ROW_BYTES);
    count = MAX(count, hazard->row_count); /* an adoption's record lies beyond the volume */
    hazard->rows = reallocate(hazard->rows, count, sizeof(*hazard->rows));
    while (hazard->row_count < count)
        hazard->rows[hazard->row_count++] = (struct hazard_row){0};
}

void hazard_destroy(struct hazard *hazard)
{
    free(hazard->rows);
}

static struct hazard_row *row_at(const struct hazard *hazard, uint64_t offset_bytes)
{
    assert(offset_bytes / ROW_BYTES < hazard->row_count);
    return &hazard->rows[offset_bytes / ROW_BYTES];
}

static struct hazard_row *row_holding(const struct hazard *hazard, uint64_t volume_offset_bytes)
{
    uint64_t stripe = volume_offset_bytes / hazard->stripe_bytes;
    return row_at(hazard, stripe * hazard->chunk_bytes + volume_offset_bytes % hazard->chunk_bytes);
}

/* Copies that differ are each a block's old or new content, so only parity can be torn. */
static void judge(const struct hazard *hazard, struct hazard_row *row)
{
    struct grouping grouping = hazard->grouping;
    bool in_doubt = grouping.data > 1 && (row->torn || hazard->resyncing);
    EACH_BIT (role, row->unreadable) {
        uint32_t group = group_of(grouping, role);
        if (in_doubt || count_bits(group & ~(row->unreadable | hazard->absent)) < grouping.data)
            row->excused |= group;
    }
}

void hazard_spoil(struct hazard *hazard, uint64_t offset_bytes, uint32_t role)
{
    struct hazard_row *row = row_at(hazard, offset_bytes);
    hazard->ever_spoilt = true;
    row->unreadable |= bit_of(role);
    judge(hazard, row);
}

void hazard_give_up(struct hazard *hazard, uint64_t start_bytes, uint64_t end_bytes)
{
    for (uint64_t at = start_bytes - start_bytes % ROW_BYTES; at < end_bytes; at += ROW_BYTES)
        row_at(hazard, at)->excused = UINT32_MAX;
}

void hazard_mend(struct hazard *hazard, uint64_t offset_bytes, uint32_t role)
{
    row_at(hazard, offset_bytes)->unreadable &= ~bit_of(role);
}

void hazard_tear(struct hazard *hazard, uint64_t offset_bytes)
{
    struct hazard_row *row = row_holding(hazard, offset_bytes);
    row->torn = true;
    judge(hazard, row);
}

void hazard_serve(struct hazard *hazard, uint32_t absent, bool resyncing)
{
    hazard->absent = absent;
    hazard->resyncing = resyncing;
    for (uint64_t i = 0; i < hazard->row_count; i++) {
        hazard->rows[i].torn = false;
        judge(hazard, &hazard->rows[i]);
    }
}

void hazard_clear(struct hazard *hazard)
{
    memset(hazard->rows, 0, hazard->row_count * sizeof(*hazard->rows));
}

uint64_t hazard_next_spoilt(const struct hazard *hazard, uint64_t offset_bytes)
{
    uint64_t size_bytes =
        hazard->row_count * ROW_BYTES / hazard->chunk_bytes * hazard->stripe_bytes;
    for (uint64_t gone = 0; hazard->ever_spoilt && gone < size_bytes; gone += ROW_BYTES)
        if (row_holding(hazard, (offset_bytes + gone) % size_bytes)->unreadable != 0)
            return (offset_bytes + gone) % size_bytes;
    return UINT64_MAX;
}

bool hazard_spares_stripe(const struct hazard *hazard, uint64_t stripe)
{
    for (uint64_t at = 0; at < hazard->chunk_bytes; at += ROW_BYTES) {
        const struct hazard_row *row = row_at(hazard, stripe * hazard->chunk_bytes + at);
        if (row->unreadable != 0 || row->excused != 0)
            return false;
    }
    return true;
}

uint64_t hazard_excused_rows(const struct hazard *hazard)
{
    uint32_t roles = bits_below(hazard->grouping.groups * hazard->grouping.members);
    uint64_t count = 0;
    for (uint64_t i = 0; i < hazard->row_count; i++)
        count += count_bits(hazard->rows[i].excused & roles) / hazard->grouping.members;
    return count;
}

static uint32_t group_holding(const struct hazard *hazard, uint64_t offset_bytes)
{
    uint32_t column = (uint32_t)(offset_bytes % hazard->stripe_bytes / hazard->chunk_bytes);
    return group_of(hazard->grouping, column / hazard->grouping.data * hazard->grouping.members);
}

static bool excuses_block(const struct hazard *hazard, uint64_t offset_bytes)
{
    return (row_holding(hazard, offset_bytes)->excused & group_holding(hazard, offset_bytes)) != 0;
}

void hazard_inherit(struct hazard *hazard, const struct hazard *other, uint64_t volume_bytes)
{
    for (uint64_t at = 0; at < volume_bytes; at += ROW_BYTES)
        if (excuses_block(other, at))
            row_holding(hazard, at)->excused |= group_holding(hazard, at);
}

bool hazard_excuses(const struct hazard *hazard, uint64_t offset_bytes, uint64_t length_bytes)
{
    uint64_t end_bytes = offset_bytes + length_bytes;
    for (uint64_t at = offset_bytes - offset_bytes % ROW_BYTES; at < end_bytes; at += ROW_BYTES)
        if (excuses_block(hazard, at))
            return true;
    return false;
}
