#include "tools/sim/shape.h"

#include "reactor/base.h"

void shape_complete(struct shape *shape)
{
    static const uint32_t parities[] = {
        [RAID_0] = 0, [RAID_1] = 1, [RAID_10] = 1, [RAID_5] = 1, [RAID_6] = 2, [RAID_EC] = 2};
    if (shape->data == 0)
        shape->data = shape->level == RAID_1 ? 1 : shape->level == RAID_10 ? 2 : 3;
    if (shape->parity == 0)
        shape->parity = parities[shape->level];
}

struct grouping shape_grouping(const struct shape *shape)
{
    return layout_grouping(&(struct layout){.level = (enum raid_level)shape->level,
                                            .data = (uint32_t)shape->data,
                                            .parity = (uint32_t)shape->parity});
}

uint32_t shape_members(const struct shape *shape)
{
    struct grouping grouping = shape_grouping(shape);
    return grouping.groups * grouping.members;
}

bool shape_outlives_a_node(const struct shape *shape)
{
    return shape->parity > 0 && shape->failure_domain != DOMAIN_DRIVE;
}

bool shape_home_holds_member(const struct shape *shape)
{
    uint64_t others = shape_filled_nodes(shape) - 1;
    return shape_has_lone_local_copy(shape) || shape_members(shape) > others * shape->drives ||
           (shape_outlives_a_node(shape) && shape_grouping(shape).members > others * shape->parity);
}

static uint32_t member_nodes(const struct shape *shape)
{
    return shape_filled_nodes(shape) - !shape_home_holds_member(shape);
}

uint32_t shape_member_node(const struct shape *shape, uint32_t volume, uint32_t role)
{
    uint32_t first = volume + !shape_has_lone_local_copy(shape);
    return (first + role % member_nodes(shape)) % shape_filled_nodes(shape);
}

uint32_t shape_member_drive(const struct shape *shape, uint32_t volume, uint32_t role)
{
    return (uint32_t)((volume + role / member_nodes(shape)) % shape->drives);
}
