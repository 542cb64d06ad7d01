#include "raid/worklist.h"

#include "raid/pages.h"

static uint32_t extent_words(const struct layout *layout)
{
    return howmany(layout_extents(layout), 32);
}

uint32_t maps_bytes(const struct layout *layout)
{
    return sizeof(struct maps_header) +
           (layout_regions(layout) + extent_words(layout)) * sizeof(uint32_t);
}

void worklist_init(struct worklist *list, const struct layout *layout, enum activity activity,
                   slot_set targets)
{
    worklist_free(list);
    *list = (struct worklist){
        .layout = layout,
        .activity = activity,
        .targets = targets,
        .stripes = layout->stripes,
        .regions = pages_allocate(layout_regions(layout) * sizeof(uint32_t)),
        .extents = pages_allocate(extent_words(layout) * sizeof(uint32_t)),
    };
}

void worklist_free(struct worklist *list)
{
    free(list->regions);
    free(list->extents);
    list->regions = list->extents = NULL;
}

void worklist_add_maps(struct worklist *list, uint32_t slot, const void *answer)
{
    const struct maps_header *header = answer;
    const uint32_t *words = (const void *)(header + 1);
    list->checkpoints[slot] =
        (struct checkpoint){header->checkpoint_stripes, header->checkpoint_stamp};
    for (uint32_t i = 0; i < layout_regions(list->layout); i++, words++)
        list->regions[i] = ((list->regions[i] | *words) & REGION_DIRTY) |
                           MAX(list->regions[i] & REGION_STAMP, *words & REGION_STAMP);
    for (uint32_t i = 0; i < extent_words(list->layout); i++, words++)
        list->extents[i] |= *words;
}

/* The stripes of one grain all have the same needs. Gives the first stripe of the next. */
static uint64_t grain_end(const struct worklist *list, uint64_t stripe)
{
    const struct layout *layout = list->layout;
    uint64_t stripes = MIN(layout->region_bytes, layout->extent_bytes) / layout->chunk_bytes;
    return (stripe | (stripes - 1)) + 1;
}

void worklist_copy_again(struct worklist *list, uint64_t start_bytes, uint64_t end_bytes)
{
    const struct layout *layout = list->layout;
    uint64_t stripe_bytes = layout_stripe_bytes(layout);
    uint64_t end = MIN(howmany(end_bytes, stripe_bytes), list->stripes);
    for (uint64_t stripe = start_bytes / stripe_bytes; stripe < end;
         stripe = grain_end(list, stripe))
        list->regions[layout_region_at(layout, stripe * layout->chunk_bytes)] |= REGION_STAMP;
}

/* A destination may have content where the volume has none, but only if it missed the discard. */
static bool needs_copy(const struct worklist *list, uint64_t stripe, bool written, uint32_t stamp,
                       bool by_watermark)
{
    bool passed =
        by_watermark && MIN(grain_end(list, stripe), list->stripes) <= list->copied.stripes;
    return passed ? stamp >= list->copied.stamp : written || stamp != 0;
}

static slot_set needs_of(const struct worklist *list, uint64_t stripe, bool by_checkpoints)
{
    uint64_t offset_bytes = stripe * list->layout->chunk_bytes;
    uint64_t extent = offset_bytes >> __builtin_ctzll(list->layout->extent_bytes);
    uint32_t word = list->regions[layout_region_at(list->layout, offset_bytes)];
    bool written = has_bit(list->extents[extent / 32], extent % 32);
    if (list->activity == ACTIVITY_MIGRATE)
        return needs_copy(list, stripe, written, word & REGION_STAMP, by_checkpoints)
                   ? list->targets
                   : 0;
    if (!written)
        return 0;
    if (list->activity != ACTIVITY_REBUILD)
        return list->activity == ACTIVITY_SCRUB || (word & REGION_DIRTY) != 0 ? list->targets : 0;
    slot_set slots = 0;
    EACH_BIT (slot, list->targets) {
        const struct checkpoint *checkpoint = &list->checkpoints[slot];
        bool passed = by_checkpoints && grain_end(list, stripe) <= checkpoint->stripes;
        if ((word & REGION_STAMP) >= (passed ? checkpoint->stamp : list->stale_since[slot]))
            slots |= bit_of(slot);
    }
    return slots;
}

bool worklist_next(const struct worklist *list, uint64_t *stripe, slot_set *slots)
{
    for (; *stripe < list->stripes; *stripe = grain_end(list, *stripe)) {
        *slots = needs_of(list, *stripe, true);
        if (*slots != 0)
            return true;
    }
    return false;
}

struct work_count worklist_count(const struct worklist *list, uint64_t first_stripe)
{
    struct work_count count = {0};
    for (uint64_t stripe = 0, end = 0; stripe < list->stripes; stripe = end) {
        end = MIN(grain_end(list, stripe), stripe < first_stripe ? first_stripe : list->stripes);
        if (stripe >= first_stripe && needs_of(list, stripe, true) != 0)
            count.stripes_left += end - stripe;
        else if (needs_of(list, stripe, false) != 0)
            count.stripes_done += end - stripe;
    }
    return count;
}
