#include "raid/scrub.h"

#include "raid/parity.h"

#include <string.h>

struct rows {
    uint32_t start_bytes;
    uint32_t height_bytes;
};

static uint8_t *content_of(const struct scrub_sample *sample, uint32_t role, struct rows rows)
{
    size_t index = count_bits(sample->roles & bits_below(role));
    return sample->content + index * sample->height_bytes + rows.start_bytes;
}

static bool agree(const struct geometry *geometry, const struct scrub_sample *sample,
                  uint32_t roles, struct rows rows)
{
    struct plan plan = {.reads = plan_sources(geometry, sample->stripe, roles)};
    plan.sums = roles & ~plan.reads;
    void *inputs[MEMBERS_MAX];
    void *outputs[PARITY_MAX];
    size_t count = 0;
    EACH_BIT (role, plan.reads)
        inputs[count++] = content_of(sample, role, rows);
    for (count = 0; count < count_bits(plan.sums); count++)
        outputs[count] = sample->scratch + count * sample->height_bytes;
    struct recipe recipe;
    code_recipe(geometry, sample->stripe, &plan, NULL, false, &recipe);
    parity_compute(&recipe, inputs, outputs, rows.height_bytes);
    count = 0;
    EACH_BIT (role, plan.sums)
        if (memcmp(outputs[count++], content_of(sample, role, rows), rows.height_bytes) != 0)
            return false;
    return true;
}

/* With one member to spare, any could be the wrong one. With two, only one can be. */
static uint32_t culprit_of(const struct geometry *geometry, const struct scrub_sample *sample,
                           struct rows block)
{
    if (count_bits(sample->roles) < geometry->grouping.data + 2)
        return 0;
    EACH_BIT (role, sample->roles)
        if (agree(geometry, sample, sample->roles & ~bit_of(role), block))
            return bit_of(role);
    return 0;
}

struct scrub_finding scrub_judge(const struct geometry *geometry, const struct scrub_sample *sample)
{
    struct scrub_finding finding = {0};
    if (agree(geometry, sample, sample->roles, (struct rows){0, sample->height_bytes}))
        return finding;
    struct rows block = {0, sample->block_bytes};
    for (; block.start_bytes < sample->height_bytes; block.start_bytes += block.height_bytes) {
        bool sound = agree(geometry, sample, sample->roles, block);
        uint32_t culprit = sound ? 0 : culprit_of(geometry, sample, block);
        if (finding.height_bytes > 0 && (sound || culprit != finding.culprit))
            break;
        if (finding.height_bytes == 0)
            finding = (struct scrub_finding){.row_bytes = block.start_bytes, .culprit = culprit};
        finding.height_bytes += sound ? 0 : block.height_bytes;
    }
    return finding;
}
