/* Episodes in which one link of a node fails, and hosts or peers have to go another way. */
#include "tools/sim/author.h"

#define SERVING_AFTER_LINK_NS (4 * SECOND_NS)
#define MIGRATED_WITHIN_NS (60 * SECOND_NS)

void lose_spare_link(struct author *author)
{
    uint32_t node = any_node(author);
    enum action action = PICK(&author->dice, ACTION_UNPLUG, ACTION_UNPLUG, ACTION_REJECT);
    if (author->migrated) { /* a switch of layouts begins an epoch too */
        wait_for(author, EVERY, CONDITION_STEADY, MIGRATED_WITHIN_NS);
        author->settled = false;
    }
    settle(author);
    struct step *step = add(author, short_time_ns(author), action, node);
    step->link = (uint32_t)random_below(&author->dice, 1 + author->shape->spare_links);
    step->network = PICK(&author->dice, NETWORK_BACKEND, NETWORK_BACKEND, NETWORK_CONTROL);
    expect(author, EVERY, CONDITION_UNHARMED, between_ms(author, 1500, 4000))->throughout = true;
    expect_serving(author, EVERY, SERVING_AFTER_LINK_NS);
    add(author, 0, ACTION_HEAL, 0);
}

void cut_front_end(struct author *author)
{
    uint32_t volume = any_volume(author);
    settle(author);
    add(author, short_time_ns(author), ACTION_ISOLATE, shape_home_node(author->shape, volume))
        ->network = NETWORK_FRONTEND;
    expect_serving(author, volume, SERVING_AFTER_SILENCE_NS);
    add(author, short_time_ns(author), ACTION_HEAL, 0);
}

static void add_between(struct author *author, uint64_t delay_ns, enum action action, uint32_t from,
                        uint32_t to, enum network network)
{
    struct step *step = add(author, delay_ns, action, from);
    step->other_machine = to;
    step->network = network;
}

/* A host resends what a forwarder had passed on, and the first copies then reach the owner. */
void lose_forwarder(struct author *author)
{
    uint32_t owner = shape_home_node(author->shape, any_volume(author));
    uint32_t forwarder = owner == 0 ? 1 : 0;
    uint32_t host = any_host(author);
    set(author, 0, KEY_STANDBY_PATHS, STANDBY_FORWARD);
    settle(author);
    add_between(author, SECOND_NS, ACTION_PARTITION, host, owner, NETWORK_FRONTEND);
    add(author, 0, ACTION_RESET, owner)->network = NETWORK_FRONTEND;
    add_between(author, 0, ACTION_HANG_UP, host, owner, NETWORK_ALL);
    add_between(author, between_ms(author, 100, 300), ACTION_BLOCK, forwarder, owner,
                NETWORK_BACKEND);
    add_between(author, 5 * MILLISECOND_NS, ACTION_STRAND, forwarder, owner, NETWORK_ALL);
    enum action action = PICK(&author->dice, ACTION_CRASH, ACTION_PAUSE, ACTION_RESUME);
    add(author, 0, action, forwarder);
    if (action == ACTION_PAUSE)
        add_between(author, 0, ACTION_HANG_UP, host, forwarder, NETWORK_ALL);
    add(author, between_ms(author, 100, 1500), ACTION_HEAL, 0);
    add(author, 0, action == ACTION_CRASH ? ACTION_RESTART : ACTION_RESUME, forwarder);
    set(author, 0, KEY_STANDBY_PATHS, STANDBY_INACCESSIBLE);
    settle(author);
}
