#include "raid/bad_blocks.h"

#include <sys/param.h>

bool ranges_fit(const struct ranges *ranges, const struct volume_spec *spec)
{
    return spec->block_bytes > 0 &&
           ranges_check(ranges, layout_share_bytes(&spec->layout), spec->block_bytes);
}

bool bad_blocks_check(const struct bad_blocks *bad, const struct volume_spec *spec)
{
    return ranges_fit(&bad->spoilt, spec) && ranges_fit(&bad->doubtful, spec);
}

static bool is_parity_in(struct member_blocks blocks, uint64_t stripe)
{
    struct geometry geometry = geometry_of(blocks.layout);
    return geometry_is_check(&geometry, stripe, blocks.role);
}

static bool is_parity(struct member_blocks blocks)
{
    return is_parity_in(blocks, blocks.start_bytes / blocks.layout->chunk_bytes);
}

static enum badness badness_in(const struct ranges *ranges, struct member_blocks blocks)
{
    if (ranges_next_edge(ranges, blocks.start_bytes) < blocks.end_bytes)
        return BAD_SOME;
    return ranges_hold(ranges, blocks.start_bytes) ? BAD_ALL : BAD_NONE;
}

enum badness bad_blocks_among(const struct bad_blocks *bad, struct member_blocks blocks)
{
    if (!bad_blocks_any(bad))
        return BAD_NONE;
    enum badness spoilt = badness_in(&bad->spoilt, blocks);
    enum badness doubtful = is_parity(blocks) ? badness_in(&bad->doubtful, blocks) : BAD_NONE;
    return MAX(spoilt, doubtful);
}

/* Takes the data chunks on either side along, which would else stay as ranges that mean nothing. */
static bool clear_doubt(struct ranges *doubtful, struct member_blocks blocks)
{
    uint64_t chunk_bytes = blocks.layout->chunk_bytes;
    uint64_t data_bytes = blocks.layout->data * chunk_bytes;
    uint64_t stripe = blocks.start_bytes / chunk_bytes;
    if (blocks.start_bytes % chunk_bytes == 0 && stripe > 0 && !is_parity_in(blocks, stripe - 1))
        blocks.start_bytes -= MIN(blocks.start_bytes, data_bytes);
    if (blocks.end_bytes % chunk_bytes == 0 && !is_parity_in(blocks, stripe + 1))
        blocks.end_bytes += data_bytes;
    return ranges_remove(doubtful, blocks.start_bytes, blocks.end_bytes);
}

bool bad_blocks_clear(struct bad_blocks *bad, struct member_blocks blocks)
{
    return ranges_remove(&bad->spoilt, blocks.start_bytes, blocks.end_bytes) &&
           (!is_parity(blocks) || clear_doubt(&bad->doubtful, blocks));
}

static uint32_t unreadable_in(const struct geometry *geometry, const struct volume_loss *loss,
                              uint64_t stripe)
{
    uint32_t unreadable = loss->unreadable | (loss->doubtful & geometry_checks(geometry, stripe));
    return unreadable & bits_below(geometry->members);
}

uint32_t loss_mendable(const struct geometry *geometry, const struct volume_loss *loss,
                       uint64_t stripe)
{
    uint32_t unreadable = unreadable_in(geometry, loss, stripe);
    uint32_t mendable = 0;
    EACH_BIT (role, unreadable)
        if (count_bits(group_of(geometry->grouping, role) & ~unreadable) >= geometry->grouping.data)
            mendable |= bit_of(role);
    return mendable;
}

uint32_t loss_columns(const struct geometry *geometry, const struct volume_loss *loss,
                      uint64_t stripe)
{
    uint32_t lost = unreadable_in(geometry, loss, stripe) & ~loss_mendable(geometry, loss, stripe);
    uint32_t columns = 0;
    EACH_BIT (role, lost & ~geometry_checks(geometry, stripe))
        columns |= bit_of(geometry_column_of(geometry, stripe, role));
    return columns;
}

/* Parity comes round again after as many stripes as there are members. */
static bool is_of_kind(const struct geometry *geometry, const struct volume_loss *loss,
                       enum loss_kind kind)
{
    uint64_t first = loss->start_bytes / geometry->chunk_bytes;
    uint64_t last = (loss->end_bytes - 1) / geometry->chunk_bytes;
    for (uint64_t stripe = first; stripe <= MIN(last, first + geometry->members); stripe++)
        if ((kind == LOSS_OF_DATA ? loss_columns : loss_mendable)(geometry, loss, stripe) != 0)
            return true;
    return false;
}

bool loss_next(const struct geometry *geometry, const struct bad_blocks *by_role, uint32_t current,
               enum loss_kind kind, struct volume_loss *loss)
{
    do {
        loss->start_bytes = loss->end_bytes;
        loss->end_bytes = UINT64_MAX;
        loss->unreadable = bits_below(geometry->members) & ~current;
        loss->doubtful = 0;
        EACH_BIT (role, current) {
            const struct bad_blocks *bad = &by_role[role];
            loss->unreadable |= ranges_hold(&bad->spoilt, loss->start_bytes) ? bit_of(role) : 0;
            loss->doubtful |= ranges_hold(&bad->doubtful, loss->start_bytes) ? bit_of(role) : 0;
            uint64_t spoilt_edge = ranges_next_edge(&bad->spoilt, loss->start_bytes);
            uint64_t doubtful_edge = ranges_next_edge(&bad->doubtful, loss->start_bytes);
            loss->end_bytes = MIN(loss->end_bytes, MIN(spoilt_edge, doubtful_edge));
        }
    } while (loss->end_bytes != UINT64_MAX && !is_of_kind(geometry, loss, kind));
    return loss->end_bytes != UINT64_MAX;
}
