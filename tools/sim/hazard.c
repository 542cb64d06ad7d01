#include "tools/sim/hazard.h"

#include "raid/geometry.h"
#include "reactor/base.h"

void hazard_init(struct hazard *hazard, const struct shape *shape)
{
    *hazard = (struct hazard){.chunk_bytes = shape->chunk_bytes,
                              .stripe_bytes = shape->chunk_bytes * shape->data};
    hazard->row_count =
        howmany(shape->volume_bytes, hazard->stripe_bytes) * howmany(shape->chunk_bytes, ROW_BYTES);
    hazard->rows = allocate(hazard->row_count, sizeof(*hazard->rows));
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

void hazard_spoil(struct hazard *hazard, uint64_t offset_bytes, uint32_t node)
{
    struct hazard_row *row = row_at(hazard, offset_bytes);
    hazard->ever_spoilt = true;
    row->unreadable |= bit_of(node);
    row->excused |= !hazard->whole || row->torn || count_bits(row->unreadable) > 1;
}

void hazard_give_up(struct hazard *hazard, uint64_t start_bytes, uint64_t end_bytes)
{
    for (uint64_t at = start_bytes - start_bytes % ROW_BYTES; at < end_bytes; at += ROW_BYTES)
        row_at(hazard, at)->excused = true;
}

void hazard_tear(struct hazard *hazard, uint64_t offset_bytes)
{
    struct hazard_row *row = row_holding(hazard, offset_bytes);
    row->torn = true;
    row->excused |= row->unreadable != 0;
}

void hazard_set_whole(struct hazard *hazard, bool whole)
{
    for (uint64_t i = 0; i < hazard->row_count; i++) {
        hazard->rows[i].excused |= !whole && hazard->rows[i].unreadable != 0;
        hazard->rows[i].torn &= !whole;
    }
    hazard->whole = whole;
}

void hazard_mend(struct hazard *hazard, uint32_t node)
{
    for (uint64_t i = 0; i < hazard->row_count; i++)
        hazard->rows[i].unreadable &= ~bit_of(node);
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

bool hazard_excuses(const struct hazard *hazard, uint64_t offset_bytes, uint64_t length_bytes)
{
    uint64_t end_bytes = offset_bytes + length_bytes;
    for (uint64_t at = offset_bytes - offset_bytes % ROW_BYTES; at < end_bytes; at += ROW_BYTES)
        if (row_holding(hazard, at)->excused)
            return true;
    return false;
}
