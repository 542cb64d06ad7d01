/*
 * Keeps the cluster's record of events. A change to the map is told in the swap that makes it. What
 * the node only sees is queued, and goes with its next swap or, after a while, in one of its own.
 */
#include "actors/node_state.h"

#define BATCH_NS SECOND_NS
#define TURN_NS (50 * MILLISECOND_NS) /* between nodes, which tend to see things together */
#define YIELD_MAX_NS (10 * SECOND_NS) /* to failovers */

enum {
    TURNS = 8
};

static void sign(struct node *node, struct event_list *list)
{
    for (uint32_t i = 0; i < list->events_count; i++) {
        list->events[i].unix_ms = seam_unix_ns(&node->actor) / MILLISECOND_NS;
        list->events[i].node_id = node_self(node);
    }
}

/* Empties the list. */
static void enqueue(struct node *node, struct event_list *list, bool digested)
{
    struct event_queue *queue = &node->events;
    sign(node, list);
    if (list->events_count > 0 && queue->first_ticket == 0)
        queue->first_ticket = seam_random(&node->actor);
    for (uint32_t i = 0; i < list->events_count; i++) {
        if (digested)
            event_queue_digest(queue, &list->events[i]);
        else
            event_queue_add(queue, &list->events[i], node_now_ns(node));
    }
    free(list->events);
    *list = (struct event_list){0};
}

void node_events_adopt(struct node *node, const struct cluster_map *next)
{
    const struct cluster_map *map = &node->view.map;
    event_queue_settle(&node->events, node_self(node), &next->history, map->history.last_serial,
                       node_now_ns(node));
    struct event_list upkeep = {0};
    if (events_are_crowded(map))
        events_of_upkeep(map, next, node_self(node), &upkeep);
    enqueue(node, &upkeep, true);
}

void node_events_enter(struct node *node, struct cluster_map *draft)
{
    const struct cluster_map *map = &node->view.map;
    event_queue_offer(&node->events, node_self(node), &draft->history);
    struct event_list changes = {0};
    events_of_orders(map, draft, &changes);
    if (!events_are_crowded(map))
        events_of_upkeep(map, draft, 0, &changes);
    sign(node, &changes);
    for (uint32_t i = 0; i < changes.events_count; i++)
        event_log_append(&draft->history, &changes.events[i]);
    free(changes.events);
}

/* Returns until when a failover may be under way. */
static uint64_t look_around(struct node *node)
{
    struct outlook outlook = outlook_of(&node->actor);
    struct event_list told = {0};
    struct witness_round round = {&outlook, &node->events, node_now_ns(node), &told};
    witness_nodes(&node->witness, &round);
    witness_drives(&node->witness, &round);
    enqueue(node, &told, false);
    uint64_t unsettled_ns = witness_volumes(&node->witness, &round);
    enqueue(node, &told, events_are_crowded(outlook.map));
    (void)node_due(node, unsettled_ns);
    return unsettled_ns;
}

/* A swap for events alone could make a failover's lose its race, so it waits for that. */
static uint64_t swap_due_ns(const struct node *node, uint64_t unsettled_ns)
{
    uint64_t oldest_ns = node->events.oldest_ns;
    return MAX(oldest_ns + BATCH_NS, MIN(unsettled_ns, oldest_ns + YIELD_MAX_NS)) +
           node_self(node) % TURNS * TURN_NS;
}

void node_events_review(struct node *node)
{
    bool stopping = node->phase == NODE_RELEASING;
    if (node->phase != NODE_RUNNING && !stopping)
        return;
    uint64_t unsettled_ns = stopping ? 0 : look_around(node);
    uint64_t digest_ns =
        event_queue_release(&node->events, node_now_ns(node) + (stopping ? DIGEST_GAP_MAX_NS : 0));
    if (digest_ns != UINT64_MAX)
        (void)node_due(node, digest_ns);
    if (node->events.entries_count > 0 &&
        (stopping || node_due(node, swap_due_ns(node, unsettled_ns))))
        (void)node_draft(node);
}
