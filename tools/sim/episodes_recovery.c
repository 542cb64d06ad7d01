/* Episodes in which the store loses the map, and the operator recovers it. */
#include "tools/sim/author.h"

#define RECOVERED_WITHIN_NS (30 * SECOND_NS)

static void ruin_store(struct author *author, uint64_t delay_ns)
{
    add(author, delay_ns, PICK(&author->dice, ACTION_STORE_WIPE, ACTION_STORE_GARBLE), 0);
}

static void recover(struct author *author)
{
    add(author, any_time_ns(author) / 2, ACTION_RECOVER, 0);
    expect(author, EVERY, CONDITION_RECOVERED, RECOVERED_WITHIN_NS);
}

/* The nodes run on, and one of them may sleep through the recovery. */
void lose_map(struct author *author)
{
    bool rolled_back = random_percent(&author->dice, 30);
    uint32_t sleeper = any_node(author);
    bool sleeps = random_percent(&author->dice, 30);
    if (rolled_back) {
        add(author, 0, ACTION_STORE_SNAPSHOT, 0);
        bounce_node(author);
    }
    settle(author);
    if (sleeps)
        add(author, 0, ACTION_PAUSE, sleeper);
    if (rolled_back)
        add(author, short_time_ns(author), ACTION_STORE_ROLL_BACK, 0);
    else
        ruin_store(author, any_time_ns(author) / 2);
    recover(author);
    if (sleeps)
        add(author, any_time_ns(author) / 2, ACTION_RESUME, sleeper);
}

/* Nobody remembers the map, which may have been changing, and one node may come back late. */
static void forget_map(struct author *author, uint64_t delay_ns, uint32_t straggler)
{
    bool straggles = random_percent(&author->dice, 40);
    add(author, delay_ns, any_death(author), EVERY);
    ruin_store(author, 0);
    for (uint32_t node = 0; node < author->shape->nodes; node++)
        if (!straggles || node != straggler)
            add(author, short_time_ns(author), ACTION_RESTART, node);
    recover(author);
    add(author, any_time_ns(author), ACTION_RESTART, EVERY);
}

void lose_map_and_nodes(struct author *author)
{
    uint32_t straggler = any_node(author);
    settle(author);
    if (random_percent(&author->dice, 40))
        grow_at_once(author);
    if (random_percent(&author->dice, 40))
        add(author, short_time_ns(author), ACTION_CRASH, straggler);
    forget_map(author, any_time_ns(author) / 4, straggler);
}

void lose_map_while_migrating(struct author *author)
{
    uint32_t volume = any_volume(author);
    slow_repairs(author);
    settle(author);
    begin_migration(author, volume);
    uint64_t delay_ns = aim_at_migration(author, volume);
    /* Members that only a silent node has, and that no copy of the map names, are never freed. */
    const struct step *aim = &author->scenario->steps[author->scenario->steps_count - 1];
    bool is_young = aim->action == ACTION_EXPECT && aim->condition == CONDITION_MIGRATING;
    if (random_percent(&author->dice, 60)) {
        forget_map(author, delay_ns, is_young ? EVERY : any_node(author));
    } else {
        ruin_store(author, delay_ns);
        recover(author);
    }
}
