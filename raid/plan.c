#include "raid/plan.h"

#include <assert.h>
#include <sys/param.h>

bool band_next(const struct geometry *geometry, uint32_t start_bytes, uint32_t end_bytes,
               uint32_t row_bytes, uint32_t height_max_bytes, struct band *band)
{
    assert(start_bytes < end_bytes && end_bytes <= geometry_stripe_bytes(geometry));
    uint32_t chunk_bytes = geometry->chunk_bytes;
    uint32_t start_row = start_bytes % chunk_bytes;
    uint32_t end_row = end_bytes % chunk_bytes;

    while (row_bytes < chunk_bytes) {
        uint32_t first_column = start_bytes / chunk_bytes + (row_bytes < start_row);
        uint32_t end_column = end_bytes / chunk_bytes + (row_bytes < end_row);
        uint32_t next_row = MIN(start_row > row_bytes ? start_row : chunk_bytes,
                                end_row > row_bytes ? end_row : chunk_bytes);
        if (first_column < end_column) {
            *band = (struct band){row_bytes, MIN(next_row - row_bytes, height_max_bytes),
                                  first_column, end_column - first_column};
            return true;
        }
        row_bytes = next_row;
    }
    return false;
}

static bool can_read(struct access access, uint32_t roles)
{
    return (roles & ~access.readable) == 0;
}

bool plan_write(const struct geometry *geometry, uint64_t stripe, const struct band *band,
                struct access access, struct plan *plan)
{
    uint32_t parity = bit_of(geometry_parity_role(geometry, stripe));
    uint32_t changed = 0;
    for (uint32_t i = 0; i < band->columns; i++)
        changed |= bit_of(geometry_data_role(geometry, stripe, band->first_column + i));

    *plan = (struct plan){
        .data_writes = changed & access.writable,
        .sum_writes = parity & access.writable,
    };
    if (plan->sum_writes == 0)
        return plan->data_writes == changed;

    uint32_t to_modify = changed | parity;
    uint32_t to_reconstruct = bits_below(geometry->members) & ~to_modify;
    /* Modifying would carry torn parity into the journal, and a replay would trust it. */
    bool prefer_modify =
        !access.parity_in_doubt && count_bits(to_modify) < count_bits(to_reconstruct);
    bool modify =
        can_read(access, to_modify) && (prefer_modify || !can_read(access, to_reconstruct));
    plan->reads = modify ? to_modify : to_reconstruct;
    return can_read(access, plan->reads);
}

bool plan_read(const struct geometry *geometry, uint32_t role, struct access access,
               struct plan *plan)
{
    uint32_t others = bits_below(geometry->members) & ~bit_of(role);
    *plan = (struct plan){.reads = can_read(access, bit_of(role)) ? bit_of(role) : others};
    return can_read(access, plan->reads) && !(plan->reads == others && access.parity_in_doubt);
}

bool plan_repair(const struct geometry *geometry, uint32_t role, struct access access,
                 struct plan *plan)
{
    *plan = (struct plan){
        .reads = bits_below(geometry->members) & ~bit_of(role),
        .sum_writes = bit_of(role),
    };
    return can_read(access, plan->reads) && (access.writable & bit_of(role)) != 0;
}

bool plan_without_sum(const struct band *band, uint32_t current, uint32_t read_errors,
                      struct plan *plan)
{
    plan->reads = 0;
    plan->sum_is_lost = true;
    plan->spoils = read_errors & ~(plan->data_writes | plan->sum_writes);
    return band == NULL || count_bits(plan->data_writes & current) == band->columns;
}
