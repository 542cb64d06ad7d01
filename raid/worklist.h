/* Which stripes need work in the background, by the union of the members' maps. It owns its lists.
 */
#pragma once

#include "proto/states.h"
#include "raid/superblock.h"

/* The answer to MEMBER_READ_MAPS: this, a word per region, and a bit per extent that has content.
 */
struct maps_header {
    uint64_t checkpoint_stripes;
    uint32_t checkpoint_stamp;
    uint32_t reserved;
};

uint32_t maps_bytes(const struct layout *layout);

struct worklist {
    const struct layout *layout; /* borrowed */
    enum activity activity;
    slot_set targets; /* the members to rebuild, or else to work on */
    uint32_t *regions;
    uint32_t *extents;
    uint32_t stale_since[SLOTS_MAX]; /* 0 for a member that needs everything */
    struct checkpoint checkpoints[SLOTS_MAX];
    struct watermark copied; /* for a migration */
    uint64_t stripes;        /* the layout's, unless the caller wants fewer */
};

/* Frees what it held before. */
void worklist_init(struct worklist *list, const struct layout *layout, enum activity activity,
                   slot_set targets);
void worklist_free(struct worklist *list);

void worklist_add_maps(struct worklist *list, uint32_t slot, const void *answer);

/* For a migration, after the maps: these bytes of the volume, whatever its watermark says. */
void worklist_copy_again(struct worklist *list, uint64_t start_bytes, uint64_t end_bytes);

/* The first stripe from here on that needs work, and on which targets. False if none is left. */
bool worklist_next(const struct worklist *list, uint64_t *stripe, slot_set *slots);

struct work_count {
    uint64_t stripes_left;
    uint64_t stripes_done; /* those before `first_stripe`, or that checkpoints have spared */
};

struct work_count worklist_count(const struct worklist *list, uint64_t first_stripe);
