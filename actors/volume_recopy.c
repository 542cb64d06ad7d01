/*
 * A destination may lose blocks that its volume still has: to faults of its own, or to a list of
 * bad blocks that was full. So every sweep copies again what the destination lists as lost. What
 * is still listed after that, the volume has lost too, and a switch costs nothing.
 */
#include "actors/view.h"
#include "actors/volume_state.h"
#include "reactor/coverage.h"

/* A destination hears of its members' bad blocks once a round. */
#define LISTED_WITHIN_NS (2 * ROUND_NS)

struct listing {
    const struct volume_loss *losses;
    uint32_t count;
};

/* A node reports each volume's losses together. */
static struct listing listing_of(const struct volume *volume)
{
    struct outlook outlook = outlook_of(&volume->actor);
    const struct peer_report *own = &outlook.reports[outlook.self];
    struct listing listing = {0};
    for (uint32_t i = 0; i < own->losses_count; i++)
        if (own->losses[i].nsid == volume->migration.nsid && listing.count++ == 0)
            listing.losses = &own->losses[i];
    return listing;
}

/* Both are in ascending order. Hosts that rewrite lost blocks only shorten and split the ranges. */
static bool lies_within(struct listing part, struct listing whole)
{
    uint32_t next = 0;
    for (const struct volume_loss *loss = part.losses; part.count-- > 0; loss++) {
        for (uint64_t at_bytes = loss->start_bytes; at_bytes < loss->end_bytes;
             at_bytes = whole.losses[next].end_bytes) {
            while (next < whole.count && whole.losses[next].end_bytes <= at_bytes)
                next++;
            if (next == whole.count || whole.losses[next].start_bytes > at_bytes ||
                (loss->unreadable & ~whole.losses[next].unreadable) != 0)
                return false;
        }
    }
    return true;
}

void recopy_add_losses(struct volume *volume, const struct layout *destination)
{
    struct listing listing = listing_of(volume);
    uint64_t stripe_bytes = layout_stripe_bytes(destination);
    struct migration *migration = &volume->migration;
    free(migration->recopied);
    migration->recopied = allocate(listing.count, sizeof(*migration->recopied));
    migration->recopied_count = listing.count;
    for (uint32_t i = 0; i < listing.count; i++) {
        const struct volume_loss *loss = &listing.losses[i];
        migration->recopied[i] = *loss;
        COVER("destination's lost blocks copied again");
        worklist_copy_again(&volume->sweep.list,
                            loss->start_bytes / destination->chunk_bytes * stripe_bytes,
                            howmany(loss->end_bytes, destination->chunk_bytes) * stripe_bytes);
    }
}

void recopy_note_loss(struct volume *volume)
{
    volume->migration.losses_listed_ns = volume->actor.core->now_ns + LISTED_WITHIN_NS;
}

enum recopy_verdict recopy_judge(const struct volume *volume,
                                 const struct volume_report *destination)
{
    struct listing listing = listing_of(volume);
    if (listing.count != destination->losses ||
        volume->actor.core->now_ns < volume->migration.losses_listed_ns)
        return RECOPY_UNDECIDED;
    struct listing recopied = {volume->migration.recopied, volume->migration.recopied_count};
    return lies_within(listing, recopied) ? RECOPY_NEEDLESS : RECOPY_NEEDED;
}
