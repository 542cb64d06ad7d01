/* Episodes in which nodes die, stall or are given commands. */
#include "reactor/buffer.h"
#include "tools/sim/author.h"

static void lose_node(struct author *author, enum action action, uint32_t node)
{
    add(author, short_time_ns(author), action, node);
    if (can_do_without(author, EVERY, node))
        expect_serving(author, EVERY,
                       action == ACTION_CRASH ? SERVING_AFTER_CRASH_NS : SERVING_AFTER_SILENCE_NS);
    add(author, short_time_ns(author), ACTION_RESTART, node);
    expect_home(author);
}

/* An owner crashes, returns and gets its volume back. Sometimes another node dies next. */
void fail_over(struct author *author)
{
    uint32_t owner = shape_home_node(author->shape, any_volume(author));
    settle(author);
    lose_node(author, ACTION_CRASH, owner);
    if (random_percent(&author->dice, 15)) {
        uint32_t next = another_node(author, owner);
        lose_node(author, any_death(author), next);
    }
}

void bounce_node(struct author *author)
{
    uint32_t node = any_node(author);
    enum action action = PICK(&author->dice, ACTION_CRASH, ACTION_POWER_OFF, ACTION_STOP);
    add(author, short_time_ns(author), action, node);
    add(author, any_time_ns(author), ACTION_RESTART, node);
}

void pause_node(struct author *author)
{
    uint32_t node = any_node(author);
    add(author, short_time_ns(author), ACTION_PAUSE, node);
    bool outlasts_keep_alive = random_percent(&author->dice, 40);
    add(author, outlasts_keep_alive ? between_ms(author, 6000, 10000) : any_time_ns(author),
        ACTION_RESUME, node);
}

void lose_all_nodes(struct author *author)
{
    enum action action = PICK(&author->dice, ACTION_CRASH, ACTION_POWER_OFF, ACTION_STOP,
                              ACTION_BLACKOUT, ACTION_BLACKOUT);
    add(author, short_time_ns(author), action, action == ACTION_BLACKOUT ? 0 : EVERY);
    uint32_t first = any_node(author);
    uint32_t second = another_node(author, first);
    add(author, any_time_ns(author), ACTION_RESTART, first);
    add(author, any_time_ns(author) / 4, ACTION_RESTART, second);
    add(author, any_time_ns(author) / 4, ACTION_RESTART, EVERY);
}

/* The first node may still be stale when the second is needed. */
void lose_two_nodes(struct author *author)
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

/* As many members as the level can lose go one after another, and hosts must be served. */
void lose_spare_members(struct author *author)
{
    const struct shape *shape = author->shape;
    uint32_t volume = any_volume(author);
    uint32_t first = any_role(author);
    uint32_t members = shape_members(shape);
    if (author->moved || members >= shape_filled_nodes(shape))
        return;
    settle(author);
    for (uint32_t i = 0; i < shape->parity; i++)
        add(author, short_time_ns(author), ACTION_CRASH,
            shape_member_node(shape, volume, (first + i) % members));
    expect_serving(author, volume, SERVING_AFTER_CRASH_NS);
    /* Often others go next, and those that return first must not serve what is stale. */
    for (uint32_t i = 0; i < members && random_percent(&author->dice, 70); i++)
        add(author, 0, ACTION_CRASH,
            shape_member_node(shape, volume, (first + members - 1 - i) % members));
    for (uint32_t i = 0; i < shape->parity; i++)
        add(author, short_time_ns(author), ACTION_RESTART,
            shape_member_node(shape, volume, (first + i) % members));
    if (random_percent(&author->dice, 50))
        add(author, 0, ACTION_CRASH, shape_home_node(shape, volume));
    add(author, between_ms(author, 100, 4000), ACTION_RESTART, EVERY);
}

/* The write hole: writes are cut off while a member is away, and it stays away. */
void lose_degraded_owner(struct author *author)
{
    uint32_t volume = any_volume(author);
    uint32_t member = any_member_node(author, volume);
    add(author, short_time_ns(author), ACTION_CRASH, member);
    for (uint64_t left = random_between(&author->dice, 1, 2); left > 0; left--) {
        if (random_percent(&author->dice, 40))
            add(author, between_ms(author, 50, 300), ACTION_BLACKOUT, 0);
        else
            add(author, between_ms(author, 50, 300), ACTION_CRASH,
                shape_home_node(author->shape, volume));
        for (uint32_t node = 0; node < author->shape->nodes; node++)
            if (node != member)
                add(author, 0, ACTION_RESTART, node);
    }
    add(author, between_ms(author, 100, 1500), ACTION_RESTART, member);
}

/* Faults in quick succession, which land in the middle of each other's recoveries. */
void storm(struct author *author)
{
    uint64_t gap_max_us = PICK(&author->dice, 3000, 15000, 150000);
    for (uint64_t left = random_between(&author->dice, 3, 8); left > 0; left--) {
        enum action action = PICK(&author->dice, ACTION_CRASH, ACTION_CRASH, ACTION_POWER_OFF,
                                  ACTION_RESET, ACTION_PAUSE, ACTION_BLACKOUT, ACTION_CRASH,
                                  ACTION_RESTART, ACTION_RESTART, ACTION_RESTART, ACTION_RESTART);
        uint64_t gap_ns = random_between(&author->dice, 100, gap_max_us) * MICROSECOND_NS;
        uint32_t node = action == ACTION_RESTART    ? EVERY
                        : action == ACTION_BLACKOUT ? 0
                                                    : any_node(author);
        add(author, gap_ns, action, node);
    }
    add(author, any_time_ns(author) / 4, ACTION_RESTART, EVERY);
    add(author, any_time_ns(author) / 4, ACTION_RESUME, EVERY);
}

/* Often a node dies meanwhile, so that a recovery has to wait for buffers too. */
void exhaust_buffers(struct author *author)
{
    uint32_t node = random_percent(&author->dice, 30) ? EVERY : any_node(author);
    uint64_t duration_ns = any_time_ns(author);
    struct step *step = add(author, short_time_ns(author), ACTION_HOG, node);
    step->reserve = (uint32_t)random_below(&author->dice, RESERVE_COUNT);
    step->within_ns = duration_ns;
    if (random_percent(&author->dice, 50))
        bounce_node(author);
    expect_home(author)->time_ns = duration_ns;
}

/* Half of the time, a node dies while the command is being carried out. */
static void disturb_command(struct author *author)
{
    if (random_percent(&author->dice, 50))
        return;
    uint32_t node = any_node(author);
    enum action death = any_death(author);
    add(author, random_between(&author->dice, 500, 8000) * MICROSECOND_NS, death, node);
    add(author, any_time_ns(author), ACTION_RESTART, node);
}

void move_volume(struct author *author)
{
    uint32_t node = any_node(author);
    uint32_t volume = any_volume(author);
    add(author, short_time_ns(author), ACTION_MOVE, node)->volume = volume;
    author->moved = true;
    disturb_command(author);
}

void create_and_delete(struct author *author)
{
    add(author, short_time_ns(author), ACTION_CREATE, 0);
    disturb_command(author);
    if (random_percent(&author->dice, 30))
        return;
    add(author, short_time_ns(author), ACTION_DELETE, 0);
    disturb_command(author);
}
