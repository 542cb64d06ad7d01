/* Episodes in which hosts' commands wait for a volume's limits, or for its share. */
#include "tools/sim/author.h"

enum {
    GAUGED_DRIFT_PPM_MAX = 1000,
    CONTESTS = 5,
};

static void limit(struct author *author, uint64_t delay_ns, uint32_t volume, enum setting_key key,
                  uint64_t value)
{
    struct step *step = add(author, delay_ns, ACTION_LIMIT, 0);
    step->volume = volume;
    step->key = key;
    step->value = value;
}

static void press(struct author *author, uint32_t volume, struct pressure pressure)
{
    struct step *step = add(author, 0, ACTION_PRESS, 0);
    step->volume = volume;
    step->pressure = pressure;
}

/* Some hundred commands a second of that size, by either kind of limit. */
static void limit_by_chance(struct author *author, uint64_t delay_ns, uint32_t volume,
                            uint64_t bytes)
{
    uint64_t iops = random_between(&author->dice, 130, 200);
    if (iops * bytes >= MIB && random_percent(&author->dice, 50))
        limit(author, delay_ns, volume, KEY_MAX_BANDWIDTH, iops * bytes);
    else
        limit(author, delay_ns, volume, KEY_MAX_IOPS, iops);
}

/* The limit may stay for the rest of the run, but high enough that no later step waits for it. */
static void relent(struct author *author, uint32_t volume)
{
    add(author, short_time_ns(author), ACTION_EASE, 0)->volume = volume;
    limit(author, 0, volume, KEY_MAX_BANDWIDTH, PICK(&author->dice, 0, 200 * MIB));
    limit(author, 0, volume, KEY_MAX_IOPS, PICK(&author->dice, 0, 5000));
}

static void limit_volume(struct author *author)
{
    uint32_t volume = any_volume(author);
    struct pressure pressure = {.writes = random_percent(&author->dice, 70), .depth = 8};
    pressure.bytes = PICK(&author->dice, 4, 8, 16, 24) * KIB;
    bool gauged =
        random_percent(&author->dice, 40) && author->shape->drift_ppm <= GAUGED_DRIFT_PPM_MAX;
    bool contended = !gauged && random_percent(&author->dice, 70);
    if (gauged)
        settle(author);
    limit_by_chance(author, 0, volume, pressure.bytes);
    wait_for(author, volume, CONDITION_LIMITED, 5 * SECOND_NS);
    press(author, volume, pressure);
    if (gauged) {
        struct step *step = expect(author, volume, CONDITION_AT_LIMIT, 1500 * MILLISECOND_NS);
        step->timing = TIMING_AFTER;
        step->time_ns = 300 * MILLISECOND_NS;
        step->throughout = true;
    }
    for (int round = 0; contended && round < CONTESTS; round++)
        add(author, between_ms(author, 20, 100), ACTION_CONTEND, 0)->volume = volume;
    limit_by_chance(author, between_ms(author, 0, 200), volume, pressure.bytes);
    if (random_percent(&author->dice, 30))
        move_volume(author);
    else
        interfere(author, volume, between_ms(author, 1, 300));
    relent(author, volume);
    if (contended)
        add(author, 0, ACTION_CONCEDE, 0)->volume = volume;
}

/* Two volumes meet on one node. A limit keeps the light one light, and the run short. */
static void crowd_volume(struct author *author)
{
    struct victim heavy = any_member(author);
    uint32_t light = (heavy.volume + 1) % (uint32_t)author->shape->volumes;
    add(author, 0, ACTION_MOVE, shape_home_node(author->shape, heavy.volume))->volume = light;
    author->moved = true;
    limit(author, 0, light, KEY_MAX_IOPS, 400);
    limit(author, 0, heavy.volume, KEY_SHARE, PICK(&author->dice, 10, 100, 300));
    wait_for(author, light, CONDITION_HOME, SECOND_NS);
    add_to_drive(author, 0, PICK(&author->dice, ACTION_SLOW, ACTION_NARROW), heavy);
    press(author, heavy.volume, (struct pressure){.writes = true, .bytes = 32 * KIB, .depth = 16});
    press(author, light, (struct pressure){.bytes = 4 * KIB, .depth = 1});
    add(author, between_ms(author, 100, 300), PICK(&author->dice, ACTION_RESET, ACTION_BURST), 0);
    add(author, between_ms(author, 0, 100), ACTION_EASE, 0)->volume = heavy.volume;
    add_to_drive(author, 0, ACTION_MEND, heavy);
    relent(author, light);
}

void throttle_volume(struct author *author)
{
    if (author->shape->volumes > 1 && random_percent(&author->dice, 50))
        crowd_volume(author);
    else
        limit_volume(author);
}
