/* Second faults, in the midst of an episode that has some work under way. */
#include "tools/sim/author.h"

/* None of these waits for the cluster to be whole, or expects anything of it. */
static episode *const GUESTS[] = {
    lose_all_nodes,
    lose_two_nodes,
    lose_degraded_owner,
    storm,
    storm,
    move_volume,
    reset_connections,
    cut_network,
    depose_owner,
    leave_owner_one_member,
    delay_writes,
    hang_drive,
    break_drive,
    hamper_drive,
    spoil_chunks,
    spoil_while_degraded,
    read_torn_stripes,
    rebalance_at_once,
    grow_at_once,
    grow_at_once,
    migrate_at_once,
};

static void strike_briefly(struct author *author, uint32_t volume, uint64_t delay_ns)
{
    static const enum action UNDOING[ACTION_COUNT] = {
        [ACTION_CRASH] = ACTION_RESTART,    [ACTION_POWER_OFF] = ACTION_RESTART,
        [ACTION_BLACKOUT] = ACTION_RESTART, [ACTION_PAUSE] = ACTION_RESUME,
        [ACTION_ISOLATE] = ACTION_HEAL,     [ACTION_STORE_DOWN] = ACTION_STORE_UP,
        [ACTION_STOP] = ACTION_RESTART};
    enum action action = PICK(&author->dice, ACTION_CRASH, ACTION_CRASH, ACTION_CRASH, ACTION_CRASH,
                              ACTION_POWER_OFF, ACTION_BLACKOUT, ACTION_PAUSE, ACTION_ISOLATE,
                              ACTION_STORE_DOWN, ACTION_STOP, ACTION_SET);
    uint32_t node = random_percent(&author->dice, 50) ? shape_home_node(author->shape, volume)
                                                      : any_node(author);
    uint64_t duration_ns = any_time_ns(author) / 3;
    if (action == ACTION_SET) {
        set(author, delay_ns, KEY_REBUILD_PAUSED, true);
        set(author, duration_ns, KEY_REBUILD_PAUSED, false);
        return;
    }
    add(author, delay_ns, action, action == ACTION_BLACKOUT ? 0 : node);
    add(author, duration_ns, UNDOING[action],
        action == ACTION_BLACKOUT  ? EVERY
        : action == ACTION_ISOLATE ? 0
                                   : node);
}

void interfere(struct author *author, uint32_t volume, uint64_t delay_ns)
{
    if (random_percent(&author->dice, 60)) {
        strike_briefly(author, volume, delay_ns);
        return;
    }
    uint32_t first = author->scenario->steps_count;
    GUESTS[random_below(&author->dice, COUNT_OF(GUESTS))](author);
    author->scenario->steps[first].time_ns = delay_ns;
}
