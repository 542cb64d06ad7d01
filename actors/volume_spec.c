/*
 * Follows the map's spec, and hands roles to newcomers. The members learn of a promotion before the
 * map does, and they are the authority: a role is held by whichever of its two members their latest
 * state names. Until the map agrees, the two are `exchanged` in this volume's own spec.
 */
#include "actors/volume_state.h"
#include "cluster/map.h"
#include "reactor/coverage.h"

const struct map_volume *volume_record(const struct volume *volume)
{
    const struct map_volume *record =
        map_volume(&view_of(&volume->actor)->node_view->map, &volume->spec.uuid);
    return record != NULL && record->epoch == volume->epoch ? record : NULL;
}

bool spec_is_outdated(const struct volume *volume)
{
    const struct map_volume *record = volume_record(volume);
    return record != NULL && record->spec.revision > volume->spec.revision &&
           spec_same_layout(&record->spec, &volume->spec) &&
           record->spec.layout.stripes >= volume->spec.layout.stripes;
}

static bool is_same_member(const struct layout_member *a, const struct layout_member *b)
{
    return a != NULL && b != NULL && uuid_equal(&a->uuid, &b->uuid);
}

static void exchange_in_spec(struct volume *volume, uint32_t role)
{
    struct layout *layout = &volume->spec.layout;
    struct layout_member holder = layout->members[role];
    layout->members[role] = layout->newcomers[role];
    layout->newcomers[role] = holder;
    volume->exchanged ^= bit_of(role);
}

/* A probe that is out keeps its buffer. */
static void set_member(struct volume *volume, uint32_t slot, struct volume_member member)
{
    member.probe = volume->members[slot].probe;
    volume->members[slot] = member;
}

static void vacate(struct volume *volume, uint32_t slot)
{
    set_member(volume, slot, (struct volume_member){0});
    volume->reachable &= ~bit_of(slot);
    volume->done.caught_up &= ~bit_of(slot);
    /* Only this owner can have promoted a newcomer of its own epoch. */
    volume->barred = slot >= MEMBERS_MAX ? volume->barred | bit_of(slot) : 0;
}

void spec_adopt(struct volume *volume)
{
    if (!spec_is_outdated(volume))
        return;
    const struct map_volume *record = volume_record(volume);
    const struct layout *layout = &volume->spec.layout;
    struct layout before = *layout;
    if (!uuid_equal(&record->spec.destination, &volume->spec.destination))
        migration_forget(volume);
    volume->spec = record->spec;
    volume->withdrawn = record->withdrawn;
    volume->exchanged = 0;
    EACH_BIT (role, all_roles(volume))
        if (is_same_member(layout_slot(layout, newcomer_slot(role)), &before.members[role]))
            exchange_in_spec(volume, role);
    EACH_BIT (slot, layout_slots(&before) | layout_slots(layout))
        if (!is_same_member(layout_slot(&before, slot), layout_slot(layout, slot)))
            vacate(volume, slot);
}

static slot_set exchanged_in(slot_set slots, uint32_t roles)
{
    slot_set kept = slots & ~(roles | newcomer_slots(roles));
    return kept | newcomer_slots(holders_in(slots) & roles) | (newcomers_in(slots) & roles);
}

void spec_exchange(struct volume *volume, uint32_t roles)
{
    EACH_BIT (role, roles) {
        struct volume_member holder = volume->members[role];
        set_member(volume, role, volume->members[newcomer_slot(role)]);
        set_member(volume, newcomer_slot(role), holder);
        exchange_in_spec(volume, role);
    }
    volume->reachable = exchanged_in(volume->reachable, roles);
    volume->barred = exchanged_in(volume->barred, roles);
    volume->done.caught_up = exchanged_in(volume->done.caught_up, roles);
}

bool spec_promote(struct volume *volume)
{
    uint32_t ready =
        newcomers_in(volume->done.caught_up & volume->reachable & wanted_slots(volume));
    if (ready == 0)
        return false;
    COVER("newcomer promoted");
    spec_exchange(volume, ready);
    volume->takeover.current |= ready;
    return true;
}
