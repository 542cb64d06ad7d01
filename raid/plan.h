/* Which members to read and write for one piece of work on one stripe. */
#pragma once

#include "raid/geometry.h"

/* A rectangle of a stripe: the same rows of neighbouring columns. */
struct band {
    uint32_t row_bytes;
    uint32_t height_bytes;
    uint32_t first_column;
    uint32_t columns;
};

/*
 * A range of a stripe's data is up to three bands, more if they are taller than `height_max_bytes`.
 * Gives the first that starts at or after `row_bytes`, or false if none is left.
 */
bool band_next(const struct geometry *geometry, uint32_t start_bytes, uint32_t end_bytes,
               uint32_t row_bytes, uint32_t height_max_bytes, struct band *band);

/* A role whose member is catching up, or has a newcomer that is, may be writable but not readable.
 */
struct access {
    uint32_t readable;
    uint32_t writable;
    bool parity_in_doubt; /* the stripe may be torn, so its checks may not match its data */
    uint32_t near;        /* of a mirror: copies that hosts read, rather than each copy in turn */
};

/* The role from which a host reads a column, if that role is readable. */
static inline uint32_t plan_role_to_read(const struct geometry *geometry, uint64_t stripe,
                                         uint32_t column, struct access access)
{
    uint32_t role = geometry_role_of(geometry, stripe, column);
    uint32_t near = access.near == 0 ? 0 : access.near & group_of(geometry->grouping, role);
    return near == 0 || has_bit(near, role) ? role : first_bit(near);
}

struct plan {
    uint32_t reads;
    uint32_t wanted;      /* by a host that reads */
    uint32_t data_writes; /* the members that take the request's own data */
    uint32_t sums;        /* those whose content is computed: see raid/code.h */
    bool sum_is_lost;     /* it cannot be, so they take bad blocks in its place */
    uint32_t spoils; /* the members whose read errors are the cause, which list them as bad too */
};

/* Of these roles in one group, just enough to give the rest, data first; or 0 if they are too few.
 */
uint32_t plan_sources(const struct geometry *geometry, uint64_t stripe, uint32_t roles);

/*
 * Some of these slots that can be repaired by one plan, and are then lost together if it fails. So
 * a newcomer whose holder is current goes alone.
 */
slot_set plan_together(const struct geometry *geometry, slot_set slots, uint32_t current);

/* Each returns false if too few members are readable. */

/* Read-modify-write or reconstruct-write, whichever reads less. A full stripe reads nothing. */
bool plan_write(const struct geometry *geometry, uint64_t stripe, const struct band *band,
                struct access access, struct plan *plan);

/* Makes a band's blocks lost. That takes their checks too, so it needs every member. */
bool plan_spoil(const struct geometry *geometry, uint64_t stripe, const struct band *band,
                struct access access, struct plan *plan);

/*
 * The columns of a band within one group: each is read if it can be, and else is a sum.
 * Copies that are in doubt are all given what was read, so that it stays whichever of them is lost.
 */
bool plan_read(const struct geometry *geometry, uint64_t stripe, const struct band *band,
               struct access access, struct plan *plan);

/* The content of some roles in one group, as sums: from themselves if they are readable. */
bool plan_repair(const struct geometry *geometry, uint64_t stripe, uint32_t roles,
                 struct access access, struct plan *plan);

/* Makes the writable checks of one group agree with its data. There may be none. */
bool plan_resync(const struct geometry *geometry, uint64_t stripe, uint32_t group,
                 struct access access, struct plan *plan);

/*
 * For a write or a repair whose plan failed for `read_errors`: keeps what it writes, and gives up
 * the sums. `band` is NULL for a repair. False if some of the new data would then be on no current
 * member.
 */
bool plan_without_sum(const struct band *band, uint32_t current, uint32_t read_errors,
                      struct plan *plan);
