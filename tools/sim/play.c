#include "tools/sim/play.h"

#include "tools/sim/audit.h"
#include "tools/sim/expect.h"
#include "tools/sim/faults.h"
#include "tools/sim/inspect.h"
#include "tools/units.h"

#include <inttypes.h>

#define POLL_NS (100 * MILLISECOND_NS)
#define LEAD_MAX_NS (2 * MILLISECOND_NS)

enum {
    FAULT_COMMANDS_MIN = 2, /* these three are per host and volume */
    FAULT_COMMANDS_MAX = 32,
    TRANSITION_COMMANDS = 2,
};

struct player {
    struct world *world;
    struct expectation *open; /* not yet met */
    uint32_t open_count;
    uint32_t uninspected; /* a bit per volume that has changed state since its parity was checked */
    uint32_t fault_commands;
};

/*
 * Most bugs are in transitions, so each one meets some load. Parity is checked as soon afterwards
 * as it can be, before later writes and repairs cover up what went wrong.
 */
static void follow_transitions(struct player *player)
{
    struct world *world = player->world;
    EACH_BIT (volume, world->transitions)
        world_load(world, volume, (uint32_t)sim_random(world->sim, TRANSITION_COMMANDS + 1));
    player->uninspected |= world->transitions;
    world->transitions = 0;
    EACH_BIT (volume, player->uninspected)
        if (volume_is_at_rest(world, volume) && inspect_parity(world, volume))
            player->uninspected &= ~bit_of(volume);
}

/* Lets time pass, but not beyond `end_ns` or the deadline of any expectation. */
static bool advance(struct player *player, uint64_t end_ns)
{
    struct world *world = player->world;
    end_ns = MIN(end_ns, sim_now_ns(world->sim) + POLL_NS);
    for (uint32_t i = 0; i < player->open_count; i++)
        end_ns = MIN(end_ns, expectation_deadline_ns(&player->open[i]));
    if (!world_run(world, end_ns - sim_now_ns(world->sim)))
        return false;

    follow_transitions(player);
    operator_attend(world);
    bool failed_before = world->outcome->failed;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < player->open_count; i++)
        if (!expectation_check(world, &player->open[i]))
            player->open[kept++] = player->open[i];
    player->open_count = kept;
    world->outcome->unmet = world->outcome->failed && !failed_before;
    return !world->outcome->failed;
}

static bool wait_until(struct player *player, uint64_t end_ns)
{
    while (sim_now_ns(player->world->sim) < end_ns)
        if (!advance(player, end_ns))
            return false;
    return true;
}

static bool meet_expectations(struct player *player)
{
    while (player->open_count > 0)
        if (!advance(player, UINT64_MAX))
            return false;
    return true;
}

/* A burst starts just before each fault, so that the fault finds commands at every stage. */
static bool wait_for_step(struct player *player, const struct step *step)
{
    struct world *world = player->world;
    if (step->timing == TIMING_AFTER && !meet_expectations(player))
        return false;
    uint64_t due_ns =
        step->time_ns + (step->timing == TIMING_AT ? world->start_ns : sim_now_ns(world->sim));
    if (step->action != ACTION_EXPECT) {
        if (!wait_until(player, due_ns - MIN(due_ns, sim_random(world->sim, LEAD_MAX_NS))))
            return false;
        adoptee_stir(world);
        world_load(world, EVERY, player->fault_commands);
        sharing_stir(world);
    }
    return wait_until(player, due_ns);
}

static bool play_step(struct player *player, const struct step *step)
{
    char text[STEP_TEXT_BYTES];
    struct world *world = player->world;
    if (!wait_for_step(player, step))
        return false;
    world->outcome->steps++;
    world->outcome->faults += step_is_fault(step);
    if (step->action == ACTION_EXPECT) {
        player->open[player->open_count++] = expectation_begin(world, step);
        return advance(player, sim_now_ns(world->sim));
    }
    world_tell(world, "%s", step_format(&world->shape, step, text));
    fault_apply(world, step);
    return true;
}

/* The faults share the run's minimum. What they leave comes first, so as to overwrite no damage. */
static void begin_load(struct player *player, const struct scenario *scenario)
{
    uint64_t commands =
        howmany(scenario->shape.commands, scenario->shape.hosts * scenario->shape.volumes);
    uint64_t faults = 0;
    for (uint32_t i = 0; i < scenario->steps_count; i++)
        faults += scenario->steps[i].action != ACTION_EXPECT;
    uint64_t each = MAX(MIN(commands / (faults + 1), FAULT_COMMANDS_MAX), FAULT_COMMANDS_MIN);
    player->fault_commands = (uint32_t)each;
    world_load(player->world, EVERY, (uint32_t)(commands - MIN(commands, faults * each)));
}

static bool play_steps(struct world *world, const struct scenario *scenario)
{
    struct player player = {world, .open = allocate(scenario->steps_count, sizeof(*player.open))};
    begin_load(&player, scenario);
    bool good = true;
    for (uint32_t i = 0; good && i < scenario->steps_count; i++)
        good = play_step(&player, &scenario->steps[i]);
    good = good && meet_expectations(&player);
    good = good && wait_until(&player, sim_now_ns(world->sim) + POLL_NS);
    free(player.open);
    return good;
}

static void tell_shape(const struct shape *shape, const struct play_options *options)
{
    char cores[UNITS_TEXT_BYTES] = "1 to 3";
    if (shape->cores != 0)
        (void)snprintf(cores, sizeof(cores), "%" PRIu64, shape->cores);
    (void)fprintf(options->timeline,
                  "seed %" PRIu64 ": nodes %" PRIu64 ", cores %s, drives %" PRIu64
                  ", hosts %" PRIu64 ", volumes %" PRIu64 " of raid %s %" PRIu64 "+%" PRIu64
                  ", size %s, chunk %s, block-size %" PRIu64 ", atomic %" PRIu64 ", journal %s\n",
                  options->seed, shape->nodes, cores, shape->drives, shape->hosts, shape->volumes,
                  raid_level_name((enum raid_level)shape->level), shape->data, shape->parity,
                  SIZE_TEXT(shape->volume_bytes), SIZE_TEXT(shape->chunk_bytes), shape->block_bytes,
                  MIN(shape->atomic_bytes, shape->block_bytes),
                  journal_mode_name((enum journal_mode)shape->journal));
}

void play(const struct scenario *scenario, const struct play_options *options,
          struct outcome *outcome)
{
    *outcome = (struct outcome){0};
    if (options->timeline != NULL)
        tell_shape(&scenario->shape, options);
    struct world *world = world_create(&scenario->shape, options, outcome);
    if (world_prepare(world)) {
        world->start_ns = sim_now_ns(world->sim);
        world_tell(world, "the load begins, and the clock starts over");
        world_start_hosts(world);
        if (play_steps(world, scenario))
            world_audit(world);
    }
    world_destroy(world);
    outcome->marks = marks_take();
}
