/* A volume's messages, and its life outside recovery: opening, serving, pausing and closing. */
#include "actors/volume_state.h"
#include "raid/plan.h"
#include "reactor/coverage.h"

#define HEALTHY_TICK_NS SECOND_NS
#define TROUBLED_TICK_NS (100 * MILLISECOND_NS)
/* Longer than a link takes to give up on a silent member, which is an ordinary recovery. */
#define INACCESSIBLE_AFTER_NS (8 * SECOND_NS)
#define DESTINATION_INACCESSIBLE_AFTER_NS SECOND_NS /* its volume can go on without it */

#define TELL_SHARDS(volume, name, ...)                                       \
    for (uint32_t core = 0; core < (volume)->actor.core->core_count; core++) \
    SEND(&(volume)->actor, (volume)->shards[core], name, __VA_ARGS__)

/* `index` is a slot, or a place in the sweep's window. */
uint64_t volume_new_tag(struct volume *volume, enum tag_purpose purpose, uint32_t index)
{
    volume->answers_owed++;
    volume->step_pending += purpose == FOR_STEP;
    return (uint64_t)volume->term << 32 | purpose << 8 | index;
}

void volume_call(struct volume *volume, uint32_t slot, struct member_command command, slice data,
                 enum tag_purpose purpose)
{
    attachment_send(&volume->actor, &volume->members[slot].attachment, command, data,
                    volume_new_tag(volume, purpose, slot));
}

void volume_send_job(struct volume *volume, struct stripe_request job, enum tag_purpose purpose,
                     uint32_t index)
{
    uint32_t core = geometry_lane(&volume->geometry, job.stripe) % volume->actor.core->core_count;
    job.tag = volume_new_tag(volume, purpose, index);
    SEND_BODY(&volume->actor, volume->shards[core], stripe_request, &job);
}

uint32_t volume_send_jobs(struct volume *volume, struct stripe_request job,
                          enum tag_purpose purpose, uint32_t index)
{
    uint32_t count = 0;
    for (slot_set left = job.slots; left != 0; left &= ~job.slots, count++) {
        job.slots = plan_together(&volume->geometry, left, volume->takeover.current);
        volume_send_job(volume, job, purpose, index);
    }
    return count;
}

void volume_resume_shards(struct volume *volume, bool repairs_only)
{
    EACH_BIT (slot, volume->reachable) {
        const struct attachment *attachment = &volume->members[slot].attachment;
        TELL_SHARDS(volume, shard_member, .slot = slot, .node = attachment->node,
                    .handle = attachment->handle, .token = attachment->token);
    }
    volume->round++;
    TELL_SHARDS(volume, shard_resume, .repairs_only = repairs_only,
                .resyncing = volume->takeover.resync, .journalled = volume->state.journalled,
                .destination = repairs_only ? 0 : migration_follower(volume),
                .in_step = !repairs_only && is_in_step(volume),
                .readable = volume->takeover.current, .writable = volume->reachable,
                .near = members_local_copies(volume), .round = volume->round);
}

void volume_pause_shards(struct volume *volume, enum volume_step step)
{
    volume->step = step;
    volume->step_pending = volume->actor.core->core_count;
    TELL_SHARDS(volume, shard_pause, .closing = step == STEP_CLOSING);
}

static void start_timer(struct volume *volume)
{
    bool calm = volume->step == STEP_SERVING && volume->takeover.current == all_slots(volume) &&
                !is_migrating(volume);
    timer_start(&volume->actor, &volume->timer, calm ? HEALTHY_TICK_NS : TROUBLED_TICK_NS,
                FOR_STEP);
}

/* Suspicion alone drops no member: it only brings the next question forward. */
static void follow_map(struct volume *volume)
{
    if (spec_is_outdated(volume))
        volume_pause(volume);
    else
        members_obey_orders(volume);
    if (volume->step != STEP_SERVING)
        return;
    members_probe(volume);
    EACH_BIT (slot, volume->reachable)
        if (member_liveness(volume, slot) == LIVENESS_DOWN)
            members_begin_round(volume);
    scrub_follow_map(volume);
    adoption_follow_map(volume);
    migration_review(volume);
}

void volume_serve(struct volume *volume)
{
    buffer_drop(&volume->workspace);
    volume->step = STEP_SERVING;
    volume->step_failed = false;
    volume->wait = WAIT_NONE;
    volume->done = (struct repairs_done){0};
    volume->accessible = true;
    volume->served = volume->takeover;
    volume->promotion_stamp = 0;
    volume->served_revision = volume->spec.revision;
    volume->served_exchanged = volume->exchanged;
    volume->least_epoch = volume->epoch;
    volume->least_stamp = volume->state.stamp;
    volume->creating = false;
    volume->pinging = 0;
    EACH_BIT (role, volume->takeover.current)
        volume->members[role].relapses = 0;
    if (!migration_is_void(volume)) /* else the map is about to pause or release it */
        volume_resume_shards(volume, false);
    volume->census.torn_stamp = 0;
    sweep_start(volume);
    census_start(volume);
    volume->census.is_first = volume->census.inquiry.members != 0;
    start_timer(volume);
    follow_map(volume);
}

static void stop_serving(struct volume *volume)
{
    volume->term++;
    volume->stopped_ns = volume->actor.core->now_ns;
    sweep_stop(volume);
    migration_stop(volume);
    inquiry_stop(&volume->census.inquiry);
}

void volume_pause(struct volume *volume)
{
    if (volume->step != STEP_SERVING)
        return;
    stop_serving(volume);
    volume_pause_shards(volume, STEP_PAUSING);
    start_timer(volume);
}

void volume_close(struct volume *volume)
{
    /* Only straight from serving is every transaction known to be complete. */
    volume->step_failed = volume->step != STEP_SERVING;
    stop_serving(volume);
    buffer_drop(&volume->workspace);
    timer_stop(&volume->timer);
    volume->accessible = false;
    volume_pause_shards(volume, STEP_CLOSING);
    adoption_close(volume);
}

static void end(struct volume *volume)
{
    volume->step = STEP_ENDED;
    TELL_SHARDS(volume, shard_exit, .nsid = volume->spec.nsid);
    SEND(&volume->actor, view_of(&volume->actor)->node, volume_ended, .nsid = volume->spec.nsid,
         .fenced_epoch = volume->fenced_epoch);
}

/* Leaves no region dirty, so that the next start has nothing to repair. */
static void settle_all(struct volume *volume)
{
    volume->step = STEP_SETTLING;
    EACH_BIT (role, volume->takeover.current)
        volume_call(volume, role,
                    (struct member_command){.opcode = MEMBER_SETTLE, .transaction = UINT64_MAX}, 0,
                    FOR_STEP);
}

static void advance(struct volume *volume)
{
    if (volume->step == STEP_CLOSING && !volume->step_failed) {
        settle_all(volume);
    } else if (volume->step == STEP_CLOSING || volume->step == STEP_SETTLING) {
        end(volume);
    } else if (volume->released || volume->fenced_epoch != 0) {
        volume_close(volume);
    } else if (volume->step == STEP_OPENING) {
        for (uint32_t sibling = 0; sibling < volume->actor.core->core_count; sibling++)
            TELL_SHARDS(volume, shard_sibling, .shard = volume->shards[sibling]);
        adoption_open(volume);
        recovery_start(volume);
    } else {
        recovery_advance(volume);
    }
}

void volume_step_answered(struct volume *volume)
{
    assert(volume->step_pending > 0);
    if (--volume->step_pending == 0)
        advance(volume);
}

static void shard_went_idle(struct volume *volume, const struct shard_idle *idle)
{
    if ((idle->lost | idle->detached) != 0 || idle->diverged) {
        migration_disturbed(volume, idle->diverged);
        volume->step_failed = true;
        volume->done = (struct repairs_done){0};
    }
    members_lost(volume, idle->lost);
    volume_step_answered(volume);
}

static struct inquiry *inquiry_for(struct volume *volume, uint64_t purpose)
{
    if (purpose == FOR_CENSUS)
        return &volume->census.inquiry;
    return purpose == FOR_MAPS ? &volume->sweep.maps : &volume->sweep.stamps;
}

static void answered(struct volume *volume, const struct io_done *done)
{
    enum tag_purpose purpose = (uint32_t)done->tag >> 8;
    uint32_t index = done->tag & UINT8_MAX;
    bool in_term = done->tag >> 32 == volume->term;
    volume->answers_owed--;
    if (purpose == FOR_STEP) {
        recovery_answered(volume, index, done);
        volume_step_answered(volume);
    } else if (purpose == FOR_PROBE) {
        member_probed(volume, index, done);
    } else if (purpose == FOR_MAPS || purpose == FOR_STAMPS) {
        sweep_inquiry_answered(volume, inquiry_for(volume, purpose), index, done->status, in_term);
    } else if (purpose == FOR_CENSUS) {
        census_answered(volume, index, done->status, in_term);
    } else if (purpose == FOR_RESERVATIONS) {
        ledger_loan_returned(volume, index, done->status, in_term);
    } else if (purpose == FOR_DRAIN) {
        ledger_shard_drained(volume, done->status);
    } else if (purpose == FOR_COPY) {
        copy_answered(volume, index, done, in_term);
    } else if (purpose == FOR_BEQUEST) {
        migration_bequest_answered(volume, done->status, in_term);
    } else if (purpose == FOR_PING && in_term) {
        member_pinged(volume, index, done);
    } else if (purpose == FOR_MEND) {
        volume->census.mending--;
    } else if (purpose == FOR_CHECKPOINT && in_term) {
        sweep_checkpoint_answered(volume, index, done->status);
    } else if (purpose == FOR_SWEEP && in_term) {
        sweep_job_answered(volume, index, done);
    }
}

static void tick(struct volume *volume)
{
    uint64_t now_ns = volume->actor.core->now_ns;
    start_timer(volume);
    if (volume->step == STEP_SERVING) {
        members_probe(volume);
        sweep_tick(volume);
        if (now_ns >= volume->next_round_ns)
            members_begin_round(volume);
        migration_review(volume);
        return;
    }
    uint64_t patience_ns =
        is_destination(volume) ? DESTINATION_INACCESSIBLE_AFTER_NS : INACCESSIBLE_AFTER_NS;
    if (volume->accessible && now_ns - volume->stopped_ns > patience_ns) {
        COVER("waiting volume turns inaccessible");
        volume->accessible = false;
        TELL_SHARDS(volume, shard_refuse, .nsid = volume->spec.nsid);
    }
    if (volume->step == STEP_WAITING) {
        recovery_start(volume);
    } else if (volume->step == STEP_STORING) {
        members_probe(volume);
        record_check_store(volume);
    }
}

static void view_changed(struct volume *volume)
{
    if (volume->step == STEP_SERVING)
        follow_map(volume);
    else if (volume->step == STEP_STORING)
        record_check_store(volume);
}

static void release(struct volume *volume)
{
    volume->released = true;
    if (volume->step_pending == 0 && volume->step != STEP_ENDED)
        volume_close(volume);
}

static void buffer_granted(struct volume *volume, uint64_t tag)
{
    enum tag_purpose purpose = tag & UINT8_MAX;
    if (purpose == FOR_STEP)
        advance(volume);
    else if (purpose == FOR_COPY)
        copy_send_piece(volume, (uint32_t)tag >> 8);
    else if (purpose == FOR_BEQUEST)
        migration_send_bequest(volume);
    else if (purpose != FOR_RESERVATIONS)
        inquiry_ask(volume, inquiry_for(volume, purpose));
}

static void dispatch(struct volume *volume, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_io_done:
        answered(volume, BODY(message, io_done));
        break;
    case MESSAGE_volume_request:
        ledger_take_command(volume, message->from, BODY(message, volume_request));
        break;
    case MESSAGE_shard_opened:
        volume->shards[actor_core_index(message->from)] = BODY(message, shard_opened)->shard;
        volume_step_answered(volume);
        break;
    case MESSAGE_shard_idle:
        shard_went_idle(volume, BODY(message, shard_idle));
        break;
    case MESSAGE_shard_trouble:
        volume_pause(volume);
        break;
    case MESSAGE_shard_polled:
        members_shard_polled(volume, BODY(message, shard_polled)->round);
        break;
    case MESSAGE_view_changed:
        view_changed(volume);
        break;
    case MESSAGE_volume_release:
        release(volume);
        break;
    case MESSAGE_adopter_report:
        adoption_on_report(volume, BODY(message, adopter_report));
        break;
    case MESSAGE_volume_pace:
        volume->pace = *BODY(message, volume_pace);
        adoption_pass_pace(volume);
        sweep_feed(volume);
        break;
    case EVENT_TIMER:
        if (message_event(message)->tag == FOR_SWEEP)
            sweep_feed(volume);
        else
            tick(volume);
        break;
    case EVENT_BUFFER:
        buffer_granted(volume, message_event(message)->tag);
        break;
    default:
        UNEXPECTED_MESSAGE();
    }
}

static void handle(struct actor *actor, const struct message *message)
{
    struct volume *volume = (struct volume *)actor;
    dispatch(volume, message);
    ledger_advance(volume);
    if (volume->step != STEP_ENDED)
        volume_report_changes(volume);
    else if (volume->answers_owed == 0)
        actor_exit(actor);
}

static void destroy(struct actor *actor)
{
    struct volume *volume = (struct volume *)actor;
    worklist_free(&volume->sweep.list);
    census_free(&volume->census);
    ledger_free(&volume->ledger);
    free(volume->migration.recopied);
    ranges_free(&volume->census.doubt);
}

actor_id volume_spawn(struct core *core, const struct map_volume *record)
{
    static const struct actor_class class = {"volume", sizeof(struct volume), handle, destroy};
    struct volume *volume = actor_spawn(core, &class);
    volume->spec = record->spec;
    volume->geometry = geometry_of(&record->spec.layout);
    volume->epoch = record->epoch;
    volume->creating = record->phase == PHASE_CREATING;
    volume->wait = WAIT_STARTING;
    volume->withdrawn = record->withdrawn;
    volume->least_epoch = record->least_epoch;
    volume->unverified = record->unverified;
    volume->least_stamp = record->least_stamp;
    ledger_init(&volume->ledger);
    volume->progress.nsid = record->spec.nsid;
    volume->sweep.maps = (struct inquiry){.opcode = MEMBER_READ_MAPS, .purpose = FOR_MAPS};
    volume->sweep.stamps = (struct inquiry){.opcode = MEMBER_TAKE_STAMPS, .purpose = FOR_STAMPS};
    volume->census.inquiry =
        (struct inquiry){.opcode = MEMBER_CENSUS, .purpose = FOR_CENSUS, .bytes = CENSUS_BYTES};
    EACH_BIT (slot, all_slots(volume) & ~members_left_out(volume))
        if (member_liveness(volume, slot) != LIVENESS_DOWN)
            volume->reachable |= bit_of(slot);

    const struct geometry *geometry = &volume->geometry;
    volume->step_pending = core->core_count;
    for (uint32_t index = 0; index < core->core_count; index++)
        SEND(&volume->actor, view_of(&volume->actor)->agents[index], shard_open,
             .nsid = volume->spec.nsid, .block_bytes = volume->spec.block_bytes,
             .level = record->spec.layout.level, .data = geometry->data,
             .parity = record->spec.layout.parity, .members = geometry->members,
             .chunk_bytes = geometry->chunk_bytes, .lanes = geometry->lanes);
    start_timer(volume);
    return volume->actor.id;
}
