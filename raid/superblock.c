#include "raid/superblock.h"

#include <sys/param.h>

struct volume_state state_initial(const struct volume_spec *spec)
{
    return (struct volume_state){.stale_since_count = spec->layout.members_count, .spec = *spec};
}

static uint32_t last_stale_stamp(const struct volume_state *state)
{
    uint32_t stamp = 0;
    for (uint32_t role = 0; role < state->stale_since_count; role++)
        stamp = MAX(stamp, state->stale_since[role]);
    return stamp;
}

bool state_check(const struct volume_state *state)
{
    struct problem problem;
    return layout_check(&state->spec.layout, &problem) &&
           state->stale_since_count == state->spec.layout.members_count &&
           state->stamp < STAMP_MAX && state->floor <= state->stamp &&
           last_stale_stamp(state) <= state->stamp;
}

bool spec_same_layout(const struct volume_spec *a, const struct volume_spec *b)
{
    const struct layout *one = &a->layout;
    const struct layout *other = &b->layout;
    return uuid_equal(spec_layout_uuid(a), spec_layout_uuid(b)) && one->level == other->level &&
           one->data == other->data && one->parity == other->parity &&
           one->chunk_bytes == other->chunk_bytes && one->lanes == other->lanes &&
           one->region_bytes == other->region_bytes && one->extent_bytes == other->extent_bytes;
}

uint32_t state_stale_members(const struct volume_state *state)
{
    uint32_t stale = 0;
    for (uint32_t role = 0; role < state->stale_since_count; role++)
        if (state->stale_since[role] != 0)
            stale |= bit_of(role);
    return stale;
}

bool state_has_laggards(const struct volume_state *state)
{
    return state_stale_members(state) != 0 || !uuid_is_zero(&state->spec.destination) ||
           newcomers_in(layout_slots(&state->spec.layout)) != 0;
}
