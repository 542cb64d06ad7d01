#include "tools/sim/damage.h"

#include "proto/codec.h"
#include "tools/sim/row.h"

enum {
    SPOILT_ROWS_ONE_IN = 6,
    FLIPPED_BYTE = 40, /* under the checksum of every kind of record */
};

struct vandal {
    struct world *world;
    const struct step *step;
    struct sim_device *device;
    uint32_t pages;
};

static bool is_in_chunks(enum part part)
{
    return part == PART_DATA || part == PART_PARITY || part == PART_TORN;
}

static void spoil_page(struct vandal *vandal, struct spoilt_page page)
{
    vandal->pages++;
    sim_device_spoil(page.device, page.offset_bytes);
    *RECORD_APPEND(vandal->world, spoilt_pages) = page;
}

static void harm_page(struct vandal *vandal, uint64_t offset_bytes)
{
    if (vandal->step->action == ACTION_SPOIL) {
        spoil_page(vandal,
                   (struct spoilt_page){.device = vandal->device, .offset_bytes = offset_bytes});
        return;
    }
    vandal->pages++;
    uint8_t byte = 0;
    sim_device_peek(vandal->device, offset_bytes + FLIPPED_BYTE, &byte, 1);
    byte ^= 1;
    sim_device_poke(vandal->device, offset_bytes + FLIPPED_BYTE, &byte, 1);
}

/* Never the last good copy: on one drive it is always the same one, and only while both are good.
 */
static void harm_one_copy(struct vandal *vandal, uint64_t offset_bytes, uint64_t copy_bytes,
                          const struct schema *schema)
{
    uint64_t copy = (vandal->world->options->seed + vandal->step->machine) % 2;
    void *record = allocate(1, schema->size_bytes);
    if (media_read_twin(vandal->device, offset_bytes, copy_bytes, schema, record) == 2)
        harm_page(vandal, offset_bytes + copy * copy_bytes);
    record_free(schema, record);
    free(record);
}

static bool is_target(struct vandal *vandal, const struct media_volume *found, uint32_t slot,
                      uint64_t offset_bytes)
{
    const struct step *step = vandal->step;
    uint64_t stripe = offset_bytes / found->geometry.chunk_bytes;
    if (!media_is_written(&found->members[slot], offset_bytes) ||
        adoptee_needs_stripe(vandal->world, found->record, stripe) ||
        geometry_is_check(&found->geometry, stripe, slot_role(slot)) != (step->part == PART_PARITY))
        return false;
    if (step->part == PART_TORN)
        return media_is_sound(found) && !row_is_consistent(found, offset_bytes);
    return step->action == ACTION_CORRUPT ||
           sim_random(vandal->world->sim, SPOILT_ROWS_ONE_IN) == 0;
}

static void harm_chunks(struct vandal *vandal, const struct media_volume *found, uint32_t slot)
{
    struct world *world = vandal->world;
    struct hazard *hazard = lineage_hazard(world, found->volume, &found->layout->uuid);
    for (uint64_t at = 0; at < layout_share_bytes(found->layout); at += ROW_BYTES) {
        if (!is_target(vandal, found, slot, at))
            continue;
        uint64_t offset_bytes = media_locate_row(&found->members[slot], at);
        if (vandal->step->action == ACTION_SPOIL) {
            spoil_page(vandal,
                       (struct spoilt_page){vandal->device, offset_bytes, true, found->volume,
                                            hazard->layout, found->members[slot].place->uuid, at,
                                            slot_role(slot)});
            hazard_spoil(hazard, at, slot_role(slot));
        } else {
            harm_page(vandal, offset_bytes);
        }
    }
}

/* The member cannot be trusted once its node has read these. */
static void ruin_records(struct vandal *vandal, const struct layout *layout,
                         const struct media_member *member)
{
    struct world *world = vandal->world;
    if (vandal->step->part == PART_SUPERBLOCKS) {
        harm_page(vandal, media_locate(member, 0));
        harm_page(vandal, media_locate(member, SUPERBLOCK_COPY_BYTES));
    } else if (vandal->step->part == PART_MAPS) {
        bool regions = sim_random(world->sim, 2) == 0;
        harm_page(vandal,
                  media_locate(member, regions ? REGIONS_OFFSET_BYTES : EXTENTS_OFFSET_BYTES));
    } else {
        uint32_t lane = (uint32_t)sim_random(world->sim, layout->lanes);
        harm_page(vandal, media_locate(member, layout_journal_offset_bytes(layout, lane)));
    }
    world->records_harmed = true;
    world->nodes[vandal->step->machine].has_unread_harm = true;
}

static void harm_volume(struct vandal *vandal, const struct media *media,
                        const struct map_volume *record)
{
    struct media_volume *found = media_open_record(media, vandal->world, record);
    EACH_BIT (slot, layout_slots(found->layout)) {
        const struct media_member *member = &found->members[slot];
        if (!member->sound || member->drive->device != vandal->device)
            continue;
        if (vandal->step->action == ACTION_ROT)
            vandal->pages += rot_plant(vandal->world, found, slot, vandal->step->part);
        else if (is_in_chunks(vandal->step->part))
            harm_chunks(vandal, found, slot);
        else if (vandal->step->part == PART_SUPERBLOCK)
            harm_one_copy(vandal, media_locate(member, 0), SUPERBLOCK_COPY_BYTES,
                          member_superblock_schema());
        else
            ruin_records(vandal, found->layout, member);
    }
    media_close_volume(found);
}

static void harm_members(struct vandal *vandal)
{
    struct media *media = media_open(vandal->world);
    for (uint32_t volume = 0; volume < vandal->world->shape.volumes; volume++) {
        const struct map_volume *destination = lineage_destination(vandal->world, volume);
        harm_volume(vandal, media, world_volume(vandal->world, volume));
        if (destination != NULL)
            harm_volume(vandal, media, destination);
    }
    media_close(media);
}

void damage_apply(struct world *world, const struct step *step)
{
    struct vandal vandal = {world, step, world->nodes[step->machine].drives[step->drive], 0};
    if (step->part == PART_LABEL && step->action != ACTION_ROT)
        harm_one_copy(&vandal, 0, LABEL_COPY_BYTES, drive_label_schema());
    else
        harm_members(&vandal);
    world_tell(world, "  pages hit: %u", vandal.pages);
}

static struct hazard *hazard_of(const struct world *world, const struct spoilt_page *page)
{
    return page->in_chunks ? lineage_hazard(world, page->volume, &page->layout) : NULL;
}

bool damage_remains(const struct world *world, uint32_t volume)
{
    for (uint32_t i = 0; i < world->spoilt_pages_count; i++) {
        const struct spoilt_page *page = &world->spoilt_pages[i];
        if (hazard_of(world, page) == &world->hazards[volume] &&
            sim_device_is_spoiled(page->device, page->offset_bytes))
            return true;
    }
    return false;
}

static void rewrite_page(const struct spoilt_page *spoilt)
{
    uint8_t page[ROW_BYTES];
    sim_device_peek(spoilt->device, spoilt->offset_bytes, page, sizeof(page));
    sim_device_poke(spoilt->device, spoilt->offset_bytes, page, sizeof(page));
}

/* A role may have been spoilt on its holder and on its newcomer, so what stays is noted anew. */
void damage_mend(struct world *world, uint32_t node, uint32_t drive, bool chunks)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        rot_undo(&world->rots[volume], world->nodes[node].drives[drive]);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < world->spoilt_pages_count; i++) {
        const struct spoilt_page *page = &world->spoilt_pages[i];
        if (page->device != world->nodes[node].drives[drive] || (!chunks && page->in_chunks)) {
            world->spoilt_pages[kept++] = *page;
            continue;
        }
        rewrite_page(page);
        if (page->in_chunks)
            hazard_mend(hazard_of(world, page), page->row_bytes, page->role);
    }
    world->spoilt_pages_count = kept;
    for (uint32_t i = 0; i < kept; i++) {
        const struct spoilt_page *page = &world->spoilt_pages[i];
        if (page->in_chunks)
            hazard_spoil(hazard_of(world, page), page->row_bytes, page->role);
    }
}

void damage_erase(const struct world *world, const struct uuid *member)
{
    for (uint32_t i = 0; i < world->spoilt_pages_count; i++)
        if (uuid_equal(&world->spoilt_pages[i].member, member))
            rewrite_page(&world->spoilt_pages[i]);
}
