/* Episodes in which members move to other drives, often with a second fault on the way. */
#include "tools/sim/author.h"

#define MOVED_WITHIN_NS (30 * SECOND_NS)

enum {
    REBUILD_AFTER_DEFAULT_MS = 10 * 60 * 1000,
};

bool take_unused_drive(struct author *author, struct victim *drive)
{
    uint8_t *added = &author->added_drives[drive->node];
    if (*added == author->shape->unused_drives)
        return false;
    drive->drive = (uint32_t)author->shape->drives + (*added)++;
    return true;
}

static void add_drive(struct author *author, uint64_t delay_ns, struct victim drive)
{
    add_to_drive(author, delay_ns, PICK(&author->dice, ACTION_ADD, ACTION_ADD_SPARE), drive);
}

/* Else the members may have nowhere to go, which is a case too. */
static void perhaps_add_drive(struct author *author, struct victim victim)
{
    if (random_percent(&author->dice, 30))
        victim.node = any_node(author);
    if (random_percent(&author->dice, 70) && take_unused_drive(author, &victim))
        add_drive(author, short_time_ns(author), victim);
}

static void expect_of_drive(struct author *author, struct victim drive, enum condition condition)
{
    struct step *step = expect(author, 0, condition, MOVED_WITHIN_NS);
    step->machine = drive.node;
    step->drive = drive.drive;
}

/* Returns a delay that ends in the midst of the copy, or in the recovery that completes it. */
static uint64_t aim_at_rebuild(struct author *author, uint32_t volume, uint64_t lasts_ms)
{
    wait_for(author, volume, CONDITION_MOVING, 3 * SECOND_NS);
    uint64_t luck = random_below(&author->dice, 10);
    if (luck < 5)
        return between_ms(author, lasts_ms / 4, lasts_ms + 5);
    wait_for(author, volume, CONDITION_RECOVERING, SECOND_NS);
    if (luck < 8)
        wait_for(author, volume, CONDITION_RECOVERING, 2 * SECOND_NS);
    if (luck == 9)
        wait_for(author, volume, CONDITION_PROMOTED, 2 * SECOND_NS);
    return random_below(&author->dice, PICK(&author->dice, 500, 3000)) * MICROSECOND_NS;
}

static void disturb_rebuild(struct author *author, uint32_t volume, uint64_t lasts_ms)
{
    for (uint64_t left = PICK(&author->dice, 0, 1, 1, 1, 2); left > 0; left--)
        interfere(author, volume, aim_at_rebuild(author, volume, lasts_ms));
}

/* The drive that takes its place makes sure that there is room, if there was none before. */
void destroy_drive(struct author *author)
{
    struct victim victim = any_member(author);
    struct victim successor = victim;
    if (author->weakest.parity == 0 || !take_unused_drive(author, &successor))
        return;
    uint64_t lasts_ms = slow_repairs(author);
    settle(author);
    bool early = random_percent(&author->dice, 50);
    if (early)
        add_drive(author, 0, successor);
    add_to_drive(author, short_time_ns(author), ACTION_DESTROY, victim);
    author->destroyed = true;
    if (!early)
        add_drive(author, any_time_ns(author) / 8, successor);
    disturb_rebuild(author, victim.volume, lasts_ms);
    author->moved = true;
    if (random_percent(&author->dice, 50))
        return;
    add_to_drive(author, short_time_ns(author), ACTION_REMOVE, victim);
    expect_of_drive(author, victim, CONDITION_GONE);
}

/* It returns before, while or after its members are rebuilt. */
void outstay_absence(struct author *author)
{
    struct victim victim = any_member(author);
    uint64_t lasts_ms = slow_repairs(author);
    struct victim elsewhere = {.node = another_node(author, victim.node)};
    perhaps_add_drive(author, elsewhere);
    set(author, 0, KEY_REBUILD_AFTER, PICK(&author->dice, 0, 100, 1000));
    enum action death = any_death(author);
    add(author, short_time_ns(author), death, victim.node);
    disturb_rebuild(author, victim.volume, lasts_ms);
    add(author, aim_at_rebuild(author, victim.volume, 2 * lasts_ms), ACTION_RESTART, victim.node);
    set(author, short_time_ns(author), KEY_REBUILD_AFTER, REBUILD_AFTER_DEFAULT_MS);
    author->moved = true;
}

/* The members promote a newcomer, the map never hears of it, and the old holder is there again. */
void lose_promotion(struct author *author)
{
    struct victim victim = any_member(author);
    uint32_t owner = shape_home_node(author->shape, victim.volume);
    if (!shape_outlives_a_node(&author->weakest) || victim.node == owner)
        return;
    perhaps_add_drive(author, (struct victim){.node = another_node(author, victim.node)});
    set(author, 0, KEY_REBUILD_AFTER, 0);
    add(author, short_time_ns(author), ACTION_CRASH, victim.node);
    wait_for(author, victim.volume, CONDITION_MOVING, SECOND_NS);
    wait_for(author, victim.volume, CONDITION_RECOVERING, SECOND_NS);
    add(author, 0, ACTION_STORE_DOWN, owner);
    wait_for(author, victim.volume, CONDITION_PROMOTED, 2 * SECOND_NS);
    add(author, 0, ACTION_RESTART, victim.node);
    add(author, short_time_ns(author), ACTION_CRASH, owner);
    interfere(author, victim.volume, short_time_ns(author));
    add(author, short_time_ns(author), ACTION_STORE_UP, owner);
    add(author, 0, ACTION_RESTART, owner);
    set(author, 0, KEY_REBUILD_AFTER, REBUILD_AFTER_DEFAULT_MS);
    author->moved = true;
}

/* The operator changes their mind at any point, even once the drive has been removed. */
void order_drive_out(struct author *author)
{
    struct victim victim = any_member(author);
    uint64_t lasts_ms = slow_repairs(author);
    perhaps_add_drive(author, victim);
    enum action action =
        PICK(&author->dice, ACTION_FAIL, ACTION_FAIL, ACTION_REPLACE, ACTION_REMOVE);
    add_to_drive(author, short_time_ns(author), action, victim)->other_machine = EVERY;
    disturb_rebuild(author, victim.volume, lasts_ms);
    uint64_t delay_ns = aim_at_rebuild(author, victim.volume, 2 * lasts_ms);
    if (action == ACTION_REMOVE && !author->destroyed)
        add_to_drive(author, any_time_ns(author) / 8, ACTION_ADD, victim);
    add_to_drive(author, delay_ns, ACTION_RESTORE, victim);
    author->moved = true;
}

/* A copy to a new drive of the same node is always possible, so it must come to its end. */
void replace_drive(struct author *author)
{
    struct victim victim = any_member(author);
    struct victim successor = victim;
    if (!take_unused_drive(author, &successor))
        return;
    uint64_t lasts_ms = slow_repairs(author);
    settle(author);
    add_to_drive(author, 0, ACTION_ADD_SPARE, successor);
    expect_of_drive(author, successor, CONDITION_WORKING);
    if (random_percent(&author->dice, 30))
        add_to_drive(author, 0, ACTION_SPOIL, victim)->part = PART_DATA;
    struct step *step = add_to_drive(author, short_time_ns(author), ACTION_REPLACE, victim);
    step->other_machine = successor.node;
    step->other_drive = successor.drive;
    disturb_rebuild(author, victim.volume, lasts_ms);
    if (!author->moved)
        expect_of_drive(author, victim, CONDITION_EMPTY);
    add_to_drive(author, 0, PICK(&author->dice, ACTION_RESTORE, ACTION_REMOVE), victim);
    add_to_drive(author, short_time_ns(author), ACTION_RESTORE, victim);
    author->moved = true;
}

/* It has passed a checkpoint or two by then. */
void interrupt_long_copy(struct author *author)
{
    struct victim victim = any_member(author);
    struct victim successor = victim;
    if (!take_unused_drive(author, &successor))
        return;
    cap_repairs(author, 2000);
    add_to_drive(author, 0, ACTION_ADD_SPARE, successor);
    enum action action = PICK(&author->dice, ACTION_FAIL, ACTION_REPLACE);
    add_to_drive(author, short_time_ns(author), action, victim)->other_machine = EVERY;
    wait_for(author, victim.volume, CONDITION_MOVING, SECOND_NS);
    interfere(author, victim.volume, between_ms(author, 1000, 1800));
    wait_for(author, victim.volume, CONDITION_PROMOTED, 2 * SECOND_NS);
    add_to_drive(author, 0, ACTION_RESTORE, victim);
    author->moved = true;
}

/* The drive that a member is moving to fails too, or the one that it is copied from. */
void break_drives_in_turn(struct author *author)
{
    struct victim victims[2] = {any_member(author)};
    victims[1] = victims[0];
    uint64_t lasts_ms = slow_repairs(author);
    if (take_unused_drive(author, &victims[1]))
        add_to_drive(author, 0, ACTION_ADD_SPARE, victims[1]);
    if (random_percent(&author->dice, 40))
        victims[1] = any_member(author);
    add_to_drive(author, short_time_ns(author), ACTION_BREAK, victims[0]);
    add_to_drive(author, aim_at_rebuild(author, victims[0].volume, lasts_ms), ACTION_BREAK,
                 victims[1]);
    uint64_t first = random_below(&author->dice, 2);
    add_to_drive(author, any_time_ns(author) / 4, ACTION_MEND, victims[first]);
    add_to_drive(author, any_time_ns(author) / 4, ACTION_MEND, victims[1 - first]);
    author->moved = true;
}
