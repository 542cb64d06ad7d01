/* Episodes in which a volume migrates, with faults aimed at each stage. */
#include "tools/sim/author.h"

#define STAGE_NS (4 * SECOND_NS)

enum {
    WEAKER_PERCENT = 12,
    LAYOUT_TRIES = 50,
};

static uint64_t instant_ns(struct author *author)
{
    uint64_t limit_us = PICK(&author->dice, 1, 500, 3000);
    return random_below(&author->dice, limit_us) * MICROSECOND_NS;
}

static void add_on_volume(struct author *author, uint64_t delay_ns, enum action action,
                          uint32_t volume)
{
    add(author, delay_ns, action, 0)->volume = volume;
}

static bool fits(const struct shape *shape)
{
    return shape_members(shape) <= shape->nodes * shape->drives &&
           (!shape_outlives_a_node(shape) ||
            shape_grouping(shape).members <= shape->nodes * shape->parity);
}

/* It is not far narrower than the first, so that a cap suits the members of both. */
static struct shape any_layout(struct author *author, bool may_weaken)
{
    struct shape shape = *author->shape;
    if (may_weaken && random_percent(&author->dice, 30))
        shape.failure_domain = DOMAIN_DRIVE;
    if (random_percent(&author->dice, 40))
        shape.chunk_bytes = PICK(&author->dice, 16, 16, 32, 32, 64, 128) * KIB;
    for (int tries = 0; tries < LAYOUT_TRIES; tries++) {
        struct shape other = shape;
        shape_pick_level(&author->dice, &other);
        if (fits(&other) && 4 * other.data >= shape.data && (may_weaken || other.parity > 0))
            return other;
    }
    return shape;
}

static struct relayout relayout_to(struct author *author, const struct shape *shape)
{
    struct relayout to = {.level = (uint32_t)shape->level + 1,
                          .failure_domain = (uint32_t)shape->failure_domain + 1,
                          .data = shape->data,
                          .parity = shape->parity,
                          .chunk_bytes = shape->chunk_bytes};
    if (random_percent(&author->dice, 40)) {
        to.first_node = any_node(author) + 1;
        to.first_drive = (uint32_t)random_below(&author->dice, shape->drives);
    }
    if (random_percent(&author->dice, 15))
        to.home = any_node(author) + 1;
    return to;
}

/* From now on the volume may have either layout, as the command may be refused or cancelled. */
static void migrate_to(struct author *author, uint32_t volume, const struct shape *shape)
{
    struct relayout to = relayout_to(author, shape);
    struct shape *weakest = &author->weakest;
    weakest->data = MIN(weakest->data, shape->data);
    weakest->parity = MIN(weakest->parity, shape->parity);
    weakest->chunk_bytes = MAX(weakest->chunk_bytes, shape->chunk_bytes);
    if (shape->failure_domain == DOMAIN_DRIVE)
        weakest->failure_domain = DOMAIN_DRIVE;
    author->moved = author->migrated = true;
    if (author->repair_ms != 0)
        cap_repairs(author, author->repair_ms);
    struct step *step = add(author, short_time_ns(author), ACTION_MIGRATE, 0);
    step->volume = volume;
    step->relayout = to;
}

void begin_migration(struct author *author, uint32_t volume)
{
    struct shape shape = any_layout(author, random_percent(&author->dice, WEAKER_PERCENT));
    migrate_to(author, volume, &shape);
}

/* The episode that it comes into may count on the volume's redundancy. */
void migrate_at_once(struct author *author)
{
    struct shape shape = any_layout(author, false);
    migrate_to(author, any_volume(author), &shape);
}

static void burst_while_copying(struct author *author, uint32_t volume)
{
    wait_for(author, volume, CONDITION_COPYING, SECOND_NS);
    add(author, between_ms(author, 0, author->repair_ms / 3 + 2), ACTION_BURST, 0);
}

uint64_t aim_at_migration(struct author *author, uint32_t volume)
{
    uint64_t luck = random_below(&author->dice, 12);
    wait_for(author, volume, CONDITION_MIGRATING, SECOND_NS / 2);
    if (luck == 0)
        return between_ms(author, 0, 6);
    burst_while_copying(author, volume);
    if (luck < 5)
        return between_ms(author, 0, author->repair_ms * 2 / 3 + 3);
    wait_for(author, volume,
             luck < 7    ? CONDITION_RECOVERING
             : luck < 10 ? CONDITION_IN_STEP
                         : CONDITION_STEADY,
             SECOND_NS / 5 + author->repair_ms * MILLISECOND_NS);
    return instant_ns(author);
}

/* A second migration may follow before the old members of the first have been erased. */
void migrate_volume(struct author *author)
{
    uint32_t volume = any_volume(author);
    slow_repairs(author);
    for (uint64_t rounds = PICK(&author->dice, 1, 1, 1, 2); rounds > 0; rounds--) {
        begin_migration(author, volume);
        for (uint64_t left = PICK(&author->dice, 0, 1, 1, 1, 2); left > 0; left--)
            interfere(author, volume, aim_at_migration(author, volume));
        if (random_percent(&author->dice, 25))
            add_on_volume(author, aim_at_migration(author, volume), ACTION_CANCEL, volume);
        if (rounds > 1)
            wait_for(author, volume, CONDITION_STEADY, STAGE_NS);
    }
}

/* Hosts have written below the watermark, with the destination there or not. */
void interrupt_long_migration(struct author *author)
{
    uint32_t volume = any_volume(author);
    cap_repairs(author, 3000);
    begin_migration(author, volume);
    wait_for(author, volume, CONDITION_RESUMABLE, STAGE_NS);
    for (uint64_t left = PICK(&author->dice, 1, 2); left > 0; left--)
        interfere(author, volume, between_ms(author, 0, 400));
    add(author, short_time_ns(author), ACTION_BURST, 0);
    cap_repairs(author, PICK(&author->dice, 0, 300));
}

/* Members live on with writes that the destination lacks, and that no host sends again. */
void orphan_writes(struct author *author)
{
    struct victim laggard = any_member(author);
    laggard.drive = (uint32_t)random_below(&author->dice, author->shape->drives);
    cap_repairs(author, 2000);
    settle(author);
    begin_migration(author, laggard.volume);
    wait_for(author, laggard.volume, CONDITION_RESUMABLE, SECOND_NS);
    add_to_drive(author, between_ms(author, 0, 1500), ACTION_SLOW, laggard);
    add(author, between_ms(author, 0, 30), ACTION_CRASH_WITH_HOSTS, 0);
    add_to_drive(author, 0, ACTION_MEND, laggard);
    add(author, short_time_ns(author), ACTION_RESTART, EVERY);
    wait_for(author, laggard.volume, CONDITION_VERIFIED, STAGE_NS);
}

/* Whatever episode comes next finds a cluster that is whole, and a migration that lasts. */
void begin_long_migration(struct author *author)
{
    uint32_t volume = any_volume(author);
    cap_repairs(author, PICK(&author->dice, 1500, 3000));
    settle(author);
    begin_migration(author, volume);
    wait_for(author, volume, CONDITION_COPYING, SECOND_NS);
    expect_home(author);
    author->settled = true;
}

/* Without the store it stays in step, and cannot tell whether its swap has happened. */
void hold_back_switch(struct author *author)
{
    uint32_t volume = any_volume(author);
    uint32_t cut =
        random_percent(&author->dice, 70) ? shape_home_node(author->shape, volume) : EVERY;
    cap_repairs(author, PICK(&author->dice, 50, 300));
    begin_migration(author, volume);
    bool early = random_percent(&author->dice, 30);
    wait_for(author, volume, early ? CONDITION_COPYING : CONDITION_IN_STEP, SECOND_NS);
    add(author, 0, ACTION_STORE_DOWN, cut);
    wait_for(author, volume, CONDITION_IN_STEP, SECOND_NS);
    add(author, short_time_ns(author), ACTION_BURST, 0);
    if (random_percent(&author->dice, 30))
        add_on_volume(author, any_time_ns(author) / 4, ACTION_CANCEL, volume);
    if (random_percent(&author->dice, 50))
        bounce_node(author);
    else
        interfere(author, volume, short_time_ns(author));
    add(author, any_time_ns(author) / 4, ACTION_STORE_UP, cut);
}

/* A successor may write the new members, while hosts still reach an owner that has the old. */
void depose_at_switch(struct author *author)
{
    uint32_t volume = any_volume(author);
    uint32_t owner = shape_home_node(author->shape, volume);
    cap_repairs(author, PICK(&author->dice, 0, 50));
    settle(author);
    begin_migration(author, volume);
    wait_for(author, volume, CONDITION_IN_STEP, SECOND_NS);
    add(author, instant_ns(author) / 4, ACTION_STORE_DOWN, owner);
    add(author, 0, ACTION_ISOLATE, owner)->network = NETWORK_CONTROL;
    if (random_percent(&author->dice, 60)) {
        add(author, any_time_ns(author) / 30, ACTION_PAUSE, owner);
        wait_for(author, volume, CONDITION_ONLINE, 2500 * MILLISECOND_NS);
        add(author, 0, ACTION_STORE_DOWN, EVERY); /* which keeps the old members */
        add(author, short_time_ns(author), ACTION_RESUME, owner);
    } else {
        add(author, between_ms(author, 1500, 2200), ACTION_BURST, 0);
    }
    add(author, between_ms(author, 100, 1000), ACTION_HEAL, 0);
    add(author, short_time_ns(author), ACTION_STORE_UP, EVERY);
}

/* The destination has no redundancy, and a node goes: hosts must not have to wait for it. */
void lose_destination(struct author *author)
{
    uint32_t volume = any_volume(author);
    uint32_t node = any_node(author);
    bool outlives = can_do_without(author, volume, node);
    struct shape stripes = *author->shape;
    stripes.level = RAID_0;
    stripes.data = MIN(stripes.nodes, MEMBERS_MAX);
    stripes.parity = 0;
    settle(author);
    set(author, 0, KEY_REBUILD_PAUSED, true);
    add(author, SECOND_NS, ACTION_BURST, 0);
    migrate_to(author, volume, &stripes);
    burst_while_copying(author, volume);
    add(author, short_time_ns(author), ACTION_CRASH, node);
    if (outlives)
        expect_serving(author, volume, SERVING_AFTER_CRASH_NS);
    if (random_percent(&author->dice, 40))
        add_on_volume(author, 0, ACTION_CANCEL, volume);
    set(author, short_time_ns(author), KEY_REBUILD_PAUSED, false);
    add(author, any_time_ns(author) / 4, ACTION_RESTART, node);
}

/* On one more member than it can lose, and densely enough for some rows to be hit on all. */
static void lose_blocks(struct author *author, uint32_t volume)
{
    const struct shape *shape = author->shape;
    if (shape->parity > 2 || random_percent(&author->dice, 25)) {
        spoil_while_degraded(author);
        return;
    }
    for (uint32_t role = 0; role <= shape->parity; role++) {
        struct victim victim = {volume, shape_member_node(shape, volume, role),
                                shape_member_drive(shape, volume, role)};
        for (uint32_t i = 0; i < 2 * (shape->parity + 1); i++)
            add_to_drive(author, 0, ACTION_SPOIL, victim)->part = i % 2 ? PART_PARITY : PART_DATA;
    }
}

/* Blocks that are lost, before the copy or under it, must stay lost, and no others. */
void migrate_lost_blocks(struct author *author)
{
    uint32_t volume = any_volume(author);
    bool early = random_percent(&author->dice, 60);
    slow_repairs(author);
    if (early)
        lose_blocks(author, volume);
    begin_migration(author, volume);
    if (!early) {
        burst_while_copying(author, volume);
        lose_blocks(author, volume);
    }
    wait_for(author, volume, CONDITION_STEADY, STAGE_NS);
    wait_for(author, volume, CONDITION_VERIFIED, SECOND_NS);
}

void migrate_under_contention(struct author *author)
{
    uint32_t volume = any_volume(author);
    enum action action = PICK(&author->dice, ACTION_CONTEND, ACTION_CONTEND, ACTION_USURP);
    slow_repairs(author);
    add_on_volume(author, short_time_ns(author), action, volume);
    begin_migration(author, volume);
    if (random_percent(&author->dice, 60))
        interfere(author, volume, aim_at_migration(author, volume));
    wait_for(author, volume, CONDITION_IN_STEP, SECOND_NS);
    add(author, 0, ACTION_BURST, 0);
    wait_for(author, volume, CONDITION_STEADY, STAGE_NS);
    add_on_volume(author, short_time_ns(author), ACTION_CONCEDE, volume);
}
