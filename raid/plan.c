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

uint32_t plan_sources(const struct geometry *geometry, uint64_t stripe, uint32_t roles)
{
    uint32_t needed = geometry->grouping.data;
    if (count_bits(roles) < needed)
        return 0;
    uint32_t checks = roles & geometry_checks(geometry, stripe);
    uint32_t sources = roles & ~checks;
    for (; count_bits(sources) < needed; checks &= checks - 1)
        sources |= bit_of(first_bit(checks));
    return sources;
}

slot_set plan_together(const struct geometry *geometry, slot_set slots, uint32_t current)
{
    slot_set copies = slots & newcomer_slots(current);
    if (copies != 0)
        return bit_of(first_bit(copies));
    uint32_t group = group_of(geometry->grouping, first_bit(roles_in(slots)));
    return slots & (group | newcomer_slots(group));
}

static bool can_read(struct access access, uint32_t roles)
{
    return (roles & ~access.readable) == 0;
}

/* A torn copy still holds each block old or new. Torn parity gives garbage. */
static uint32_t trusted_sources(const struct geometry *geometry, uint64_t stripe, uint32_t group,
                                struct access access)
{
    bool torn = access.parity_in_doubt && !geometry_has_copies(geometry);
    uint32_t untrusted = torn ? geometry_checks(geometry, stripe) : 0;
    return plan_sources(geometry, stripe, group & access.readable & ~untrusted);
}

static bool plan_parity(const struct geometry *geometry, uint64_t stripe, uint32_t changed,
                        struct access access, struct plan *plan)
{
    uint32_t all = bits_below(geometry->members);
    uint32_t checks = geometry_checks(geometry, stripe);
    plan->sums = checks & access.writable;
    if (plan->sums == 0)
        return plan->data_writes == changed;

    uint32_t to_modify = changed | plan->sums;
    uint32_t to_reconstruct = all & ~(changed | checks);
    /* Modifying would carry torn parity into the journal, and a replay would trust it. */
    bool prefer_modify =
        !access.parity_in_doubt && count_bits(to_modify) <= count_bits(to_reconstruct);
    bool modify =
        can_read(access, to_modify) && (prefer_modify || !can_read(access, to_reconstruct));
    plan->reads = modify ? to_modify : to_reconstruct;
    if (can_read(access, plan->reads))
        return true;
    plan->reads = trusted_sources(geometry, stripe, all, access);
    return plan->reads != 0;
}

/* The roles that hold a band's columns, or copies of them. */
static uint32_t roles_holding(const struct geometry *geometry, uint64_t stripe,
                              const struct band *band)
{
    bool copies = geometry_has_copies(geometry);
    uint32_t changed = 0;
    for (uint32_t i = 0; i < band->columns; i++) {
        uint32_t role = geometry_role_of(geometry, stripe, band->first_column + i);
        changed |= copies ? group_of(geometry->grouping, role) : bit_of(role);
    }
    return changed;
}

bool plan_write(const struct geometry *geometry, uint64_t stripe, const struct band *band,
                struct access access, struct plan *plan)
{
    uint32_t changed = roles_holding(geometry, stripe, band);
    *plan = (struct plan){.data_writes = changed & access.writable};
    return geometry_has_copies(geometry) || plan_parity(geometry, stripe, changed, access, plan);
}

bool plan_spoil(const struct geometry *geometry, uint64_t stripe, const struct band *band,
                struct access access, struct plan *plan)
{
    *plan =
        (struct plan){.data_writes = roles_holding(geometry, stripe, band),
                      .sums = geometry_has_copies(geometry) ? 0 : geometry_checks(geometry, stripe),
                      .sum_is_lost = true};
    return can_read(access, bits_below(geometry->members));
}

bool plan_read(const struct geometry *geometry, uint64_t stripe, const struct band *band,
               struct access access, struct plan *plan)
{
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < band->columns; i++)
        wanted |= bit_of(plan_role_to_read(geometry, stripe, band->first_column + i, access));
    bool planned = plan_repair(geometry, stripe, wanted, access, plan);
    plan->wanted = wanted;
    plan->sums &= ~plan->reads;
    if (access.parity_in_doubt && geometry_has_copies(geometry))
        plan->data_writes =
            group_of(geometry->grouping, first_bit(wanted)) & access.writable & ~plan->reads;
    return planned;
}

bool plan_repair(const struct geometry *geometry, uint64_t stripe, uint32_t roles,
                 struct access access, struct plan *plan)
{
    uint32_t group = group_of(geometry->grouping, first_bit(roles));
    assert((roles & ~group) == 0);
    *plan = (struct plan){.sums = roles};
    plan->reads =
        can_read(access, roles) ? roles : trusted_sources(geometry, stripe, group, access);
    return plan->reads != 0;
}

bool plan_resync(const struct geometry *geometry, uint64_t stripe, uint32_t group,
                 struct access access, struct plan *plan)
{
    access.parity_in_doubt = true;
    *plan = (struct plan){.reads = trusted_sources(geometry, stripe, group, access)};
    uint32_t checks =
        geometry_has_copies(geometry) ? ~plan->reads : geometry_checks(geometry, stripe);
    plan->sums = group & checks & access.writable;
    return plan->reads != 0;
}

bool plan_without_sum(const struct band *band, uint32_t current, uint32_t read_errors,
                      struct plan *plan)
{
    plan->reads = 0;
    plan->sum_is_lost = true;
    plan->spoils = read_errors & ~(plan->data_writes | plan->sums);
    return band == NULL || count_bits(plan->data_writes & current) == band->columns;
}
