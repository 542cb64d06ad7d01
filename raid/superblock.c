#include "raid/superblock.h"

#include "proto/codec.h"
#include "raid/geometry.h"

#include <sys/param.h>

struct volume_state state_initial(const struct volume_spec *spec)
{
    return (struct volume_state){.stale_since_count = spec->layout.members_count, .spec = *spec};
}

bool state_check(const struct volume_state *state)
{
    struct problem problem;
    return layout_check(&state->spec.layout, &problem) &&
           state->stale_since_count == state->spec.layout.members_count &&
           state->stamp < STAMP_MAX && state->floor <= state->stamp &&
           state_last_stale_stamp(state) <= state->stamp;
}

bool spec_same_layout(const struct volume_spec *a, const struct volume_spec *b)
{
    return uuid_equal(&a->uuid, &b->uuid) && record_equal(layout_schema(), &a->layout, &b->layout);
}

uint32_t layout_role_of(const struct layout *layout, const struct uuid *member)
{
    for (uint32_t role = 0; role < layout->members_count; role++)
        if (uuid_equal(&layout->members[role].uuid, member))
            return role;
    return MEMBERS_MAX;
}

uint32_t state_stale_members(const struct volume_state *state)
{
    uint32_t stale = 0;
    for (uint32_t role = 0; role < state->stale_since_count; role++)
        if (state->stale_since[role] != 0)
            stale |= bit_of(role);
    return stale;
}

uint32_t state_last_stale_stamp(const struct volume_state *state)
{
    uint32_t stamp = 0;
    for (uint32_t role = 0; role < state->stale_since_count; role++)
        stamp = MAX(stamp, state->stale_since[role]);
    return stamp;
}

bool state_loses_member(const struct volume_state *known, const struct volume_state *next)
{
    EACH_BIT (role, state_stale_members(next))
        if (next->stale_since[role] != known->stale_since[role])
            return true;
    return false;
}
