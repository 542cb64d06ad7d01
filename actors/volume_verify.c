/*
 * A recovered map may lack what the lost one knew: that some members are stale, or that the layout
 * has changed. An owner finds that out here, before it records anything on the members.
 */
#include "actors/volume_state.h"
#include "proto/adoption.h"

/*
 * The map requires the very state that these members have, in which just enough members to serve
 * are stale. It was stored because those were absent, so they lack it and have been barred since.
 */
static bool absentees_are_barred(const struct volume *volume, const struct map_volume *record,
                                 slot_set absent)
{
    const struct volume_state *latest = &volume->survey.latest;
    uint32_t stale = state_stale_members(latest);
    return record != NULL && latest->epoch == record->least_epoch &&
           latest->stamp == record->least_stamp && absent == stale &&
           count_bits(stale) == volume->spec.layout.data;
}

/* A destination that has served in its place knows a later spec, and does not serve as one again.
 */
static bool may_have_been_left(const struct volume *volume)
{
    const struct volume_state *latest = &volume->survey.latest;
    return latest->in_step && uuid_equal(&latest->spec.destination, &volume->spec.destination) &&
           !migration_destination_serves(volume);
}

enum volume_wait volume_verify(struct volume *volume)
{
    const struct map_volume *record = volume_record(volume);
    if (record != NULL)
        volume->unverified = record->unverified;
    if (spec_is_later(&volume->survey.latest.spec, &volume->spec))
        return WAIT_OLD_MAP;
    if (volume->unverified && may_have_been_left(volume))
        return WAIT_UNVERIFIED;
    slot_set absent = all_slots(volume) & ~volume->reachable;
    if (volume->unverified && !absentees_are_barred(volume, record, absent) &&
        roles_suffice(volume->geometry.grouping, roles_in(absent & ~volume->barred)))
        return volume->survey.outgrown ? WAIT_OLD_MAP : WAIT_UNVERIFIED;
    return WAIT_NONE;
}
