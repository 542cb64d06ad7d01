#include "tools/sim/gauge.h"

#include "actors/view.h"
#include "cluster/volume_limits.h"
#include "proto/codec.h"
#include "tools/sim/world.h"
#include "tools/units.h"

#include <inttypes.h>

enum {
    LIMIT_SLACK_PERCENT = 5,
    FED_PARTS = 40, /* a heavy volume's floor is 1/32, and a probe takes a little more */
};

static uint64_t bucket_end_ns(uint32_t bucket)
{
    return ((uint64_t)(GAUGE_STEPS + bucket % GAUGE_STEPS + 1) << bucket / GAUGE_STEPS) /
           GAUGE_STEPS;
}

void gauge_note(struct gauge *gauge, uint64_t bytes, uint64_t latency_ns)
{
    uint32_t doublings = 63 - __builtin_clzll(latency_ns | 1);
    uint64_t bucket =
        doublings * GAUGE_STEPS + (latency_ns * GAUGE_STEPS >> doublings) % GAUGE_STEPS;
    gauge->commands++;
    gauge->bytes += bytes;
    gauge->latencies[MIN(bucket, GAUGE_BUCKETS - 1)]++;
}

void gauge_begin(struct gauge *gauge)
{
    *gauge = (struct gauge){.timed_p99_ns = gauge->timed_p99_ns, .timed_iops = gauge->timed_iops};
}

static uint64_t p99_ns(const struct gauge *gauge)
{
    uint32_t bucket = 0;
    for (uint64_t below = gauge->latencies[0]; below * 100 < gauge->commands * 99;)
        below += gauge->latencies[++bucket];
    return bucket_end_ns(bucket);
}

/* Of whichever limit is the nearer. */
static uint64_t percent_of_limit(const struct volume_limits *limits, uint64_t iops,
                                 uint64_t bytes_per_second)
{
    return MAX(limits->iops == 0 ? 0 : iops * 100 / limits->iops,
               limits->bytes_per_second == 0 ? 0
                                             : bytes_per_second * 100 / limits->bytes_per_second);
}

void gauge_judge(struct world *world, const struct step *step, uint32_t volume)
{
    struct gauge *gauge = &world->gauges[volume];
    const struct volume_limits *limits = &world_volume(world, volume)->limits;
    uint64_t elapsed_us = MAX(step->within_ns / MICROSECOND_NS, 1);
    uint64_t iops = gauge->commands * 1000000 / elapsed_us;
    uint64_t bytes_per_second = gauge->bytes * 1000000 / elapsed_us;
    uint64_t percent = percent_of_limit(limits, iops, bytes_per_second);
    struct problem found;
    refuse(&found, "vol%u had %" PRIu64 " IOPS, %s a second and a p99 of %s, under %s", volume + 1,
           iops, SIZE_TEXT(bytes_per_second), TIME_TEXT(p99_ns(gauge)), LIMITS_TEXT(limits));
    world_tell(world, "%s", found.text);

    bool met = gauge->commands > 0;
    if (step->condition == CONDITION_AT_LIMIT) {
        met &= percent >= 100 - LIMIT_SLACK_PERCENT && percent < 100 + LIMIT_SLACK_PERCENT;
    } else if (step->condition == CONDITION_PROMPT) {
        met &= p99_ns(gauge) <= 2 * gauge->timed_p99_ns;
    } else if (step->condition == CONDITION_FED) {
        met &= gauge->timed_iops > 0 && iops * FED_PARTS >= gauge->timed_iops;
    } else {
        gauge->timed_p99_ns = p99_ns(gauge);
        gauge->timed_iops = iops;
    }
    char text[STEP_TEXT_BYTES];
    if (!met)
        world_fail(world, "\"%s\" is not met: %s", step_format(&world->shape, step, text),
                   found.text);
}

bool gauge_limits_are_in_force(const struct world *world, uint32_t volume)
{
    const struct map_volume *record = world_volume(world, volume);
    uint32_t owner = world_node_with_id(world, record->owner);
    if (owner == EVERY || !sim_running(world->machines[owner]))
        return false;
    const struct core_view *view = world->nodes[owner].cores[0]->context;
    const struct map_volume *known = map_volume(&view->node_view->map, &record->spec.uuid);
    return known != NULL && record_equal(volume_limits_schema(), &known->limits,
                                         &world->wishes.volumes[volume].limits);
}
