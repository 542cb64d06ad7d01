#include "raid/geometry.h"

struct geometry geometry_of(const struct layout *layout)
{
    return (struct geometry){
        .data = layout->data,
        .members = layout->members_count,
        .chunk_bytes = layout->chunk_bytes,
        .lanes = layout->lanes,
    };
}

uint32_t geometry_parity_role(const struct geometry *geometry, uint64_t stripe)
{
    return geometry->members - 1 - (uint32_t)(stripe % geometry->members);
}

uint32_t geometry_data_role(const struct geometry *geometry, uint64_t stripe, uint32_t column)
{
    return (geometry_parity_role(geometry, stripe) + 1 + column) % geometry->members;
}

uint32_t geometry_lane(const struct geometry *geometry, uint64_t stripe)
{
    /* Neighbours take neighbouring lanes; each lap starts elsewhere, so strides do not collide. */
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t lap = stripe >> __builtin_ctz(geometry->lanes);
    return (uint32_t)(stripe + (lap * golden_ratio >> 40)) & (geometry->lanes - 1);
}
