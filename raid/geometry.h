/*
 * Where a volume's bytes lie. A stripe has one chunk on every member; its data chunks are its
 * columns, and a byte's row is its offset within its chunk. Sets of members are masks of roles.
 */
#pragma once

#include "proto/layout.h"

struct geometry {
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

/* Parity rotates so that consecutive chunks of the volume lie on consecutive members. */
uint32_t geometry_parity_role(const struct geometry *geometry, uint64_t stripe);
uint32_t geometry_data_role(const struct geometry *geometry, uint64_t stripe, uint32_t column);

/*
 * Stripes of one lane are written one at a time. So a member needs to remember, and to journal,
 * only one transaction per lane, and all earlier ones are known to be complete.
 */
uint32_t geometry_lane(const struct geometry *geometry, uint64_t stripe);
