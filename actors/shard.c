/* A shard's messages, and its calls to members. */
#include "actors/shard_state.h"
#include "raid/journal.h"

enum {
    REQUESTS_MAX = 1 << 16,
    /* Jobs and calls are bounded by the requests that cause them, and by the volume's repairs. */
    PARTS_MAX = 1 << 30,
};

void shard_call(struct shard *shard, struct call call, struct member_command command)
{
    uint32_t index = 0;
    struct call *entry = slab_take(&shard->calls, &index);
    assert(entry != NULL && has_bit(shard->attached, call.slot));
    *entry = call;
    entry->reads = command.opcode == MEMBER_READ;
    entry->clock = shard->clock;
    if (call.slot < MEMBERS_MAX)
        shard->asked[call.slot] = shard->clock;
    attachment_send(&shard->actor, &shard->members[call.slot], command, call.data, index);
}

void shard_send_job(struct shard *shard, const struct stripe_request *job)
{
    uint32_t core = geometry_lane(&shard->geometry, job->stripe) % shard->actor.core->core_count;
    SEND_BODY(&shard->actor, shard->siblings[core], stripe_request, job);
}

void shard_stop_for_trouble(struct shard *shard, uint32_t slot)
{
    if (shard->mode != SHARD_SERVING && shard->mode != SHARD_REPAIRING)
        return;
    shard->mode = SHARD_PAUSED;
    SEND(&shard->actor, shard->volume, shard_trouble, .slot = slot);
    lanes_review(shard);
}

/* What the member did is now unknown, and only the volume's recovery can find out. */
static void lose_member(struct shard *shard, uint32_t slot, uint16_t status)
{
    *(status_wants_new_fence(status) ? &shard->failures.detached : &shard->failures.lost) |=
        bit_of(slot);
    shard_stop_for_trouble(shard, slot);
}

static void call_answered(struct shard *shard, const struct io_done *done)
{
    struct call call = *(struct call *)slab_at(&shard->calls, (uint32_t)done->tag);
    slab_give(&shard->calls, (uint32_t)done->tag);
    bool media_error = done->status == (call.reads ? STATUS_READ_ERROR : STATUS_WRITE_FAULT) &&
                       (call.reads || call.purpose == CALL_JOB);
    if (done->status != STATUS_OK && !media_error)
        lose_member(shard, call.slot, done->status);
    else if (call.slot < MEMBERS_MAX)
        vouch_received(shard, call.slot, call.clock);

    if (call.purpose == CALL_READ)
        request_read_answered(shard, &call, done);
    else if (call.purpose == CALL_JOB)
        job_call_answered(shard, &call, done);
    else if (call.purpose == CALL_FIND)
        zeroing_found(shard, slab_at(&shard->requests, call.caller), done);
}

static void job_answered(struct shard *shard, const struct io_done *done)
{
    struct shard_request *request = slab_at(&shard->requests, (uint32_t)done->tag);
    request->met_hosts |= (done->result & REPAIR_MET_HOSTS) != 0;
    if ((done->tag & TAG_JOINT) != 0)
        write_joint_done(shard, request, done->status);
    else
        request_part_done(shard, request, done->status);
}

static void answered(struct shard *shard, const struct io_done *done)
{
    if ((done->tag & TAG_STRIPE) != 0)
        job_answered(shard, done);
    else if ((done->tag & (TAG_REPEAT | TAG_CONFIRM)) != 0)
        destination_answered(shard, done);
    else
        call_answered(shard, done);
}

static void begin_round(struct shard *shard, uint32_t round)
{
    assert(round > shard->round);
    shard->round = round;
    shard->round_transactions = 0;
}

static void resume(struct shard *shard, const struct shard_resume *body)
{
    assert(shard->calls.used == 0 && shard->jobs_running == 0 && !shard->closing);
    shard->mode = body->repairs_only ? SHARD_REPAIRING : SHARD_SERVING;
    shard->journalled = body->journalled;
    shard->access =
        (struct access){body->readable, roles_in(body->writable), body->resyncing, body->near};
    shard->attached = body->writable;
    shard->failures = (struct shard_idle){0};
    destination_bind(shard, body);
    begin_round(shard, body->round);

    uint64_t now_ns = shard->actor.core->now_ns;
    requests_expire(shard, now_ns - MIN(now_ns, PATIENCE_NS));
    vouches_review(shard);
    lanes_review(shard);
    actor_defer(&shard->actor);
}

static void refuse_requests(struct shard *shard)
{
    shard->mode = SHARD_REFUSING;
    lanes_review(shard);
    actor_defer(&shard->actor);
}

static void pause_work(struct shard *shard, bool closing)
{
    shard->owes_idle = true;
    shard->closing = closing;
    if (closing) {
        view_of(&shard->actor)->namespaces[shard->nsid].shard = 0;
        refuse_requests(shard);
    } else if (shard->mode != SHARD_REFUSING) {
        shard->mode = SHARD_PAUSED;
        lanes_review(shard);
    }
}

static void report_if_idle(struct shard *shard)
{
    if (shard->calls.used > 0 || shard->jobs_running > 0 || shard->destination.confirmations > 0 ||
        (shard->closing && shard->requests.used > 0))
        return;
    shard->owes_idle = false;
    SEND_BODY(&shard->actor, shard->volume, shard_idle, &shard->failures);
}

static void answer_poll(struct shard *shard, uint32_t round)
{
    begin_round(shard, round);
    const struct job *oldest = LIST_ITEM(shard->open_transactions.first, struct job, open_link);
    SEND(&shard->actor, shard->volume, shard_polled,
         .round = oldest == NULL ? round : transaction_round(oldest->transaction));
}

static void obey(struct shard *shard, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_shard_sibling: {
        actor_id sibling = BODY(message, shard_sibling)->shard;
        shard->siblings[actor_core_index(sibling)] = sibling;
        break;
    }
    case MESSAGE_shard_member: {
        const struct shard_member *body = BODY(message, shard_member);
        shard->members[body->slot] = (struct attachment){body->node, body->handle, body->token};
        break;
    }
    case MESSAGE_shard_resume:
        resume(shard, BODY(message, shard_resume));
        break;
    case MESSAGE_shard_pause:
        pause_work(shard, BODY(message, shard_pause)->closing);
        break;
    case MESSAGE_shard_refuse:
        refuse_requests(shard);
        break;
    case MESSAGE_shard_poll:
        answer_poll(shard, BODY(message, shard_poll)->round);
        break;
    case MESSAGE_shard_reservations:
        shard_adopt_reservations(shard, BODY(message, shard_reservations));
        grain_gate_turn_away(shard, 0);
        break;
    case MESSAGE_shard_drain:
        shard_drain(shard, BODY(message, shard_drain)->tag);
        break;
    case MESSAGE_shard_gate:
        grain_gate_close(shard, BODY(message, shard_gate));
        break;
    case MESSAGE_grains_copied:
        grain_gate_on_answer(shard, BODY(message, grains_copied));
        break;
    case MESSAGE_grains_below:
        grain_gate_on_tick(shard, BODY(message, grains_below)->grain);
        break;
    case MESSAGE_shard_exit:
        assert(shard->closing && shard->requests.used == 0 && shard->jobs.used == 0);
        actor_exit(&shard->actor);
        break;
    default:
        UNEXPECTED_MESSAGE();
    }
}

static void handle(struct actor *actor, const struct message *message)
{
    struct shard *shard = (struct shard *)actor;
    switch (message->type) {
    case MESSAGE_volume_request:
        request_arrived(shard, message->from, BODY(message, volume_request));
        break;
    case MESSAGE_stripe_request:
        job_arrived(shard, message->from, BODY(message, stripe_request));
        break;
    case MESSAGE_io_done:
        answered(shard, BODY(message, io_done));
        break;
    case EVENT_TURN_END:
        requests_turn_end(shard);
        break;
    case EVENT_BUFFER:
        job_reserved(shard, slab_at(&shard->jobs, (uint32_t)message_event(message)->tag));
        break;
    default:
        obey(shard, message);
    }
    if (shard->owes_idle)
        report_if_idle(shard);
}

static void destroy(struct actor *actor)
{
    struct shard *shard = (struct shard *)actor;
    slab_destroy(&shard->calls);
    slab_destroy(&shard->requests);
    slab_destroy(&shard->jobs);
    reservations_free(&shard->reservations);
    free(shard->lanes);
    free(shard->gate.copied);
}

void shard_spawn(struct core *core, actor_id volume, const struct shard_open *open)
{
    static const struct actor_class class = {"shard", sizeof(struct shard), handle, destroy};
    struct shard *shard = actor_spawn(core, &class);
    shard->volume = volume;
    shard->nsid = open->nsid;
    shard->traffic = counters_open(view_of(&shard->actor), open->nsid);
    shard->block_bytes = open->block_bytes;
    shard->geometry = geometry_of(&(struct layout){.level = open->level,
                                                   .data = open->data,
                                                   .parity = open->parity,
                                                   .chunk_bytes = open->chunk_bytes,
                                                   .lanes = open->lanes,
                                                   .members_count = open->members});
    shard->lane_count = howmany(open->lanes, core->core_count);
    shard->lanes = allocate(shard->lane_count, sizeof(*shard->lanes));
    slab_init(&shard->calls, sizeof(struct call), PARTS_MAX);
    slab_init(&shard->requests, sizeof(struct shard_request), REQUESTS_MAX);
    slab_init(&shard->jobs, sizeof(struct job), PARTS_MAX);

    view_of(&shard->actor)->namespaces[open->nsid].shard = shard->actor.id;
    SEND(&shard->actor, volume, shard_opened, .shard = shard->actor.id);
}
