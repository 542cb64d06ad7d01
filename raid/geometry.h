/*
 * Where a volume's bytes lie. A stripe has one chunk on every member; its data chunks are its
 * columns, and a byte's row is its offset within its chunk. The other chunks are checks: parity, or
 * further copies.
 */
#pragma once

#include "proto/layout.h"

struct geometry {
    struct grouping grouping;
    uint32_t data;
    uint32_t members;
    uint32_t chunk_bytes;
    uint32_t lanes;
};

struct geometry geometry_of(const struct layout *layout);

static inline uint32_t geometry_stripe_bytes(const struct geometry *geometry)
{
    return geometry->data * geometry->chunk_bytes;
}

/* Whether every check is a plain copy of one column. */
static inline bool geometry_has_copies(const struct geometry *geometry)
{
    return geometry->grouping.data == 1;
}

/*
 * A role's place in its group: first the columns, then the checks. Places turn by one with each
 * stripe, as in md's left-symmetric layout.
 */
static inline uint32_t geometry_position(const struct geometry *geometry, uint64_t stripe,
                                         uint32_t role)
{
    return (uint32_t)((stripe + role) % geometry->grouping.members);
}

static inline bool geometry_is_check(const struct geometry *geometry, uint64_t stripe,
                                     uint32_t role)
{
    return geometry_position(geometry, stripe, role) >= geometry->grouping.data;
}

uint32_t geometry_checks(const struct geometry *geometry, uint64_t stripe);
uint32_t geometry_role_of(const struct geometry *geometry, uint64_t stripe, uint32_t column);

/* The column that a role holds, or holds a copy of. It must not be parity. */
uint32_t geometry_column_of(const struct geometry *geometry, uint64_t stripe, uint32_t role);

/*
 * Stripes of one lane are written one at a time. So a member needs to remember, and to journal,
 * only one transaction per lane, and all earlier ones are known to be complete.
 */
static inline uint32_t lane_of_stripe(uint32_t lanes, uint64_t stripe)
{
    /* Neighbours take neighbouring lanes; each lap starts elsewhere, so strides do not collide. */
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t lap = stripe >> __builtin_ctz(lanes);
    return (uint32_t)(stripe + (lap * golden_ratio >> 40)) & (lanes - 1);
}

static inline uint32_t geometry_lane(const struct geometry *geometry, uint64_t stripe)
{
    return lane_of_stripe(geometry->lanes, stripe);
}
