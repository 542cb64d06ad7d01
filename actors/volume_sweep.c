/*
 * Work in the background: a resync, a rebuild, a migration or a scrub. First the union of the
 * members' maps says which stripes, and then those go through the shards at the pacer's pace. Any
 * recovery ends a sweep, and the next goes on from the checkpoints.
 */
#include "actors/volume_state.h"
#include "reactor/coverage.h"

#include <inttypes.h>

#define CHECKPOINT_EVERY_NS (500 * MILLISECOND_NS)

enum {
    BYTES_IN_FLIGHT_MAX = 8 * MIB
};

static void begin(struct volume *volume, enum activity activity, slot_set targets)
{
    struct sweep *sweep = &volume->sweep;
    uint32_t stripe_bytes = volume->geometry.members * volume->geometry.chunk_bytes;
    uint32_t window_max = MAX(MIN(BYTES_IN_FLIGHT_MAX / stripe_bytes, SWEEP_WINDOW / 2), 2);
    worklist_init(&sweep->list, &volume->spec.layout, activity, targets);
    EACH_BIT (role, holders_in(targets) & ~volume->survey.blank)
        sweep->list.stale_since[role] = volume->state.stale_since[role];
    pacer_init(&sweep->pacer, volume->geometry.chunk_bytes, window_max);
    sweep->phase = SWEEP_GATHERING;
    sweep->next_stripe = activity == ACTIVITY_SCRUB ? volume->scrub.next_stripe : 0;
    sweep->started = sweep->retired = sweep->checkpoint_stripes = sweep->checkpoints_pending = 0;
    sweep->maps.bytes = maps_bytes(&volume->spec.layout);
    inquiry_start(volume, &sweep->maps, volume->reachable);
}

static void begin_migration(struct volume *volume)
{
    struct worklist *list = &volume->sweep.list;
    begin(volume, ACTIVITY_MIGRATE, volume->takeover.current);
    list->copied = volume->migration.copied;
    list->stripes = howmany(volume->spec.size_bytes, geometry_stripe_bytes(&volume->geometry));
}

/* Members that have returned come before newcomers, as they lack far less. */
void sweep_start(struct volume *volume)
{
    slot_set behind =
        volume->reachable & wanted_slots(volume) & ~(slot_set)volume->takeover.current;
    if (volume->state.resyncing)
        begin(volume, ACTIVITY_RESYNC, volume->takeover.current);
    else if (behind != 0)
        begin(volume, ACTIVITY_REBUILD, holders_in(behind) != 0 ? holders_in(behind) : behind);
    else if (volume->migration.stage == STAGE_COPYING)
        begin_migration(volume);
    else if (!is_migrating(volume) && volume->takeover.current == all_roles(volume) &&
             all_slots(volume) == all_roles(volume) && scrub_take_order(volume))
        begin(volume, ACTIVITY_SCRUB, volume->takeover.current);
}

void sweep_stop(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    sweep->phase = SWEEP_IDLE;
    inquiry_stop(&sweep->maps);
    inquiry_stop(&sweep->stamps);
    copies_stop(volume);
    timer_stop(&sweep->timer);
    worklist_free(&sweep->list);
}

static void finish(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    if (sweep->list.activity == ACTIVITY_SCRUB) {
        scrub_finish(volume);
        sweep_stop(volume);
        return;
    }
    if (sweep->list.activity == ACTIVITY_MIGRATE) {
        migration_copied(volume);
        return;
    }
    bool resynced = sweep->list.activity == ACTIVITY_RESYNC;
    VOLUME_LOG(volume, LOG_LEVEL_INFO, "%s, after repairing %" PRIu64 " of %" PRIu64 " stripes",
               resynced                               ? "parity is in sync"
               : holders_in(sweep->list.targets) != 0 ? "a member has caught up"
                                                      : "a new member has been built",
               sweep->retired, volume->spec.layout.stripes);
    if (resynced) {
        COVER("dirty regions resynced");
        volume->done.resynced = true;
    } else {
        volume->done.caught_up = sweep->list.targets;
    }
    volume_pause(volume);
}

static void send_checkpoints(struct volume *volume, uint64_t stripes)
{
    struct sweep *sweep = &volume->sweep;
    struct member_command command = {.opcode = MEMBER_CHECKPOINT, .transaction = stripes};
    sweep->checkpoint_stripes = stripes;
    EACH_BIT (slot, sweep->list.targets) {
        if (stripes < MIN(sweep->list.checkpoints[slot].stripes, volume->spec.layout.stripes))
            continue;
        sweep->checkpoints_pending++;
        volume_call(volume, slot, command, 0, FOR_CHECKPOINT);
    }
}

void sweep_checkpoint_answered(struct volume *volume, uint32_t slot, uint16_t status)
{
    if (status != STATUS_OK)
        member_failed_to_answer(volume, slot, status);
    else if (--volume->sweep.checkpoints_pending == 0 && volume->sweep.phase == SWEEP_CONFIRMING)
        finish(volume);
}

/* A crash may leave the state that trusts a rebuilt member on the others only: it must not be blank
 * then. */
static void conclude(struct volume *volume)
{
    if (volume->sweep.list.activity != ACTIVITY_REBUILD) {
        finish(volume);
        return;
    }
    volume->sweep.phase = SWEEP_CONFIRMING;
    send_checkpoints(volume, volume->spec.layout.stripes);
}

static enum stripe_operation operation_of(const struct volume *volume)
{
    if (volume->sweep.list.activity == ACTIVITY_SCRUB)
        return volume->scrub_repairs ? STRIPE_SCRUB_REPAIR : STRIPE_SCRUB;
    return volume->sweep.list.activity == ACTIVITY_RESYNC ? STRIPE_RESYNC : STRIPE_REPAIR;
}

static void start_stripe(struct volume *volume, slot_set slots)
{
    struct sweep *sweep = &volume->sweep;
    uint32_t index = sweep->started++ % SWEEP_WINDOW;
    struct stripe_request job = {.stripe = sweep->next_stripe++,
                                 .operation = operation_of(volume),
                                 .end_bytes = volume->geometry.chunk_bytes,
                                 .slots = slots};
    sweep->window[index] = (struct sweep_stripe){
        .stripe = job.stripe,
        .started_ns = volume->actor.core->now_ns,
        .jobs = 1,
    };
    if (sweep->list.activity == ACTIVITY_MIGRATE)
        copy_start(volume, index);
    else
        sweep->window[index].jobs = volume_send_jobs(volume, job, FOR_SWEEP, index);
    pacer_started(&sweep->pacer, volume->actor.core->now_ns);
}

bool sweep_is_held(const struct volume *volume)
{
    if (volume->sweep.list.activity == ACTIVITY_MIGRATE)
        return volume->pace.held || !volume->migration.destination_is_whole;
    return volume->pace.held && volume->sweep.list.activity == ACTIVITY_REBUILD;
}

/* Sets the timer if it is a matter of time. */
static bool may_start_stripe(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    uint64_t now_ns = volume->actor.core->now_ns;
    bool scrubs = sweep->list.activity == ACTIVITY_SCRUB;
    pacer_set_limits(&sweep->pacer, scrubs ? 0 : volume->pace.floor_bytes_per_second,
                     volume->pace.cap_bytes_per_second);
    uint64_t due_ns = pacer_due_ns(&sweep->pacer);
    if (sweep_is_held(volume) || sweep->started - sweep->retired == SWEEP_WINDOW ||
        due_ns == UINT64_MAX)
        return false;
    if (due_ns > now_ns)
        timer_start(&volume->actor, &sweep->timer, due_ns - now_ns, FOR_SWEEP);
    return due_ns <= now_ns;
}

void sweep_feed(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    slot_set slots = 0;
    if (sweep->phase != SWEEP_RUNNING)
        return;
    while (worklist_next(&sweep->list, &sweep->next_stripe, &slots)) {
        if (!may_start_stripe(volume))
            return;
        start_stripe(volume, slots);
    }
    if (sweep->started == sweep->retired)
        conclude(volume);
}

static void run(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    sweep->phase = SWEEP_RUNNING;
    if (sweep->list.activity == ACTIVITY_MIGRATE)
        migration_complete_worklist(volume);
    sweep->count = worklist_count(&sweep->list, sweep->next_stripe);
    if (sweep->list.activity == ACTIVITY_REBUILD && sweep->count.stripes_done > 0)
        COVER("rebuild resumed from its checkpoint");
    if (sweep->list.activity == ACTIVITY_MIGRATE && sweep->count.stripes_done > 0)
        COVER("migration resumed from its watermark");
    sweep_feed(volume);
}

/* The targets may outlast every member that now knows what an absent one has missed. */
static void pass_on_stamps(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    sweep->phase = SWEEP_STAMPING;
    sweep->stamps.bytes = layout_regions(&volume->spec.layout) * sizeof(uint32_t);
    sweep->stamps.question = sweep->list.regions;
    inquiry_start(volume, &sweep->stamps, sweep->list.targets);
}

void sweep_inquiry_answered(struct volume *volume, struct inquiry *inquiry, uint32_t slot,
                            uint16_t status, bool in_term)
{
    struct sweep *sweep = &volume->sweep;
    void *answer = inquiry_answered(volume, inquiry, in_term);
    if (answer == NULL)
        return;
    if (status != STATUS_OK) {
        member_failed_to_answer(volume, slot, status);
        return;
    }
    if (sweep->phase == SWEEP_GATHERING) {
        seam_witness(&volume->actor, answer, inquiry->bytes);
        worklist_add_maps(&sweep->list, slot, answer);
    }
    if (inquiry_continue(volume, inquiry))
        return;
    if (sweep->phase == SWEEP_GATHERING && sweep->list.activity == ACTIVITY_REBUILD)
        pass_on_stamps(volume);
    else
        run(volume);
}

/* Stripes count in order, so that all before the oldest open one are done. */
static void retire_stripes(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    for (; sweep->retired < sweep->started; sweep->retired++) {
        const struct sweep_stripe *oldest = &sweep->window[sweep->retired % SWEEP_WINDOW];
        if (oldest->jobs > 0)
            return;
        if (sweep->list.activity == ACTIVITY_SCRUB)
            scrub_count(volume, oldest);
    }
}

void sweep_job_answered(struct volume *volume, uint32_t index, const struct io_done *done)
{
    struct sweep *sweep = &volume->sweep;
    struct sweep_stripe *stripe = &sweep->window[index];
    union stripe_tally tally = {.result = done->result};
    if (done->status != STATUS_OK) {
        volume_pause(volume);
        return;
    }
    stripe->mismatches += tally.mismatches;
    stripe->repaired += tally.repaired;
    stripe->rewritten += tally.rewritten;
    stripe->met_hosts |= tally.met_hosts != 0;
    if (--stripe->jobs > 0)
        return;
    pacer_answered(&sweep->pacer, stripe->started_ns, volume->actor.core->now_ns,
                   stripe->met_hosts);
    retire_stripes(volume);
    sweep_feed(volume);
}

void sweep_tick(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    uint64_t now_ns = volume->actor.core->now_ns;
    if (sweep->phase != SWEEP_RUNNING || now_ns < sweep->next_checkpoint_ns)
        return;
    sweep->next_checkpoint_ns = now_ns + CHECKPOINT_EVERY_NS;
    uint64_t stripes = sweep->retired < sweep->started
                           ? sweep->window[sweep->retired % SWEEP_WINDOW].stripe
                           : sweep->next_stripe;
    if (sweep->list.activity == ACTIVITY_REBUILD && stripes != sweep->checkpoint_stripes)
        send_checkpoints(volume, stripes);
    else if (sweep->list.activity == ACTIVITY_MIGRATE)
        migration_raise_watermark(volume, MIN(stripes, sweep->list.stripes));
    else if (sweep->list.activity == ACTIVITY_SCRUB)
        scrub_tell_node(volume);
}
