/*
 * An adopted volume is copied from its source a **grain** at a time: one stripe, or several if the
 * source is large. Its **record** has a bit for each grain that is copied, and lies in stripes of
 * the volume beyond what hosts see, so it is fenced and protected like their data.
 *
 * To copy a grain again would undo what hosts have written since. So the record is kept twice, the
 * copies are written one after the other, and hosts may touch a grain only once both have its bit.
 */
#pragma once

#include "proto/map.h"
#include "proto/states.h"

enum {
    GRAINS_MAX = 1 << 23,
    RECORD_PAGE_BYTES = 4096,
    GRAINS_PER_PAGE = RECORD_PAGE_BYTES * 8,
    RECORD_COPIES = 2,
};

/* In this order. The members know each stage before the owner acts on it. */
enum adoption_stage {
    ADOPT_STAGE_COPY,
    ADOPT_STAGE_WIPE, /* the record, so that the volume may grow over it */
    ADOPT_STAGE_OVER, /* or it never had a source */
};

static inline enum adoption_stage adoption_stage(const struct volume_spec *spec)
{
    if (spec->source.size_bytes == 0)
        return ADOPT_STAGE_OVER;
    return spec->source.node[0] != '\0' ? ADOPT_STAGE_COPY : ADOPT_STAGE_WIPE;
}

/* Only its source's node can copy it. */
static inline bool adoption_pins_owner(const struct volume_spec *spec)
{
    return adoption_stage(spec) == ADOPT_STAGE_COPY && !spec->source.given_up;
}

static inline bool adoption_lacks_source(enum adoption_state state)
{
    return state == ADOPTION_NO_SOURCE || state == ADOPTION_OTHER_SOURCE;
}

/* A map that was rolled back can be changed until its revisions pass those of the members. */
static inline bool spec_is_later(const struct volume_spec *spec, const struct volume_spec *other)
{
    return spec->revision > other->revision || adoption_stage(spec) > adoption_stage(other);
}

struct adoption_plan {
    uint64_t grain_bytes;
    uint32_t grains;
    uint32_t pages; /* of one copy of the record */
    uint32_t stripes_per_copy;
    uint64_t first_stripe; /* of the record */
    uint64_t end_stripe;
};

/* From the volume's size and its stripe's. */
struct adoption_plan adoption_plan(const struct volume_spec *spec);

/* Whether the source, if there is one, agrees with the volume, and its record fits. */
bool adoption_check(const struct volume_spec *spec);

/* Whether it is the same device with the same content, as far as both could be read. */
bool source_is_same(const struct adopted_source *known, const struct adopted_source *found);
