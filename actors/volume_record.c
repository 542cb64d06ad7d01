/*
 * Gives the members a new state. Where those that did not get it could serve by themselves, as the
 * other half of a mirror can, the map must then say that nobody may take over without it.
 */
#include "actors/volume_state.h"
#include "raid/seal.h"
#include "reactor/coverage.h"

#define STORE_PATIENCE_NS SECOND_NS

/* It goes in the part of each workspace that held the member's own state, sparing the lanes. */
static void send_state(struct volume *volume, enum volume_step step)
{
    volume->step = step;
    volume->barred &= ~(slot_set)volume->takeover.current;
    EACH_BIT (slot, volume->reachable) {
        slice workspace = recovery_workspace(volume, slot);
        size_t bytes = seal_write(volume_state_schema(), &volume->state, 0,
                                  slice_data(volume->actor.core, workspace), STATE_BYTES_MAX);
        volume_call(volume, slot, (struct member_command){.opcode = MEMBER_RECORD_STATE},
                    slice_part(workspace, 0, (uint32_t)bytes), FOR_STEP);
    }
}

static void next_state(struct volume *volume, const struct volume_state *previous)
{
    uint32_t stamp = MAX(volume->survey.highest_stamp, volume->state.stamp) + 1;
    volume->state = takeover_mark_stale(previous, volume->takeover.current, volume->epoch, stamp);
    volume->state.spec = volume->spec;
    volume->state.resyncing = volume->takeover.resync;
    volume->state.absentees = volume->reachable != all_slots(volume) ||
                              (is_migrating(volume) && volume->migration.stage == STAGE_ALONE);
    volume->state.in_step = is_in_step(volume) || volume->migration.offer_is_open;
}

void record_stale_members(struct volume *volume)
{
    next_state(volume, &volume->survey.latest);
    send_state(volume, STEP_MARKING);
}

/*
 * The journal also tells a successor which writes a newcomer may have had alone, or a destination
 * may lack. A destination has one so that it never needs an operator to force it.
 */
static bool needs_journal(const struct volume *volume)
{
    bool exposed = volume->takeover.current != all_roles(volume) || owner_crash_degrades(volume);
    return volume->spec.journal == JOURNAL_ALWAYS || (exposed && volume->spec.layout.parity > 0) ||
           newcomers_in(all_slots(volume)) != 0 || members_tear_blocks(volume) ||
           is_migrating(volume) || is_destination(volume);
}

void record_new_floor(struct volume *volume, const struct volume_state *previous)
{
    migration_choose_stage(volume);
    bool promotes = spec_promote(volume);
    if (promotes)
        volume->before_promotion = *previous;
    next_state(volume, previous);
    if (promotes)
        volume->promotion_stamp = volume->state.stamp;
    volume->state.floor = volume->state.stamp;
    volume->state.journalled = needs_journal(volume);
    send_state(volume, STEP_RECORDING);
}

void record_in_store_if_needed(struct volume *volume)
{
    volume->barred |= volume->reachable & ~(slot_set)volume->takeover.current;
    slot_set unaware = all_slots(volume) & ~volume->reachable & ~volume->barred;
    if (volume->migration.offer_is_open) {
        COVER("offer of a destination taken back");
    } else if (roles_suffice(volume->geometry.grouping, roles_in(unaware))) {
        COVER("stale members recorded in the store");
    } else {
        volume_serve(volume);
        return;
    }
    buffer_drop(&volume->workspace);
    volume->step = STEP_STORING;
    volume->storing_since_ns = volume->actor.core->now_ns;
}

void record_check_store(struct volume *volume)
{
    const struct map_volume *record = volume_record(volume);
    if (record != NULL && record->least_epoch == volume->epoch &&
        record->least_stamp == volume->state.stamp) {
        volume->barred = ~(slot_set)volume->takeover.current;
        volume->migration.offer_is_open = false;
        volume_serve(volume);
    } else if (record != NULL && record->unverified && record->epoch < record->epoch_floor) {
        recovery_start(volume); /* its node will not store a state from before the recovery */
    } else if (volume->actor.core->now_ns - volume->storing_since_ns > STORE_PATIENCE_NS) {
        volume->wait = WAIT_STORE;
    }
}
