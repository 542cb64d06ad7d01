#include "tools/sim/rot.h"

#include "tools/sim/row.h"

#include <inttypes.h>

enum {
    ROWS_PER_STEP = 3,
    TRIES_PER_STEP = 100,
};

static bool is_in_stripe(const struct world *world, uint32_t volume, uint64_t stripe)
{
    const struct rot *rot = &world->rots[volume];
    for (uint32_t i = 0; i < rot->count; i++)
        if (rot->pages[i].row_bytes / world->hazards[volume].chunk_bytes == stripe)
            return true;
    return false;
}

bool rot_is_in_row(const struct rot *rot, uint64_t row_bytes)
{
    for (uint32_t i = 0; i < rot->count; i++)
        if (rot->pages[i].row_bytes == row_bytes)
            return true;
    return false;
}

static uint64_t stripe_blocks(const struct world *world, uint32_t volume)
{
    return world->hazards[volume].stripe_bytes / world->shape.block_bytes;
}

/* Stripe 0 is never rotten. */
void rot_avoid(const struct world *world, uint32_t volume, struct block_access *access)
{
    uint64_t blocks = stripe_blocks(world, volume);
    if (is_in_stripe(world, volume, access->first_block / blocks))
        access->first_block %= blocks;
    for (uint64_t next = roundup(access->first_block + 1, blocks);
         next < access->first_block + access->blocks; next += blocks)
        if (is_in_stripe(world, volume, next / blocks))
            access->blocks = (uint32_t)(next - access->first_block);
}

static bool stripe_is_calm(const struct world *world, uint32_t volume, uint64_t stripe)
{
    const struct model *model = &world->models[volume];
    uint64_t blocks = stripe_blocks(world, volume);
    for (uint64_t at = stripe * blocks; at < MIN((stripe + 1) * blocks, model->blocks); at++)
        if (model_is_being_written(model, at) || model_is_being_read(model, at))
            return false;
    return stripe != 0 && !is_in_stripe(world, volume, stripe) &&
           hazard_spares_stripe(&world->hazards[volume], stripe);
}

static uint8_t byte_of(const struct rotten_page *page)
{
    uint8_t byte = 0;
    sim_device_peek(page->device, page->offset_bytes, &byte, 1);
    return byte;
}

/* A zero may lie in an extent that is about to count as unwritten, which would end its rot. */
static bool try_to_plant(struct world *world, const struct media_volume *found, uint32_t role,
                         enum part part)
{
    uint32_t volume = found->volume;
    const struct media_member *member = &found->members[role];
    uint64_t at = sim_random(world->sim, layout_share_bytes(found->layout));
    uint64_t stripe = at / found->layout->chunk_bytes;
    struct rotten_page page = {.device = member->drive->device,
                               .row_bytes = at - at % ROW_BYTES,
                               .in_parity = geometry_is_check(&found->geometry, stripe, role)};
    if (page.in_parity != (part == PART_PARITY) || !media_is_written(member, at) ||
        !stripe_is_calm(world, volume, stripe))
        return false;
    page.offset_bytes = media_locate_row(member, page.row_bytes) + at % ROW_BYTES;
    page.sound_byte = byte_of(&page);
    if (page.sound_byte == 0)
        return false;
    uint8_t flipped = page.sound_byte ^ bit_of((uint32_t)sim_random(world->sim, 8));
    sim_device_poke(page.device, page.offset_bytes, &flipped, 1);
    world->rots[volume].pages[world->rots[volume].count++] = page;
    return true;
}

uint32_t rot_plant(struct world *world, const struct media_volume *found, uint32_t role,
                   enum part part)
{
    struct rot *rot = &world->rots[found->volume];
    /* A migration would copy it, as a rebuild would. */
    if (found->record->scrub.running || found->layout->parity == 0 ||
        !migrator_is_done(world, found->volume))
        return 0;
    uint32_t planted = 0;
    for (uint32_t i = 0;
         i < TRIES_PER_STEP && planted < ROWS_PER_STEP && rot->count < ROTTEN_PAGES_MAX; i++)
        planted += try_to_plant(world, found, role, part);
    rot->findable = rot->count;
    rot->epoch = found->record->epoch;
    return planted;
}

void rot_undo(struct rot *rot, const struct sim_device *device)
{
    for (uint32_t i = rot->count; i-- > 0;) {
        struct rotten_page *page = &rot->pages[i];
        if (page->device != device)
            continue;
        sim_device_poke(page->device, page->offset_bytes, &page->sound_byte, 1);
        *page = rot->pages[--rot->count];
        rot->epoch = 0;
    }
}

static bool is_reported(const struct media_volume *found, const struct rotten_page *page)
{
    const struct scrub_record *scrub = &found->record->scrub;
    uint64_t stripe = page->row_bytes / found->layout->chunk_bytes;
    uint64_t start_bytes = stripe * layout_stripe_bytes(found->layout);
    for (uint32_t i = 0; i < scrub->ranges_count; i++)
        if (scrub->ranges[i].offset_bytes <= start_bytes &&
            start_bytes - scrub->ranges[i].offset_bytes < scrub->ranges[i].length_bytes)
            return true;
    return false;
}

/* NULL if the scrub did right. Told to repair rotten data with one parity, it trusts that data. */
static const char *fault_with(const struct media_volume *found, const struct rotten_page *page)
{
    bool can_tell = found->layout->parity > 1;
    bool consistent = row_is_consistent(found, page->row_bytes);
    if (!can_tell && !found->record->scrub.repair)
        return consistent                  ? "guessed which member is wrong"
               : !is_reported(found, page) ? "did not report the mismatch"
                                           : NULL;
    if (!consistent)
        return "did not mend the mismatch";
    return (can_tell || page->in_parity) && byte_of(page) != page->sound_byte
               ? "mended the wrong member"
               : NULL;
}

static void judge_pages(struct world *world, uint32_t volume)
{
    struct rot *rot = &world->rots[volume];
    struct media *media = media_open(world);
    struct media_volume *found = media_open_volume(media, world, volume);
    for (uint32_t i = rot->count; media_is_sound(found) && i-- > 0;) {
        const char *fault = fault_with(found, &rot->pages[i]);
        if (fault != NULL)
            world_refute(world, CHECK_PARITY, "the scrub of vol%u %s in stripe %" PRIu64,
                         volume + 1, fault, rot->pages[i].row_bytes / found->layout->chunk_bytes);
        if (row_is_consistent(found, rot->pages[i].row_bytes))
            rot->pages[i] = rot->pages[--rot->count];
    }
    media_close_volume(found);
    media_close(media);
}

/*
 * A new owner goes on from the map's totals, which may lack rows that have been mended. Rows that
 * too few members can read count as mismatches too.
 */
void rot_judge_scrub(struct world *world, uint32_t volume)
{
    struct rot *rot = &world->rots[volume];
    const struct map_volume *record = world_volume(world, volume);
    const struct scrub_record *scrub = &record->scrub;
    if (scrub->running || scrub->serial == rot->scrub_serial)
        return;
    world_tell(world,
               "  vol%u is scrubbed: mismatches %" PRIu64 ", repaired %" PRIu64
               ", rewritten %" PRIu64,
               volume + 1, scrub->mismatches, scrub->repaired, scrub->rewritten);
    bool exact = rot->epoch == record->epoch && scrub->serial == rot->scrub_serial + 1;
    if (rot->count > 0)
        judge_pages(world, volume);
    uint32_t mended = rot->findable - rot->count;
    uint64_t lost =
        hazard_excused_rows(&world->hazards[volume]) * ROW_BYTES / world->shape.block_bytes;
    if (scrub->mismatches > rot->findable + lost ||
        (exact && (scrub->mismatches < rot->findable || scrub->repaired != mended)))
        world_refute(world, CHECK_PARITY,
                     "the scrub of vol%u miscounts: it found %" PRIu64 " and repaired %" PRIu64
                     " of %u rotten rows",
                     volume + 1, scrub->mismatches, scrub->repaired, rot->findable);
    rot->scrub_serial = scrub->serial;
    rot->findable = rot->count;
    rot->epoch = record->epoch;
}
