#include "tools/sim/expect.h"

#include "cluster/map.h"
#include "cluster/rebalance.h"
#include "tools/sim/damage.h"
#include "tools/sim/errand.h"
#include "tools/sim/rebalancer.h"
#include "tools/sim/workload.h"
#include "tools/units.h"

#define STATUS_EVERY_NS (100 * MILLISECOND_NS)

struct volume_truth {
    uint32_t owner; /* EVERY if there is none */
    bool home;      /* or with its source */
    bool whole;     /* online, with just the members and the size that the map gives it */
    struct volume_report report;
};

static struct volume_truth truth_of(const struct world *world, uint32_t volume)
{
    const struct map_volume *record = world_volume(world, volume);
    struct volume_truth truth = {.owner = world_node_with_id(world, record->owner),
                                 .home = record->owner == record->home};
    if (record->spec.source.node[0] != '\0')
        truth.home = truth.owner + 1 == world->shape.source_node;
    if (truth.owner == EVERY || !sim_running(world->machines[truth.owner]))
        return truth;
    const struct world_node *owner = &world->nodes[truth.owner];
    if (owner->reports[volume].epoch >= record->epoch)
        truth.report = owner->reports[volume];
    if (owner->paused)
        truth.report.health = VOLUME_OFFLINE;
    truth.whole = truth.report.health == VOLUME_ONLINE &&
                  record->spec.layout.newcomers_count == 0 &&
                  truth.report.revision == record->spec.revision;
    return truth;
}

static enum volume_health destination_health(const struct world *world, uint32_t volume)
{
    const struct map_volume *record = lineage_destination(world, volume);
    uint32_t owner = record != NULL ? world_node_with_id(world, record->owner) : EVERY;
    if (owner == EVERY || !sim_running(world->machines[owner]) || world->nodes[owner].paused)
        return VOLUME_OFFLINE;
    const struct volume_report *report = &world->nodes[owner].destinations[volume].report;
    if (report->epoch < record->epoch || report->revision != record->spec.revision ||
        record->phase != PHASE_ACTIVE)
        return VOLUME_OFFLINE;
    return record->spec.layout.newcomers_count > 0 ? VOLUME_REBUILDING : report->health;
}

static bool migration_holds(const struct world *world, enum condition condition, uint32_t volume)
{
    const struct map_volume *destination = lineage_destination(world, volume);
    switch (condition) {
    case CONDITION_MIGRATING:
        return destination != NULL;
    case CONDITION_COPYING:
        return destination_health(world, volume) == VOLUME_ONLINE;
    case CONDITION_RESUMABLE:
        return destination != NULL && destination->copied.stripes > 0;
    case CONDITION_IN_STEP:
        return lineage_is_in_step(world, volume);
    case CONDITION_MIGRATED:
        return migrator_has_succeeded(world, volume);
    default:
        return migrator_is_done(world, volume);
    }
}

static bool all_hosts(const struct world *world, uint32_t volume,
                      bool (*test)(const struct workload *))
{
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        if (!test(world->hosts[host].workloads[volume]))
            return false;
    return true;
}

static bool only_owner_is_optimized(const struct world *world, const struct map_volume *record)
{
    uint32_t owner = world_node_with_id(world, record->owner);
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        if (world_says_optimized(world, node, record->spec.nsid) != (node == owner))
            return false;
    return true;
}

/* `all` takes in the volumes that get no load, which are judged along with the first. */
static bool is_optimized(const struct world *world, const struct step *step, uint32_t volume)
{
    for (uint32_t i = 0; step->volume == EVERY && volume == 0 && i < world->map.volumes_count; i++)
        if (volume_is_shown(&world->map.volumes[i]) &&
            !only_owner_is_optimized(world, &world->map.volumes[i]))
            return false;
    return only_owner_is_optimized(world, world_volume(world, volume));
}

static bool status_holds(const struct world *world, const struct expectation *expectation)
{
    const struct step *step = expectation->step;
    if (world->status.as_of_ns < expectation->began_ns)
        return false;
    if (step->condition >= CONDITION_WORKING)
        return world->status.drives[step->machine][step->drive] ==
               (step->condition == CONDITION_WORKING ? DRIVE_OK : DRIVE_FAILED);
    return world->status.health == (step->condition == CONDITION_OK ? HEALTH_OK : HEALTH_WARNING);
}

static bool drive_is_empty(const struct world *world, const struct step *step)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        if (world_slots_on(world, world_volume(world, volume), step->machine, step->drive) != 0)
            return false;
    return true;
}

/* Whether a limit, an objective or a rebalance has had its effect. */
static bool wish_holds(const struct world *world, const struct expectation *expectation,
                       uint32_t volume)
{
    switch (expectation->step->condition) {
    case CONDITION_LIMITED:
        return gauge_limits_are_in_force(world, volume);
    case CONDITION_READ_LOCALLY:
        return workload_idle(world->hosts[0].workloads[volume]) &&
               world->reads.local > expectation->reads.local &&
               world->reads.remote == expectation->reads.remote;
    case CONDITION_PLACED:
        return aim_is_met(world, volume) &&
               world_volume(world, volume)->spec.layout.newcomers_count == 0;
    case CONDITION_REBALANCING:
        return rebalance_is_under_way(&world->map);
    default:
        return rebalancer_has_evened_out(world);
    }
}

static bool holds(const struct world *world, const struct expectation *expectation, uint32_t volume)
{
    const struct step *step = expectation->step;
    if (step->condition >= CONDITION_MIGRATING && step->condition <= CONDITION_STEADY)
        return migration_holds(world, step->condition, volume);
    struct volume_truth truth = truth_of(world, volume);
    switch (step->condition) {
    case CONDITION_ONLINE:
        return truth.report.health == VOLUME_ONLINE;
    case CONDITION_UNHARMED:
        return truth.report.health == VOLUME_ONLINE &&
               truth.report.epoch == expectation->epochs[volume];
    case CONDITION_DEGRADED:
        return truth.report.health == VOLUME_DEGRADED;
    case CONDITION_OFFLINE:
        return truth.report.health == VOLUME_OFFLINE;
    case CONDITION_HOME:
        return truth.whole && truth.report.accessible && truth.home &&
               (lineage_destination(world, volume) == NULL ||
                destination_health(world, volume) == VOLUME_ONLINE);
    case CONDITION_ON:
        return truth.report.accessible && truth.owner == step->machine;
    case CONDITION_OPTIMIZED:
        return is_optimized(world, step, volume);
    case CONDITION_CONNECTED:
        return truth.report.accessible &&
               world->nodes[truth.owner].host_connected_ns <= expectation->began_ns;
    case CONDITION_SERVING:
        return all_hosts(world, volume, workload_served);
    case CONDITION_REBUILDING:
        return truth.report.health == VOLUME_REBUILDING;
    case CONDITION_MOVING:
        return world_volume(world, volume)->spec.layout.newcomers_count > 0;
    case CONDITION_PROMOTED:
        return truth.report.promoted != 0;
    case CONDITION_RECOVERING:
        return world->recoveries[volume] > expectation->recoveries[volume];
    case CONDITION_RELEASED:
    case CONDITION_ADOPTED:
        return adoptee_holds(world, step->condition, volume);
    case CONDITION_RECOVERED:
        return !world->store_loss.lost;
    case CONDITION_SCRUBBED:
        return !world->wishes.volumes[volume].scrub && !world_volume(world, volume)->scrub.running;
    case CONDITION_READABLE:
        return !damage_remains(world, volume);
    case CONDITION_GROWN:
        return all_hosts(world, volume, workload_knows_size);
    case CONDITION_VERIFIED:
    case CONDITION_WRITTEN:
        return workload_idle(world->hosts[0].workloads[volume]);
    case CONDITION_LIMITED:
    case CONDITION_READ_LOCALLY:
    case CONDITION_PLACED:
    case CONDITION_REBALANCING:
    case CONDITION_BALANCED:
        return wish_holds(world, expectation, volume);
    case CONDITION_EMPTY:
        return drive_is_empty(world, step);
    case CONDITION_GONE:
        return world_drive(world, step->machine, step->drive) == NULL;
    case CONDITION_CLEAN:
        return truth.home &&
               (truth.report.health == VOLUME_ONLINE || truth.report.health == VOLUME_OFFLINE);
    default:
        return step->condition >= CONDITION_DRAINED ? maintenance_holds(world, step)
                                                    : status_holds(world, expectation);
    }
}

static bool concerns(const struct step *step, uint32_t volume)
{
    return step->volume == EVERY || step->volume == volume;
}

struct expectation expectation_begin(struct world *world, const struct step *step)
{
    struct expectation expectation = {step, .began_ns = sim_now_ns(world->sim),
                                      .reads = world->reads};
    memcpy(expectation.recoveries, world->recoveries, sizeof(world->recoveries));
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
        expectation.epochs[volume] = world->served_epochs[volume];
        for (uint32_t host = 0; host < world->shape.hosts; host++)
            if (step->condition == CONDITION_SERVING && concerns(step, volume))
                workload_probe(world->hosts[host].workloads[volume]);
        if ((step->condition == CONDITION_VERIFIED || step->condition == CONDITION_READ_LOCALLY) &&
            concerns(step, volume))
            workload_sweep(world->hosts[0].workloads[volume], SWEEP_READ);
        if (condition_is_gauged(step->condition) && concerns(step, volume))
            gauge_begin(&world->gauges[volume]);
        if (step->condition == CONDITION_WRITTEN && concerns(step, volume))
            workload_sweep(world->hosts[0].workloads[volume], SWEEP_WRITE);
    }
    return expectation;
}

static bool store_is_down(const struct world *world)
{
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        if (!world->nodes[node].cut_from_store)
            return false;
    return true;
}

static void describe_unmet(const struct world *world, const struct step *step, uint32_t volume,
                           struct problem *problem)
{
    char text[STEP_TEXT_BYTES];
    char owner[NAME_BYTES] = "no node";
    struct volume_truth truth = truth_of(world, volume);
    if (truth.owner != EVERY)
        machine_format(&world->shape, truth.owner, owner);
    refuse(problem, "\"%s\" is not met", step_format(&world->shape, step, text));
    if (step->condition < CONDITION_OK)
        refuse(problem, "%s: vol%u is %s on %s%s", problem->text, volume + 1,
               volume_health_name(truth.report.health), owner,
               truth.home ? "" : ", away from its home");
}

static void fail_on(struct world *world, const struct step *step, uint32_t volume)
{
    struct problem problem;
    describe_unmet(world, step, volume, &problem);
    if (step->condition == CONDITION_HOME || step->condition == CONDITION_GROWN ||
        step->condition == CONDITION_UNHARMED || step->condition == CONDITION_STEADY ||
        step->condition == CONDITION_ADOPTED || step->condition == CONDITION_BALANCED ||
        step->condition >= CONDITION_EMPTY)
        world_refute(world, CHECK_HEALING, "%s", problem.text);
    else if (step->condition == CONDITION_RECOVERED)
        world_refute(world, CHECK_DRIVES, "%s", problem.text);
    else if (step->condition == CONDITION_SERVING)
        world_refute(world, store_is_down(world) ? CHECK_DRIVES : CHECK_NO_ERROR, "%s",
                     problem.text);
    else
        world_fail(world, "%s", problem.text);
}

static void ask_for_status(struct world *world)
{
    if (sim_now_ns(world->sim) < world->status.asked_ns + STATUS_EVERY_NS)
        return;
    world->status.asked_ns = sim_now_ns(world->sim);
    errand_send(world, world_any_live_node(world),
                &(struct admin_request){.command = ADMIN_STATUS});
}

static bool judge_gauges(struct world *world, const struct step *step)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        if (concerns(step, volume))
            gauge_judge(world, step, volume);
    return !world->outcome->failed;
}

bool expectation_check(struct world *world, const struct expectation *expectation)
{
    const struct step *step = expectation->step;
    uint64_t now_ns = sim_now_ns(world->sim);
    bool time_is_up = now_ns >= expectation_deadline_ns(expectation);
    if (condition_is_gauged(step->condition))
        return time_is_up && judge_gauges(world, step);
    if (step->condition >= CONDITION_OK && step->condition < CONDITION_EMPTY)
        ask_for_status(world);
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
        if (!concerns(step, volume) || holds(world, expectation, volume))
            continue;
        if (time_is_up && step->optional)
            return true;
        if (time_is_up || step->throughout)
            fail_on(world, step, volume);
        return false;
    }
    if (step->throughout && !time_is_up)
        return false;
    char text[STEP_TEXT_BYTES];
    world_tell(world, "%s: met after %s", step_format(&world->shape, step, text),
               TIME_TEXT(now_ns - expectation->began_ns));
    return true;
}

bool volume_is_at_rest(const struct world *world, uint32_t volume)
{
    bool just_mended = (world->just_mended >> volume & 1) != 0;
    bool may_be_copying = !adoptee_holds(world, CONDITION_ADOPTED, volume);
    return (just_mended || (all_hosts(world, volume, workload_idle) && !may_be_copying)) &&
           truth_of(world, volume).whole;
}
