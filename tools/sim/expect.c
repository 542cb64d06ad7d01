#include "tools/sim/expect.h"

#include "tools/sim/workload.h"
#include "tools/units.h"

struct volume_truth {
    uint32_t owner; /* EVERY if there is none */
    bool home;
    struct volume_report report;
};

static uint32_t node_with_id(const struct world *world, uint16_t id)
{
    for (uint32_t i = 0; i < world->map.nodes_count; i++)
        for (uint32_t node = 0; world->map.nodes[i].id == id && node < world->shape.nodes; node++)
            if (strcmp(world->map.nodes[i].name, sim_machine_name(world->machines[node])) == 0)
                return node;
    return EVERY;
}

static struct volume_truth truth_of(const struct world *world, uint32_t volume)
{
    struct volume_truth truth = {.owner = EVERY};
    for (uint32_t i = 0; i < world->map.volumes_count; i++) {
        const struct map_volume *entry = &world->map.volumes[i];
        if (entry->spec.nsid != volume + 1)
            continue;
        truth.owner = node_with_id(world, entry->owner);
        truth.home = entry->owner == entry->home;
        if (truth.owner == EVERY || !sim_running(world->machines[truth.owner]))
            continue;
        const struct world_node *owner = &world->nodes[truth.owner];
        if (!owner->paused && owner->reports[volume].epoch >= entry->epoch)
            truth.report = owner->reports[volume];
    }
    return truth;
}

static bool is_served(const struct world *world, uint32_t volume)
{
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        if (!workload_served(world->hosts[host].workloads[volume]))
            return false;
    return true;
}

static bool holds(const struct world *world, const struct step *step, uint32_t volume)
{
    struct volume_truth truth = truth_of(world, volume);
    switch (step->condition) {
    case CONDITION_ONLINE:
        return truth.report.health == VOLUME_ONLINE;
    case CONDITION_DEGRADED:
        return truth.report.health == VOLUME_DEGRADED;
    case CONDITION_OFFLINE:
        return truth.report.health == VOLUME_OFFLINE;
    case CONDITION_HOME:
        return truth.report.health == VOLUME_ONLINE && truth.report.accessible && truth.home;
    case CONDITION_ON:
        return truth.report.accessible && truth.owner == step->machine;
    case CONDITION_SERVING:
        break;
    }
    return is_served(world, volume);
}

static bool concerns(const struct step *step, uint32_t volume)
{
    return step->volume == EVERY || step->volume == volume;
}

struct expectation expectation_begin(struct world *world, const struct step *step)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        for (uint32_t host = 0; host < world->shape.hosts; host++)
            if (step->condition == CONDITION_SERVING && concerns(step, volume))
                workload_probe(world->hosts[host].workloads[volume]);
    return (struct expectation){step, sim_now_ns(world->sim)};
}

static void fail_on(struct world *world, const struct step *step, uint32_t volume)
{
    char text[STEP_TEXT_BYTES];
    char owner[NAME_BYTES] = "no node";
    struct volume_truth truth = truth_of(world, volume);
    if (truth.owner != EVERY)
        machine_format(&world->shape, truth.owner, owner);
    world_fail(world, "\"%s\" is not met: vol%u is %s on %s%s",
               step_format(&world->shape, step, text), volume + 1,
               volume_health_name(truth.report.health), owner,
               truth.home ? "" : ", away from its home");
}

bool expectation_check(struct world *world, const struct expectation *expectation)
{
    const struct step *step = expectation->step;
    uint64_t now_ns = sim_now_ns(world->sim);
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
        if (!concerns(step, volume) || holds(world, step, volume))
            continue;
        if (now_ns >= expectation_deadline_ns(expectation))
            fail_on(world, step, volume);
        return false;
    }
    char text[STEP_TEXT_BYTES];
    world_tell(world, "%s: met after %s", step_format(&world->shape, step, text),
               TIME_TEXT(now_ns - expectation->began_ns));
    return true;
}

bool volume_is_at_rest(const struct world *world, uint32_t volume)
{
    bool just_mended = (world->just_mended >> volume & 1) != 0;
    for (uint32_t host = 0; host < world->shape.hosts && !just_mended; host++)
        if (!workload_idle(world->hosts[host].workloads[volume]))
            return false;
    return truth_of(world, volume).report.health == VOLUME_ONLINE;
}
