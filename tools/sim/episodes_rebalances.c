/* Episodes in which members and homes spread over added nodes and drives. */
#include "tools/sim/author.h"

/* Mostly to the last node, which may have nothing yet. With them it is due more than its share. */
static void add_room(struct author *author)
{
    struct victim drive = {.node = (uint32_t)author->shape->nodes - 1};
    if (random_percent(&author->dice, 30))
        drive.node = any_node(author);
    for (uint64_t left = PICK(&author->dice, 0, 1, 2, 2);
         left > 0 && take_unused_drive(author, &drive); left--) {
        add_to_drive(author, 0, ACTION_ADD, drive);
        struct step *step = expect(author, 0, CONDITION_WORKING, 2 * SECOND_NS);
        step->machine = drive.node;
        step->drive = drive.drive;
        step->optional = true;
    }
}

static void begin_rebalance(struct author *author, uint64_t lasts_ms)
{
    cap_repairs(author, lasts_ms);
    if (random_percent(&author->dice, 85))
        settle(author);
    add_room(author);
    add(author, short_time_ns(author), ACTION_REBALANCE, 0);
    wait_for(author, 0, CONDITION_REBALANCING, 300 * MILLISECOND_NS);
    author->moved = true;
}

/* Returns a delay that ends in the midst of the copies, or about when one is promoted. */
static uint64_t aim_at_rebalance(struct author *author, uint32_t volume)
{
    if (random_percent(&author->dice, 60))
        return between_ms(author, 0, author->repair_ms + 5);
    wait_for(author, volume, CONDITION_PROMOTED, (author->repair_ms + 100) * MILLISECOND_NS);
    return random_below(&author->dice, 3000) * MICROSECOND_NS;
}

void rebalance_at_once(struct author *author)
{
    add(author, 0, ACTION_REBALANCE, 0);
    author->moved = true;
}

/* The operator may stop it at any point, and begin it again. */
void rebalance_cluster(struct author *author)
{
    begin_rebalance(author, PICK(&author->dice, 0, 50, 300, 1500, 1500));
    for (uint64_t left = PICK(&author->dice, 1, 1, 2); left > 0; left--) {
        uint32_t volume = any_volume(author);
        interfere(author, volume, aim_at_rebalance(author, volume));
    }
    if (random_percent(&author->dice, 30))
        add(author, aim_at_rebalance(author, any_volume(author)), ACTION_STOP_REBALANCE, 0);
    if (random_percent(&author->dice, 40))
        add(author, any_time_ns(author) / 4, ACTION_REBALANCE, 0);
}

/* It is still under way as the next episode strikes, whichever that is. */
void begin_long_rebalance(struct author *author)
{
    begin_rebalance(author, 4000);
}

/* A member needs a rebuild meanwhile, be it one that moves or another. */
void rebuild_while_rebalancing(struct author *author)
{
    struct victim victim = any_member(author);
    begin_rebalance(author, 1500);
    bool breaks = random_percent(&author->dice, 50);
    add_to_drive(author, aim_at_rebalance(author, victim.volume),
                 breaks ? ACTION_BREAK : ACTION_FAIL, victim);
    if (random_percent(&author->dice, 50))
        interfere(author, victim.volume, any_time_ns(author) / 8);
    add_to_drive(author, any_time_ns(author) / 4, breaks ? ACTION_MEND : ACTION_RESTORE, victim);
}
