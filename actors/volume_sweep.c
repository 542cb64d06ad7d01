/*
 * Repairs in the background: first the union of the members' records says which regions, then
 * their stripes go through the shards a few at a time. Any recovery starts the sweep over.
 */
#include "actors/volume_state.h"

#include <inttypes.h>

#define RETRY_DELAY_NS (30 * SECOND_NS)

enum {
    STRIPES_IN_FLIGHT = 8
};

static uint64_t stripes_per_region(const struct volume *volume)
{
    return volume->spec.layout.region_bytes / volume->geometry.chunk_bytes;
}

static void claim_answer(struct volume *volume)
{
    uint32_t bytes = layout_regions(&volume->spec.layout) * sizeof(uint32_t);
    /* An answer owed to an earlier sweep still has the buffer, and will call this again. */
    if (!volume->sweep.answer_lent &&
        buffer_claim(&volume->actor, &volume->sweep.answer, RESERVE_RECOVERY, bytes, FOR_REGIONS))
        sweep_ask_regions(volume);
}

void sweep_start(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    uint32_t behind = volume->reachable & ~volume->takeover.current;
    if (behind == 0 && !volume->state.resyncing)
        return;
    free(sweep->regions);
    *sweep = (struct sweep){
        .phase = SWEEP_GATHERING,
        .role = behind == 0 ? 0 : (uint32_t)__builtin_ctz(behind),
        .members_to_ask = volume->reachable,
        .answer = sweep->answer,
        .answer_lent = sweep->answer_lent,
        .regions = allocate(layout_regions(&volume->spec.layout), sizeof(bool)),
    };
    claim_answer(volume);
}

void sweep_stop(struct volume *volume)
{
    volume->sweep.phase = SWEEP_NONE;
    if (!volume->sweep.answer_lent)
        buffer_drop(&volume->sweep.answer);
}

void sweep_ask_regions(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    sweep->answer_lent = true;
    volume_call(volume, (uint32_t)__builtin_ctz(sweep->members_to_ask),
                (struct member_command){.opcode = MEMBER_READ_REGIONS}, sweep->answer.buffer,
                FOR_REGIONS);
}

static void gather(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    const uint32_t *words = slice_data(volume->actor.core, sweep->answer.buffer);
    uint32_t stale_since = volume->state.stale_since[sweep->role];
    for (uint32_t region = 0; region < layout_regions(&volume->spec.layout); region++) {
        bool wanted = volume->state.resyncing ? (words[region] & REGION_DIRTY) != 0
                                              : (words[region] & REGION_STAMP) >= stale_since;
        if (!wanted || sweep->regions[region])
            continue;
        sweep->regions[region] = true;
        uint64_t first_stripe = region * stripes_per_region(volume);
        sweep->stripes_total +=
            MIN(stripes_per_region(volume), volume->spec.layout.stripes - first_stripe);
    }
}

static void finish(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    if (sweep->unreadable) {
        VOLUME_LOG(volume, LOG_LEVEL_ERROR, "%s",
                   "a read error keeps some stripes from being repaired; trying again later");
        sweep->phase = SWEEP_STUCK;
        sweep->retry_after_ns = volume->actor.core->now_ns + RETRY_DELAY_NS;
        return;
    }
    VOLUME_LOG(volume, LOG_LEVEL_INFO, "%s, after repairing %" PRIu64 " of %" PRIu64 " stripes",
               volume->state.resyncing ? "parity is in sync" : "a member has caught up",
               sweep->stripes_done, volume->spec.layout.stripes);
    if (volume->state.resyncing)
        volume->done.resynced = true;
    else
        volume->done.caught_up = bit_of(sweep->role);
    volume_pause(volume);
}

static void feed(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    while (sweep->in_flight < STRIPES_IN_FLIGHT &&
           sweep->next_stripe < volume->spec.layout.stripes) {
        uint64_t stripe = sweep->next_stripe;
        bool wanted = sweep->regions[stripe / stripes_per_region(volume)];
        sweep->next_stripe += wanted ? 1 : stripes_per_region(volume);
        if (!wanted)
            continue;
        uint32_t role =
            volume->state.resyncing ? geometry_parity_role(&volume->geometry, stripe) : sweep->role;
        volume_repair_stripe(volume, stripe, role, FOR_SWEEP);
        sweep->in_flight++;
    }
    if (sweep->in_flight == 0)
        finish(volume);
}

void sweep_regions_answered(struct volume *volume, uint32_t role, uint16_t status, bool in_term)
{
    struct sweep *sweep = &volume->sweep;
    sweep->answer_lent = false;
    if (!in_term) {
        buffer_drop(&sweep->answer);
        if (sweep->phase == SWEEP_GATHERING)
            claim_answer(volume);
        return;
    }
    if (status != STATUS_OK) {
        member_pinged(volume, role, status);
        return;
    }
    gather(volume);
    sweep->members_to_ask &= ~bit_of(role);
    if (sweep->members_to_ask != 0) {
        sweep_ask_regions(volume);
        return;
    }
    buffer_drop(&sweep->answer);
    sweep->phase = SWEEP_RUNNING;
    feed(volume);
}

void sweep_stripe_answered(struct volume *volume, uint16_t status)
{
    struct sweep *sweep = &volume->sweep;
    if (status != STATUS_OK && status != STATUS_READ_ERROR) {
        volume_pause(volume);
        return;
    }
    sweep->unreadable |= status == STATUS_READ_ERROR;
    sweep->in_flight--;
    sweep->stripes_done++;
    feed(volume);
}
