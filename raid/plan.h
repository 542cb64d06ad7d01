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

/* A member that is catching up is writable but not readable. */
struct access {
    uint32_t readable;
    uint32_t writable;
    bool parity_in_doubt; /* the stripe may be torn, so no data is reconstructed from it */
};

/* In RAID 5 whatever a plan computes is the sum of all that it reads and of the band's new data. */
struct plan {
    uint32_t reads;
    uint32_t data_writes;
    uint32_t sum_writes; /* the members that take the sum */
    bool sum_is_lost;    /* it cannot be computed, so they take bad blocks in its place */
    uint32_t spoils; /* the members whose read errors are the cause, which list them as bad too */
};

/* Each returns false if too few members are readable. */

/* Read-modify-write or reconstruct-write, whichever reads less. A full stripe reads nothing. */
bool plan_write(const struct geometry *geometry, uint64_t stripe, const struct band *band,
                struct access access, struct plan *plan);

/* The content of `role`: from itself if it is readable, else from the others. */
bool plan_read(const struct geometry *geometry, uint32_t role, struct access access,
               struct plan *plan);

/* Rewrites `role` from the others. */
bool plan_repair(const struct geometry *geometry, uint32_t role, struct access access,
                 struct plan *plan);

/*
 * For a write or a repair whose plan failed for `read_errors`: keeps what it writes, and gives up
 * the sum. `band` is NULL for a repair. False if some of the new data would then be on no current
 * member.
 */
bool plan_without_sum(const struct band *band, uint32_t current, uint32_t read_errors,
                      struct plan *plan);
