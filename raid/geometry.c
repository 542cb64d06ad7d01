#include "raid/geometry.h"

struct geometry geometry_of(const struct layout *layout)
{
    return (struct geometry){
        .grouping = layout_grouping(layout),
        .data = layout->data,
        .members = layout->members_count,
        .chunk_bytes = layout->chunk_bytes,
        .lanes = layout->lanes,
    };
}

uint32_t geometry_checks(const struct geometry *geometry, uint64_t stripe)
{
    uint32_t columns = 0;
    for (uint32_t column = 0; column < geometry->data; column++)
        columns |= bit_of(geometry_role_of(geometry, stripe, column));
    return bits_below(geometry->members) & ~columns;
}

uint32_t geometry_role_of(const struct geometry *geometry, uint64_t stripe, uint32_t column)
{
    uint32_t members = geometry->grouping.members;
    uint32_t back = members - (uint32_t)(stripe % members);
    if (geometry_has_copies(geometry))
        return column * members + back % members;
    return (column + back) % members;
}

uint32_t geometry_column_of(const struct geometry *geometry, uint64_t stripe, uint32_t role)
{
    return geometry_has_copies(geometry) ? role / geometry->grouping.members
                                         : geometry_position(geometry, stripe, role);
}

uint32_t geometry_lane(const struct geometry *geometry, uint64_t stripe)
{
    /* Neighbours take neighbouring lanes; each lap starts elsewhere, so strides do not collide. */
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t lap = stripe >> __builtin_ctz(geometry->lanes);
    return (uint32_t)(stripe + (lap * golden_ratio >> 40)) & (geometry->lanes - 1);
}
