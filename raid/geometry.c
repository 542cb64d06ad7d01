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
