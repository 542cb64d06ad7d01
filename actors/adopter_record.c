/* Loads the record of copied grains from the volume, stores it there, and at last wipes it. */
#include "actors/adopter_state.h"
#include "reactor/coverage.h"

static slice page_buffer(const struct record_keeper *keeper, uint32_t copy)
{
    return slice_part(keeper->claim.buffer, copy * RECORD_PAGE_BYTES, RECORD_PAGE_BYTES);
}

static uint8_t *page_memory(const struct adopter *adopter, uint32_t copy)
{
    return slice_data(adopter->actor.core, page_buffer(&adopter->keeper, copy));
}

static void end_work(struct record_keeper *keeper)
{
    buffer_drop(&keeper->claim);
    keeper->busy = false;
}

static void send_page(struct adopter *adopter)
{
    const struct record_keeper *keeper = &adopter->keeper;
    const struct adoption_plan *plan = &adopter->plan;
    uint64_t stripe = plan->first_stripe + (uint64_t)keeper->copy * plan->stripes_per_copy;
    uint64_t offset_bytes = stripe * geometry_stripe_bytes(&adopter->geometry) +
                            (uint64_t)keeper->index * RECORD_PAGE_BYTES;
    bool loads = keeper->phase == KEEPER_LOADING;
    adopter_send_job(adopter, loads ? STRIPE_READ : STRIPE_WRITE, offset_bytes, RECORD_PAGE_BYTES,
                     page_buffer(keeper, loads ? keeper->copy : 0), TAG_RECORD);
}

void keeper_granted(struct adopter *adopter)
{
    struct record_keeper *keeper = &adopter->keeper;
    if (adopter->stopping) {
        end_work(keeper);
        return;
    }
    if (keeper->phase == KEEPER_STORING)
        keeper->index = grains_take_page(&adopter->record, page_memory(adopter, 0));
    keeper->copy = 0;
    send_page(adopter);
}

static void wipe_stripe(struct adopter *adopter)
{
    uint32_t stripe_bytes = geometry_stripe_bytes(&adopter->geometry);
    adopter->keeper.busy = true;
    adopter_send_job(adopter, STRIPE_WRITE,
                     (adopter->plan.first_stripe + adopter->keeper.index) * stripe_bytes,
                     stripe_bytes, 0, TAG_RECORD);
}

/* What the background copies can wait for a tick: at worst it is copied again. */
static bool should_store(struct adopter *adopter)
{
    const struct grain_record *record = &adopter->record;
    if (!grains_are_dirty(record)) {
        adopter->keeper.flush_due = false;
        return false;
    }
    return adopter->keeper.flush_due || adopter->demands.count > 0 ||
           record->copied_count >= record->grains;
}

void keeper_review(struct adopter *adopter)
{
    struct record_keeper *keeper = &adopter->keeper;
    if (keeper->busy || keeper->resting || !adopter_may_send(adopter))
        return;
    if (keeper->phase == KEEPER_STORING && adopter->may_wipe &&
        grains_are_all_recorded(&adopter->record))
        *keeper = (struct record_keeper){.phase = KEEPER_WIPING};
    if (keeper->phase == KEEPER_WIPING && adopter->may_wipe) {
        wipe_stripe(adopter);
    } else if (keeper->phase == KEEPER_LOADING ||
               (keeper->phase == KEEPER_STORING && should_store(adopter))) {
        keeper->busy = true;
        if (buffer_claim(&adopter->actor, &keeper->claim, RESERVE_COPY,
                         RECORD_COPIES * RECORD_PAGE_BYTES, TAG_RECORD))
            keeper_granted(adopter);
    }
}

static const uint8_t *loaded_copy(struct adopter *adopter, uint32_t copy)
{
    if (!adopter->keeper.readable[copy])
        return NULL;
    seam_witness(&adopter->actor, page_memory(adopter, copy), RECORD_PAGE_BYTES);
    return page_memory(adopter, copy);
}

/* Without either copy, hosts may have written to any of its grains, or to none. So all waits. */
static void page_loaded(struct adopter *adopter)
{
    struct record_keeper *keeper = &adopter->keeper;
    const uint8_t *first = loaded_copy(adopter, 0);
    const uint8_t *second = loaded_copy(adopter, 1);
    keeper->page_lost = keeper->resting = first == NULL && second == NULL;
    if (keeper->page_lost)
        return;
    grains_load(&adopter->record, keeper->index, first, second);
    if (++keeper->index < adopter->plan.pages)
        return;
    keeper->phase = KEEPER_STORING;
    if (adopter->record.copied_count > 0)
        COVER("adoption resumed from its record");
}

static void page_done(struct adopter *adopter)
{
    struct record_keeper *keeper = &adopter->keeper;
    if (keeper->phase == KEEPER_LOADING) {
        page_loaded(adopter);
        return;
    }
    grains_page_stored(&adopter->record, keeper->index, page_memory(adopter, 0));
    keeper->flush_due = false;
}

void keeper_answered(struct adopter *adopter, uint16_t status)
{
    struct record_keeper *keeper = &adopter->keeper;
    bool unreadable = keeper->phase == KEEPER_LOADING && status == STATUS_READ_ERROR;
    keeper->readable[keeper->copy] = !unreadable;
    if (adopter->stopping || (status != STATUS_OK && !unreadable)) {
        if (keeper->phase == KEEPER_STORING)
            grains_page_failed(&adopter->record, keeper->index);
        keeper->resting = true;
    } else if (keeper->phase == KEEPER_WIPING) {
        if (adopter->plan.first_stripe + ++keeper->index == adopter->plan.end_stripe)
            keeper->phase = KEEPER_DONE;
    } else if (keeper->copy + 1 < RECORD_COPIES) {
        keeper->copy++;
        send_page(adopter);
        return;
    } else {
        page_done(adopter);
    }
    end_work(keeper);
}
