/* Scenarios from a seed: a series of episodes, each of which undoes its own faults. */
#include "proto/codec.h"
#include "reactor/sim/random.h"
#include "tools/sim/scenario.h"

#define SERVING_AFTER_CRASH_NS (3 * SECOND_NS)
#define SERVING_AFTER_SILENCE_NS (12 * SECOND_NS) /* hosts wait for a keep-alive to fail */
#define HOME_WITHIN_NS (30 * SECOND_NS)
#define SETTLE_NS (2 * SECOND_NS)

#define PICK(generator, ...)                        \
    ((const uint64_t[]){__VA_ARGS__})[random_below( \
        (generator), sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))]

struct shape shape_from_seed(uint64_t seed)
{
    struct generator dice = {scramble(seed + 1)};
    struct shape shape = {.nodes = 5, .hosts = 2, .volumes = 5, .data = 3};
    shape.cores = PICK(&dice, 1, 1, 2, 0);
    shape.drives = PICK(&dice, 1, 2);
    /* Small volumes make for contention; larger ones have regions that a repair can leave out. */
    uint64_t pages_max = PICK(&dice, 200, 200, 1000);
    shape.volume_bytes = random_between(&dice, pages_max / 3, pages_max) * 4 * KIB;
    shape.chunk_bytes = PICK(&dice, 16, 16, 16, 16, 16, 16, 16, 32, 64, 128) * KIB;
    shape.block_bytes = PICK(&dice, 4096, 4096, 512);
    shape.journal = PICK(&dice, JOURNAL_AUTO, JOURNAL_AUTO, JOURNAL_ALWAYS);
    shape.sector_bytes = PICK(&dice, 4096, 512);
    shape.depth = PICK(&dice, 2, 4, 8);
    shape.choppy_percent = PICK(&dice, 0, 2, 20);
    shape.digests = random_percent(&dice, 30);
    shape.through_codec = random_percent(&dice, 20);
    return shape;
}

struct author {
    struct scenario *scenario;
    struct generator dice;
};

static struct step *add(struct author *author, uint64_t delay_ns, enum action action,
                        uint32_t machine)
{
    struct step *step = RECORD_APPEND(author->scenario, steps);
    *step = (struct step){
        .timing = TIMING_AFTER, .time_ns = delay_ns, .action = action, .machine = machine};
    return step;
}

static struct step *expect_all(struct author *author, enum condition condition, uint64_t within_ns)
{
    struct step *step = add(author, 0, ACTION_EXPECT, 0);
    step->volume = EVERY;
    step->condition = condition;
    step->within_ns = within_ns;
    return step;
}

/* Spread over the scales on which things happen: one I/O, one failover, one keep-alive. */
static uint64_t any_time_ns(struct author *author)
{
    uint64_t limit_ms = PICK(&author->dice, 3, 30, 300, 1000, 1000, 3000, 8000);
    return random_between(&author->dice, limit_ms * 100, limit_ms * 1000) * MICROSECOND_NS;
}

static uint64_t short_time_ns(struct author *author)
{
    return random_between(&author->dice, 2000, 200000) * MICROSECOND_NS;
}

static uint32_t any_node(struct author *author)
{
    return (uint32_t)random_below(&author->dice, author->scenario->shape.nodes);
}

static uint32_t another_node(struct author *author, uint32_t node)
{
    uint64_t nodes = author->scenario->shape.nodes;
    return (uint32_t)((node + random_between(&author->dice, 1, nodes - 1)) % nodes);
}

static uint32_t any_machine(struct author *author)
{
    const struct shape *shape = &author->scenario->shape;
    return (uint32_t)random_below(&author->dice, shape->nodes + shape->hosts);
}

static enum network any_network(struct author *author)
{
    return PICK(&author->dice, NETWORK_ALL, NETWORK_ALL, NETWORK_FRONTEND, NETWORK_BACKEND,
                NETWORK_CONTROL);
}

static enum action any_death(struct author *author)
{
    return PICK(&author->dice, ACTION_CRASH, ACTION_POWER_OFF);
}

/* Earlier faults may yet be noticed, so being whole just after them is not enough. */
static void settle(struct author *author)
{
    expect_all(author, CONDITION_HOME, HOME_WITHIN_NS)->time_ns = SETTLE_NS;
}

static void lose_node(struct author *author, enum action action, uint32_t node)
{
    add(author, short_time_ns(author), action, node);
    expect_all(author, CONDITION_SERVING,
               action == ACTION_CRASH ? SERVING_AFTER_CRASH_NS : SERVING_AFTER_SILENCE_NS);
    add(author, short_time_ns(author), ACTION_RESTART, node);
    expect_all(author, CONDITION_HOME, HOME_WITHIN_NS);
}

static void reference_failover(struct author *author)
{
    uint32_t first = any_node(author);
    settle(author);
    lose_node(author, ACTION_CRASH, first);
    lose_node(author, any_death(author), another_node(author, first));
}

static void bounce_node(struct author *author)
{
    uint32_t node = any_node(author);
    enum action action = PICK(&author->dice, ACTION_CRASH, ACTION_POWER_OFF, ACTION_STOP);
    add(author, short_time_ns(author), action, node);
    add(author, any_time_ns(author), ACTION_RESTART, node);
}

static void pause_node(struct author *author)
{
    uint32_t node = any_node(author);
    add(author, short_time_ns(author), ACTION_PAUSE, node);
    add(author, any_time_ns(author), ACTION_RESUME, node);
}

static void lose_all_nodes(struct author *author)
{
    enum action action = PICK(&author->dice, ACTION_CRASH, ACTION_POWER_OFF, ACTION_STOP,
                              ACTION_BLACKOUT, ACTION_BLACKOUT);
    add(author, short_time_ns(author), action, EVERY);
    uint32_t first = any_node(author);
    add(author, any_time_ns(author), ACTION_RESTART, first);
    add(author, any_time_ns(author) / 4, ACTION_RESTART, another_node(author, first));
    add(author, any_time_ns(author) / 4, ACTION_RESTART, EVERY);
}

/* The second death takes the owner of a degraded volume, and the first node may still be stale. */
static void lose_two_nodes(struct author *author)
{
    uint32_t nodes[2] = {any_node(author)};
    nodes[1] = another_node(author, nodes[0]);
    for (int i = 0; i < 2; i++) {
        enum action death = any_death(author);
        add(author, any_time_ns(author), death, nodes[i]);
    }
    uint64_t first = random_below(&author->dice, 2);
    add(author, any_time_ns(author), ACTION_RESTART, nodes[first]);
    add(author, any_time_ns(author), ACTION_RESTART, nodes[1 - first]);
}

static void reset_connections(struct author *author)
{
    for (uint64_t left = random_between(&author->dice, 1, 3); left > 0; left--) {
        struct step *step = add(author, short_time_ns(author), ACTION_RESET, 0);
        step->machine = any_machine(author);
        step->network = any_network(author);
    }
}

static void cut_network(struct author *author)
{
    for (uint64_t left = random_between(&author->dice, 1, 2); left > 0; left--) {
        enum action action = PICK(&author->dice, ACTION_ISOLATE, ACTION_PARTITION, ACTION_BLOCK);
        struct step *step = add(author, short_time_ns(author), action, 0);
        step->machine = any_machine(author);
        step->other_machine = another_node(author, step->machine);
        step->network = any_network(author);
    }
    add(author, any_time_ns(author), ACTION_HEAL, 0);
}

static void trouble_drive(struct author *author)
{
    uint32_t node = any_node(author);
    uint32_t drive = (uint32_t)random_below(&author->dice, author->scenario->shape.drives);
    enum action action =
        PICK(&author->dice, ACTION_HANG, ACTION_HANG, ACTION_SLOW, ACTION_BREAK, ACTION_FILL);
    add(author, short_time_ns(author), action, node)->drive = drive;
    add(author, 2 * any_time_ns(author), ACTION_MEND, node)->drive = drive;
}

static void lose_store(struct author *author)
{
    uint32_t node = random_percent(&author->dice, 50) ? EVERY : any_node(author);
    add(author, short_time_ns(author), ACTION_STORE_DOWN, node);
    if (random_percent(&author->dice, 60))
        bounce_node(author);
    add(author, any_time_ns(author), ACTION_STORE_UP, node);
}

/* An owner that nobody can tell of its successor, though it may reach members and hosts. */
static void depose_owner(struct author *author)
{
    uint32_t node = any_node(author);
    add(author, short_time_ns(author), ACTION_STORE_DOWN, node);
    add(author, 0, ACTION_ISOLATE, node)->network = NETWORK_CONTROL;
    if (random_percent(&author->dice, 70)) {
        uint32_t other = another_node(author, node);
        struct step *step = add(author, 0, ACTION_PARTITION, other);
        step->other_machine = another_node(author, other);
        step->network = NETWORK_BACKEND;
    }
    add(author, SECOND_NS / 2 + any_time_ns(author), ACTION_HEAL, 0);
    add(author, short_time_ns(author), ACTION_STORE_UP, node);
}

/* Half of the time, a node dies while the command is being carried out. */
static void add_command(struct author *author, enum action action)
{
    struct step *step = add(author, short_time_ns(author), action, 0);
    step->machine = any_node(author);
    step->volume = (uint32_t)random_below(&author->dice, author->scenario->shape.volumes);
    if (random_percent(&author->dice, 50))
        return;
    uint32_t node = any_node(author);
    enum action death = any_death(author);
    add(author, random_between(&author->dice, 500, 8000) * MICROSECOND_NS, death, node);
    add(author, any_time_ns(author), ACTION_RESTART, node);
}

static void move_volume(struct author *author)
{
    add_command(author, ACTION_MOVE);
}

static void create_and_delete(struct author *author)
{
    add_command(author, ACTION_CREATE);
    if (random_percent(&author->dice, 70))
        add_command(author, ACTION_DELETE);
}

/* Faults in quick succession, which land in the middle of each other's recoveries. */
static void storm(struct author *author)
{
    uint64_t gap_max_us = PICK(&author->dice, 3000, 15000, 150000);
    for (uint64_t left = random_between(&author->dice, 3, 8); left > 0; left--) {
        enum action action = PICK(&author->dice, ACTION_CRASH, ACTION_CRASH, ACTION_POWER_OFF,
                                  ACTION_RESET, ACTION_PAUSE, ACTION_BLACKOUT, ACTION_CRASH,
                                  ACTION_RESTART, ACTION_RESTART, ACTION_RESTART, ACTION_RESTART);
        uint64_t gap_ns = random_between(&author->dice, 100, gap_max_us) * MICROSECOND_NS;
        add(author, gap_ns, action, action == ACTION_RESTART ? EVERY : any_node(author));
    }
    add(author, any_time_ns(author) / 4, ACTION_RESTART, EVERY);
    add(author, any_time_ns(author) / 4, ACTION_RESUME, EVERY);
}

static void add_episodes(struct author *author, uint64_t count)
{
    static void (*const episodes[])(struct author *) = {
        bounce_node,    pause_node,     depose_owner,      create_and_delete,
        lose_all_nodes, lose_two_nodes, reset_connections, cut_network,
        trouble_drive,  lose_store,     move_volume,       storm,
        storm,
    };
    for (; count > 0; count--) {
        episodes[random_below(&author->dice, COUNT_OF(episodes))](author);
        /* Otherwise the next episode strikes while the cluster is still recovering. */
        if (random_percent(&author->dice, 40))
            expect_all(author, CONDITION_HOME, HOME_WITHIN_NS);
    }
}

void scenario_generate(struct scenario *scenario, uint64_t seed)
{
    *scenario = (struct scenario){.shape = shape_from_seed(seed)};
    struct author author = {scenario, {scramble(~seed)}};
    add_episodes(&author, random_between(&author.dice, 0, 2));
    reference_failover(&author);
    add_episodes(&author, random_between(&author.dice, 1, 3));
}
