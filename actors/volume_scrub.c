/* A scrub's orders, which come through the map, and its totals, which the node puts back there. */
#include "actors/volume_state.h"

#include <inttypes.h>

bool scrub_take_order(struct volume *volume)
{
    const struct map_volume *record = volume_record(volume);
    if (record == NULL || !record->scrub.running)
        return false;
    const struct scrub_record *order = &record->scrub;
    volume->scrub_repairs = order->repair;
    if (order->serial != volume->scrub.serial)
        volume->scrub = (struct scrub_progress){.nsid = volume->spec.nsid,
                                                .serial = order->serial,
                                                .next_stripe = order->next_stripe,
                                                .mismatches = order->mismatches,
                                                .repaired = order->repaired,
                                                .rewritten = order->rewritten};
    return !volume->scrub.finished;
}

/* A recovery is what disowns the jobs in flight. */
void scrub_follow_map(struct volume *volume)
{
    const struct map_volume *record = volume_record(volume);
    if (volume->sweep.phase == SWEEP_IDLE)
        sweep_start(volume);
    else if (volume->sweep.list.activity == ACTIVITY_SCRUB && record != NULL &&
             (!record->scrub.running || record->scrub.serial != volume->scrub.serial))
        volume_pause(volume);
}

void scrub_tell_node(struct volume *volume)
{
    SEND_BODY(&volume->actor, view_of(&volume->actor)->node, scrub_progress, &volume->scrub);
}

void scrub_count(struct volume *volume, const struct sweep_stripe *stripe)
{
    struct scrub_progress *scrub = &volume->scrub;
    uint64_t stripe_bytes = geometry_stripe_bytes(&volume->geometry);
    scrub->next_stripe = stripe->stripe + 1;
    scrub->mismatches += stripe->mismatches;
    scrub->repaired += stripe->repaired;
    scrub->rewritten += stripe->rewritten;
    if (stripe->mismatches == stripe->repaired ||
        stripe->stripe * stripe_bytes >= volume->spec.size_bytes)
        return;
    scrub->offset_bytes = stripe->stripe * stripe_bytes;
    scrub->length_bytes = MIN(stripe_bytes, volume->spec.size_bytes - scrub->offset_bytes);
    scrub_tell_node(volume);
    scrub->offset_bytes = scrub->length_bytes = 0;
}

void scrub_finish(struct volume *volume)
{
    struct scrub_progress *scrub = &volume->scrub;
    scrub->finished = true;
    scrub->next_stripe = volume->spec.layout.stripes;
    scrub_tell_node(volume);
    VOLUME_LOG(volume, scrub->mismatches > 0 ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
               "scrubbed: %" PRIu64 " mismatches, of which %" PRIu64 " repaired, and %" PRIu64
               " unreadable blocks rewritten",
               scrub->mismatches, scrub->repaired, scrub->rewritten);
}
