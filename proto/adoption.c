#include "proto/adoption.h"

#include <sys/param.h>

struct adoption_plan adoption_plan(const struct volume_spec *spec)
{
    uint64_t stripe_bytes = layout_stripe_bytes(&spec->layout);
    struct adoption_plan plan = {.first_stripe = howmany(spec->size_bytes, stripe_bytes)};
    plan.grain_bytes = howmany(plan.first_stripe, GRAINS_MAX) * stripe_bytes;
    plan.grains = (uint32_t)howmany(spec->size_bytes, plan.grain_bytes);
    plan.pages = howmany(plan.grains, GRAINS_PER_PAGE);
    plan.stripes_per_copy =
        (uint32_t)howmany((uint64_t)plan.pages * RECORD_PAGE_BYTES, stripe_bytes);
    plan.end_stripe = plan.first_stripe + (uint64_t)RECORD_COPIES * plan.stripes_per_copy;
    return plan;
}

bool adoption_check(const struct volume_spec *spec)
{
    const struct adopted_source *source = &spec->source;
    if (adoption_stage(spec) == ADOPT_STAGE_OVER)
        return source->node[0] == '\0';
    return source->size_bytes <= spec->size_bytes &&
           spec->size_bytes - source->size_bytes < spec->block_bytes &&
           adoption_plan(spec).end_stripe <= spec->layout.stripes;
}

bool source_is_same(const struct adopted_source *known, const struct adopted_source *found)
{
    uint32_t compared = 0;
    for (uint32_t i = 0; i < MIN(known->samples_count, found->samples_count); i++) {
        if (known->samples[i] == 0 || found->samples[i] == 0)
            continue;
        if (known->samples[i] != found->samples[i])
            return false;
        compared++;
    }
    return compared > 0 && known->size_bytes == found->size_bytes &&
           known->modified_ns == found->modified_ns;
}
