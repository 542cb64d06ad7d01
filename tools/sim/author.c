#include "tools/sim/author.h"

#include "proto/codec.h"

#define HOME_WITHIN_NS (30 * SECOND_NS)
#define RATE_MIN (64 * KIB)
#define SETTLE_NS (2 * SECOND_NS)
#define OUTWAIT_NS (7 * SECOND_NS)

struct step *add(struct author *author, uint64_t delay_ns, enum action action, uint32_t machine)
{
    struct step *step = RECORD_APPEND(author->scenario, steps);
    *step = (struct step){
        .timing = TIMING_AFTER, .time_ns = delay_ns, .action = action, .machine = machine};
    author->settled &= action == ACTION_EXPECT;
    return step;
}

struct step *add_to_drive(struct author *author, uint64_t delay_ns, enum action action,
                          struct victim victim)
{
    struct step *step = add(author, delay_ns, action, victim.node);
    step->drive = victim.drive;
    return step;
}

struct step *expect(struct author *author, uint32_t volume, enum condition condition,
                    uint64_t within_ns)
{
    struct step *step = add(author, 0, ACTION_EXPECT, 0);
    step->volume = volume;
    step->condition = condition;
    step->within_ns = within_ns;
    return step;
}

struct step *expect_serving(struct author *author, uint32_t volume, uint64_t within_ns)
{
    return expect(author, volume, CONDITION_SERVING, within_ns);
}

struct step *expect_home(struct author *author)
{
    return expect(author, EVERY, CONDITION_HOME, HOME_WITHIN_NS);
}

void wait_for(struct author *author, uint32_t volume, enum condition condition, uint64_t most_ns)
{
    expect(author, volume, condition, most_ns)->optional = true;
}

void set(struct author *author, uint64_t delay_ns, enum setting_key key, uint64_t value)
{
    struct step *step = add(author, delay_ns, ACTION_SET, 0);
    step->key = key;
    step->value = value;
}

void cap_repairs(struct author *author, uint64_t lasts_ms)
{
    const struct shape *shape = author->shape;
    uint64_t grown_bytes = 0;
    for (uint32_t volume = 0; volume < shape->volumes; volume++)
        grown_bytes = MAX(grown_bytes, author->grown_bytes[volume]);
    author->repair_ms = lasts_ms;
    uint64_t share_bytes = MAX((shape->volume_bytes + grown_bytes) / author->weakest.data,
                               author->weakest.chunk_bytes);
    uint64_t cap = lasts_ms == 0 ? 0 : roundup(share_bytes * 1000 / lasts_ms, RATE_MIN);
    set(author, 0, KEY_REBUILD_FLOOR, PICK(&author->dice, cap, RATE_MIN));
    set(author, 0, KEY_REBUILD_CAP, cap);
}

uint64_t slow_repairs(struct author *author)
{
    uint64_t lasts_ms = PICK(&author->dice, 0, 50, 300, 1500, 1500);
    cap_repairs(author, lasts_ms);
    return lasts_ms;
}

/* Earlier faults may yet be noticed, so being whole just after them is not enough. */
uint64_t outwait_ns(const struct author *author)
{
    return author->shape->network_drives > 0 && author->shape->plain_targets ? OUTWAIT_NS : 0;
}

void settle(struct author *author)
{
    if (!author->settled)
        expect_home(author)->time_ns = SETTLE_NS + outwait_ns(author);
    author->settled = true;
}

bool can_do_without(const struct author *author, uint32_t volume, uint32_t node)
{
    const struct shape *shape = author->shape;
    if (shape_outlives_a_node(&author->weakest))
        return true;
    for (uint32_t i = 0; i < shape->volumes; i++)
        for (uint32_t role = 0; role < shape_members(shape); role++)
            if ((volume == EVERY || volume == i) && shape_member_node(shape, i, role) == node)
                return false;
    return !author->moved;
}

uint64_t between_ms(struct author *author, uint64_t low_ms, uint64_t high_ms)
{
    return random_between(&author->dice, low_ms * 1000, high_ms * 1000) * MICROSECOND_NS;
}

uint64_t short_time_ns(struct author *author)
{
    return between_ms(author, 2, 100);
}

/* Spread over the scales on which things happen: one I/O, one failover, one keep-alive. */
uint64_t any_time_ns(struct author *author)
{
    uint64_t limit_ms = PICK(&author->dice, 3, 30, 30, 300, 300, 1000, 1000, 3000, 8000);
    return between_ms(author, limit_ms / 10, limit_ms);
}

uint32_t any_node(struct author *author)
{
    return (uint32_t)random_below(&author->dice, author->shape->nodes);
}

uint32_t another_node(struct author *author, uint32_t node)
{
    uint64_t nodes = author->shape->nodes;
    return (uint32_t)((node + random_between(&author->dice, 1, nodes - 1)) % nodes);
}

uint32_t any_host(struct author *author)
{
    return (uint32_t)(author->shape->nodes + random_below(&author->dice, author->shape->hosts));
}

uint32_t any_volume(struct author *author)
{
    return (uint32_t)random_below(&author->dice, author->shape->volumes);
}

uint32_t any_role(struct author *author)
{
    return (uint32_t)random_below(&author->dice, shape_members(author->shape));
}

uint32_t any_member_node(struct author *author, uint32_t volume)
{
    if (author->migrated && random_percent(&author->dice, 50))
        return any_node(author);
    return shape_member_node(author->shape, volume, any_role(author));
}

struct victim any_member(struct author *author)
{
    uint32_t volume = any_volume(author);
    uint32_t role = any_role(author);
    if (author->migrated && random_percent(&author->dice, 50))
        return (struct victim){volume, any_node(author), role % (uint32_t)author->shape->drives};
    return (struct victim){volume, shape_member_node(author->shape, volume, role),
                           shape_member_drive(author->shape, volume, role)};
}

enum action any_death(struct author *author)
{
    return PICK(&author->dice, ACTION_CRASH, ACTION_CRASH, ACTION_POWER_OFF);
}
