/*
 * Repairs in the background: first the union of the members' records says which regions, then
 * their stripes go through the shards a few at a time. Any recovery starts the sweep over.
 */
#include "actors/volume_state.h"
#include "reactor/coverage.h"

#include <inttypes.h>

enum {
    STRIPES_IN_FLIGHT = 8
};

static uint64_t stripes_per_region(const struct volume *volume)
{
    return volume->spec.layout.region_bytes / volume->geometry.chunk_bytes;
}

void sweep_start(struct volume *volume)
{
    struct sweep *sweep = &volume->sweep;
    uint32_t behind = volume->reachable & ~volume->takeover.current;
    if (behind == 0 && !volume->state.resyncing)
        return;
    free(sweep->regions);
    *sweep = (struct sweep){
        .role = behind == 0 ? 0 : (uint32_t)__builtin_ctz(behind),
        .inquiry = sweep->inquiry,
        .regions = allocate(layout_regions(&volume->spec.layout), sizeof(bool)),
    };
    inquiry_start(volume, &sweep->inquiry, volume->reachable);
}

void sweep_stop(struct volume *volume)
{
    volume->sweep.running = false;
    inquiry_stop(&volume->sweep.inquiry);
}

static void gather(struct volume *volume, const uint32_t *words)
{
    struct sweep *sweep = &volume->sweep;
    bool blank = (volume->survey.blank & bit_of(sweep->role)) != 0;
    uint32_t stale_since = blank ? 0 : volume->state.stale_since[sweep->role];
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
    VOLUME_LOG(volume, LOG_LEVEL_INFO, "%s, after repairing %" PRIu64 " of %" PRIu64 " stripes",
               volume->state.resyncing ? "parity is in sync" : "a member has caught up",
               sweep->stripes_done, volume->spec.layout.stripes);
    if (volume->state.resyncing) {
        COVER("dirty regions resynced");
        volume->done.resynced = true;
    } else {
        volume->done.caught_up = bit_of(sweep->role);
    }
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
        uint32_t chunk_bytes = volume->geometry.chunk_bytes;
        volume_repair(volume, role, stripe * chunk_bytes, chunk_bytes, FOR_SWEEP);
        sweep->in_flight++;
    }
    if (sweep->in_flight == 0)
        finish(volume);
}

void sweep_regions_answered(struct volume *volume, uint32_t role, uint16_t status, bool in_term)
{
    struct sweep *sweep = &volume->sweep;
    uint32_t *words = inquiry_answered(volume, &sweep->inquiry, in_term);
    if (words == NULL)
        return;
    if (status != STATUS_OK) {
        member_failed_to_answer(volume, role, status);
        return;
    }
    seam_witness(&volume->actor, words, sweep->inquiry.answer_bytes);
    gather(volume, words);
    sweep->running = !inquiry_continue(volume, &sweep->inquiry);
    if (sweep->running)
        feed(volume);
}

void sweep_stripe_answered(struct volume *volume, uint16_t status)
{
    struct sweep *sweep = &volume->sweep;
    if (status != STATUS_OK) {
        volume_pause(volume);
        return;
    }
    sweep->in_flight--;
    sweep->stripes_done++;
    feed(volume);
}
