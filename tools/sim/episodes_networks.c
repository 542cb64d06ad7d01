/* Episodes in which nodes, hosts and the store lose touch. */
#include "tools/sim/author.h"

static uint32_t any_machine(struct author *author)
{
    return (uint32_t)random_below(&author->dice, author->shape->nodes + author->shape->hosts);
}

static enum network any_network(struct author *author)
{
    return PICK(&author->dice, NETWORK_ALL, NETWORK_ALL, NETWORK_FRONTEND, NETWORK_BACKEND,
                NETWORK_CONTROL);
}

static struct step *add_pair(struct author *author, enum action action, uint32_t machine,
                             uint32_t other_machine, enum network network)
{
    struct step *step = add(author, 0, action, machine);
    step->other_machine = other_machine;
    step->network = network;
    return step;
}

void reset_connections(struct author *author)
{
    for (uint64_t left = random_between(&author->dice, 1, 3); left > 0; left--) {
        struct step *step = add(author, short_time_ns(author), ACTION_RESET, 0);
        step->machine = any_machine(author);
        step->network = any_network(author);
    }
}

void cut_network(struct author *author)
{
    for (uint64_t left = random_between(&author->dice, 1, 2); left > 0; left--) {
        enum action action = PICK(&author->dice, ACTION_ISOLATE, ACTION_PARTITION, ACTION_BLOCK);
        struct step *step = add(author, short_time_ns(author), action, 0);
        step->machine = any_machine(author);
        step->other_machine = action == ACTION_ISOLATE ? 0 : another_node(author, step->machine);
        step->network = any_network(author);
    }
    add(author, any_time_ns(author), ACTION_HEAL, 0);
}

/* Heartbeats go on, so only the links can tell that the volume must move. */
void cut_back_end(struct author *author)
{
    uint32_t volume = any_volume(author);
    uint32_t owner = shape_home_node(author->shape, volume);
    settle(author);
    if (random_percent(&author->dice, 50))
        add(author, short_time_ns(author), ACTION_ISOLATE, owner)->network = NETWORK_BACKEND;
    else
        for (int i = 0; i < 2; i++)
            add_pair(author, ACTION_PARTITION, owner, any_member_node(author, volume),
                     NETWORK_BACKEND);
    if (can_do_without(author, volume, owner))
        expect_serving(author, volume, SERVING_AFTER_CUT_NS);
    add(author, any_time_ns(author), ACTION_HEAL, 0);
}

/* Either the outage is the only fault, and I/O must go on, or a failover has to wait for it. */
void lose_store(struct author *author)
{
    bool alone = random_percent(&author->dice, 40);
    uint32_t node = alone || random_percent(&author->dice, 50) ? EVERY : any_node(author);
    if (alone)
        settle(author);
    add(author, short_time_ns(author), ACTION_STORE_DOWN, node);
    if (alone) {
        uint64_t outage_ns = SECOND_NS + any_time_ns(author);
        expect_serving(author, EVERY, SERVING_AFTER_SILENCE_NS)->time_ns = outage_ns;
    } else {
        bounce_node(author);
    }
    add(author, alone ? 0 : any_time_ns(author), ACTION_STORE_UP, node);
}

static void hide_from_peers(struct author *author, uint32_t node)
{
    add(author, short_time_ns(author), ACTION_STORE_DOWN, node);
    add(author, 0, ACTION_ISOLATE, node)->network = NETWORK_CONTROL;
}

/* An owner that nobody can tell of its successor, though it may reach members and hosts. */
void depose_owner(struct author *author)
{
    uint32_t owner = shape_home_node(author->shape, any_volume(author));
    hide_from_peers(author, owner);
    if (random_percent(&author->dice, 70)) {
        uint32_t node = another_node(author, owner);
        add_pair(author, ACTION_PARTITION, node, another_node(author, node), NETWORK_BACKEND);
    }
    add(author, between_ms(author, 1000, 4000), ACTION_HEAL, 0);
    add(author, short_time_ns(author), ACTION_STORE_UP, owner);
}

/* The successor cannot fence one member, which the owner and its hosts still reach. */
void leave_owner_one_member(struct author *author)
{
    uint32_t volume = any_volume(author);
    uint32_t owner = shape_home_node(author->shape, volume);
    uint32_t member = any_member_node(author, volume);
    hide_from_peers(author, member);
    for (uint32_t node = 0; node < author->shape->nodes; node++)
        if (node != owner && node != member)
            add_pair(author, ACTION_PARTITION, node, member, NETWORK_BACKEND);
    hide_from_peers(author, owner);
    if (random_percent(&author->dice, 60)) {
        add(author, 0, ACTION_PAUSE, owner);
        add(author, between_ms(author, 2200, 3000), ACTION_RESUME, owner);
        add(author, short_time_ns(author), ACTION_HEAL, 0);
    } else {
        add(author, between_ms(author, 2200, 4000), ACTION_HEAL, 0);
    }
    add(author, 0, ACTION_STORE_UP, EVERY);
}

/* A host gives up on a path and resends, and what it first sent arrives after all. */
void delay_writes(struct author *author)
{
    uint32_t host = any_host(author);
    uint32_t owner = shape_home_node(author->shape, any_volume(author));
    uint64_t delay_ns = between_ms(author, 20, 300);
    add_pair(author, ACTION_BLOCK, host, owner, NETWORK_FRONTEND)->time_ns = delay_ns;
    if (random_percent(&author->dice, 75)) {
        add_pair(author, ACTION_STRAND, host, owner, NETWORK_ALL)->time_ns = 5 * MILLISECOND_NS;
        add(author, between_ms(author, 50, 1500), ACTION_HEAL, 0);
        return;
    }
    /* The host waits for its keep-alive, resends to a successor, and the volume then goes home. */
    add(author, 0, ACTION_ISOLATE, owner)->network = NETWORK_CONTROL;
    add(author, between_ms(author, 5000, 8000), ACTION_HEAL, 0)->network = NETWORK_CONTROL;
    add(author, between_ms(author, 0, 2000), ACTION_HEAL, 0);
}

/* Hosts close their connections to a paused owner, which wakes with their writes in its sockets. */
void hang_up_on_owner(struct author *author)
{
    uint32_t owner = shape_home_node(author->shape, any_volume(author));
    settle(author);
    add(author, short_time_ns(author), ACTION_PAUSE, owner);
    for (uint32_t host = 0; host < author->shape->hosts; host++)
        add_pair(author, ACTION_HANG_UP, (uint32_t)author->shape->nodes + host, owner, NETWORK_ALL)
            ->time_ns = 5 * MILLISECOND_NS;
    add(author, short_time_ns(author), ACTION_RESUME, owner);
}
