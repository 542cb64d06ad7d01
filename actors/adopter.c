/* An adopter's messages, its hold on the source, and what it tells its volume. */
#include "actors/adopter_state.h"
#include "proto/codec.h"
#include "reactor/coverage.h"

#include <errno.h>

#define TICK_NS (500 * MILLISECOND_NS)
#define SOURCE_HUNG_NS (10 * SECOND_NS)

enum {
    DEMANDS_MAX = 1 << 30, /* each shard bounds its own */
    BUFFERS_BYTES_MAX = BUFFER_BYTES_MAX / 4 * 3,
};

void adopter_send_job(struct adopter *adopter, enum stripe_operation operation,
                      uint64_t offset_bytes, uint32_t length_bytes, slice data, uint64_t tag)
{
    uint32_t stripe_bytes = geometry_stripe_bytes(&adopter->geometry);
    uint64_t stripe = offset_bytes / stripe_bytes;
    uint32_t start_bytes = (uint32_t)(offset_bytes % stripe_bytes);
    uint32_t core = geometry_lane(&adopter->geometry, stripe) % adopter->actor.core->core_count;
    assert(!adopter->stopping && start_bytes + length_bytes <= stripe_bytes);
    adopter->jobs++;
    SEND(&adopter->actor, adopter->shards[core], stripe_request, .tag = tag, .data = data,
         .stripe = stripe, .operation = operation, .start_bytes = start_bytes,
         .end_bytes = start_bytes + length_bytes);
}

static bool is_all_copied(const struct adopter *adopter)
{
    return adopter->keeper.phase > KEEPER_STORING || grains_are_all_recorded(&adopter->record);
}

/* On any node but the source's, its path would be another device. */
static void open_source(struct adopter *adopter)
{
    if (adopter->source.phase != SOURCE_CLOSED || is_all_copied(adopter))
        return;
    if (strcmp(adopter->spec.source.node, view_of(&adopter->actor)->node_name) == 0) {
        source_open(&adopter->source, &adopter->actor, TAG_SOURCE, adopter->spec.source.path);
    } else {
        adopter->source_trouble = ADOPTION_NO_SOURCE;
        adopter->source_error_number = EREMOTE;
    }
}

static void on_source_done(struct adopter *adopter, int64_t result)
{
    struct source *source = &adopter->source;
    source_complete(source, result);
    if (source->phase == SOURCE_OPEN) {
        bool same = source_is_same(&adopter->spec.source, &source->found);
        adopter->source_trouble = same ? ADOPTION_NONE : ADOPTION_OTHER_SOURCE;
        if (!same)
            COVER("changed source refused");
    } else if (source->phase == SOURCE_CLOSED && source->error_number != 0) {
        adopter->source_trouble = ADOPTION_NO_SOURCE;
        adopter->source_error_number = source->error_number;
    }
}

/* When the oldest pending read began, or UINT64_MAX. */
static uint64_t reading_since_ns(const struct adopter *adopter)
{
    uint64_t since_ns = UINT64_MAX;
    for (uint32_t i = 0; i < adopter->copies_allowed; i++)
        if (adopter->copies[i].operation.pending)
            since_ns = MIN(since_ns, adopter->copies[i].read_since_ns);
    return since_ns;
}

static bool is_copying(const struct adopter *adopter)
{
    for (uint32_t i = 0; i < adopter->copies_allowed; i++)
        if (adopter->copies[i].step != GRAIN_IDLE)
            return true;
    return false;
}

static struct adopter_report state_of(const struct adopter *adopter)
{
    uint64_t now_ns = adopter->actor.core->now_ns;
    struct adopter_report report = {.state = ADOPTION_COPYING};
    if (adopter->keeper.phase == KEEPER_DONE) {
        report.state = ADOPTION_WIPED;
    } else if (is_all_copied(adopter)) {
        report.state = adopter->source.phase == SOURCE_CLOSED ? ADOPTION_COPIED : ADOPTION_COPYING;
    } else if (adopter->keeper.page_lost) {
        report.state = ADOPTION_NO_RECORD;
    } else if (adopter->source_trouble == ADOPTION_NO_SOURCE) {
        report.state = ADOPTION_NO_SOURCE;
        report.error_number = adopter->source_error_number;
    } else if (adopter->source_trouble != ADOPTION_NONE) {
        report.state = adopter->source_trouble;
    } else if (now_ns - MIN(now_ns, reading_since_ns(adopter)) > SOURCE_HUNG_NS) {
        report.state = ADOPTION_NO_SOURCE;
        report.error_number = ETIMEDOUT;
    } else if (adopter->cannot_spoil) {
        report.state = ADOPTION_BAD_BLOCKS;
    }
    return report;
}

static void tell_volume(struct adopter *adopter, bool even_if_same)
{
    struct adopter_report report = state_of(adopter);
    if (!even_if_same && report.state == adopter->reported.state &&
        report.error_number == adopter->reported.error_number)
        return;
    uint64_t size_bytes = adopter->spec.source.size_bytes;
    report.copied_bytes =
        is_all_copied(adopter)
            ? size_bytes
            : MIN(adopter->record.copied_count * adopter->plan.grain_bytes, size_bytes);
    adopter->reported = report;
    SEND_BODY(&adopter->actor, adopter->volume, adopter_report, &report);
}

static void tell_shards(struct adopter *adopter)
{
    for (uint32_t core = 0; core < adopter->actor.core->core_count; core++)
        SEND(&adopter->actor, adopter->shards[core], grains_below,
             .grain = adopter->record.recorded_below);
}

static void tick(struct adopter *adopter)
{
    if (adopter->keeper.phase != KEEPER_DONE)
        timer_start(&adopter->actor, &adopter->tick, TICK_NS, TAG_TICK);
    adopter->resting = adopter->keeper.resting = false;
    adopter->keeper.flush_due = true;
    open_source(adopter);
    copies_tick(adopter);
    tell_shards(adopter);
    tell_volume(adopter, true);
}

/* A source that hangs keeps this actor, but not its volume. */
static void wind_up(struct adopter *adopter)
{
    if (adopter->owes_stop && adopter->jobs == 0) {
        adopter->owes_stop = false;
        SEND(&adopter->actor, adopter->volume, io_done, .tag = adopter->stop_tag);
    }
    if (!adopter->owes_stop && !adopter->keeper.busy && !is_copying(adopter) &&
        adopter->source.phase == SOURCE_CLOSED)
        actor_exit(&adopter->actor);
}

static void review(struct adopter *adopter)
{
    bool wanted = source_is_usable(adopter) && !adopter->stopping && !is_all_copied(adopter);
    if (adopter->source.phase == SOURCE_OPEN && !wanted && reading_since_ns(adopter) == UINT64_MAX)
        source_close(&adopter->source);
    if (adopter->stopping) {
        wind_up(adopter);
        return;
    }
    demands_answer(adopter);
    keeper_review(adopter);
    copies_start(adopter);
    tell_volume(adopter, false);
}

static void stop(struct adopter *adopter, uint64_t tag)
{
    adopter->stopping = adopter->owes_stop = true;
    adopter->stop_tag = tag;
    timer_stop(&adopter->tick);
    timer_stop(&adopter->pace_timer);
}

static void on_event(struct adopter *adopter, uint32_t type, const struct event *event)
{
    if (event->tag == TAG_TICK)
        tick(adopter);
    else if (event->tag == TAG_SOURCE)
        on_source_done(adopter, event->result);
    else if (event->tag == TAG_RECORD)
        keeper_granted(adopter);
    else if (type == EVENT_BUFFER)
        grain_copy_granted(adopter, &adopter->copies[event->tag]);
    else if (type == EVENT_COMPLETION)
        grain_copy_was_read(adopter, &adopter->copies[event->tag], event->result);
}

static void on_job_done(struct adopter *adopter, const struct io_done *done)
{
    adopter->jobs--;
    if (done->tag == TAG_RECORD)
        keeper_answered(adopter, done->status);
    else
        grain_copy_was_written(adopter, &adopter->copies[done->tag], done);
}

static void handle(struct actor *actor, const struct message *message)
{
    struct adopter *adopter = (struct adopter *)actor;
    switch (message->type) {
    case EVENT_TURN_END:
        review(adopter);
        return;
    case EVENT_TIMER:
    case EVENT_BUFFER:
    case EVENT_COMPLETION:
        on_event(adopter, message->type, message_event(message));
        break;
    case MESSAGE_io_done:
        on_job_done(adopter, BODY(message, io_done));
        break;
    case MESSAGE_grains_wanted:
        demand_arrived(adopter, message->from, BODY(message, grains_wanted));
        break;
    case MESSAGE_adopter_start:
        adopter->started = true;
        adopter->resting = adopter->keeper.resting = false;
        adopter->source_given_up = BODY(message, adopter_start)->source_given_up;
        adopter->may_wipe = BODY(message, adopter_start)->wipe;
        break;
    case MESSAGE_volume_pace:
        adopter->pace = *BODY(message, volume_pace);
        break;
    case MESSAGE_adopter_stop:
        stop(adopter, BODY(message, adopter_stop)->tag);
        break;
    default:
        UNEXPECTED_MESSAGE();
    }
    actor_defer(actor);
}

static void destroy(struct actor *actor)
{
    struct adopter *adopter = (struct adopter *)actor;
    source_destroy(&adopter->source);
    grains_free(&adopter->record);
    slab_destroy(&adopter->demand_slots);
    free(adopter->put_off);
}

/* Buffers come in powers of two. */
static uint32_t copies_that_fit(const struct adopter *adopter)
{
    uint32_t bytes = BUFFER_PAGE_BYTES;
    while (bytes < grain_copy_buffer_bytes(adopter))
        bytes *= 2;
    return MIN(BUFFERS_BYTES_MAX / bytes, COPIES_MAX);
}

actor_id adopter_spawn(struct core *core, actor_id volume, const struct volume_spec *spec,
                       const actor_id *shards)
{
    static const struct actor_class class = {"adopter", sizeof(struct adopter), handle, destroy};
    struct adopter *adopter = actor_spawn(core, &class);
    adopter->volume = volume;
    memcpy(adopter->shards, shards, core->core_count * sizeof(*shards));
    adopter->spec = *spec;
    adopter->geometry = geometry_of(&spec->layout);
    adopter->plan = adoption_plan(spec);
    adopter->keeper.phase =
        adoption_stage(spec) == ADOPT_STAGE_COPY ? KEEPER_LOADING : KEEPER_WIPING;
    grains_init(&adopter->record, &adopter->plan);
    slab_init(&adopter->demand_slots, sizeof(struct demand), DEMANDS_MAX);
    adopter->put_off = allocate(adopter->plan.pages, RECORD_PAGE_BYTES);
    adopter->copies_allowed = copies_that_fit(adopter);
    pacer_init(&adopter->pacer, (uint32_t)(adopter->plan.grain_bytes / spec->layout.data),
               adopter->copies_allowed - COPIES_FOR_HOSTS);
    open_source(adopter);
    timer_start(&adopter->actor, &adopter->tick, TICK_NS, TAG_TICK);
    return adopter->actor.id;
}
