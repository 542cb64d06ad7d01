#include "actors/node_state.h"
#include "cluster/change.h"
#include "cluster/duty.h"

#define RELEASE_WAIT_NS (3 * SECOND_NS)
#define LINGER_NS (300 * MILLISECOND_NS)
#define LINGER_MAX_NS (5 * SECOND_NS) /* in a shutdown, until every volume has been released */

bool node_due(struct node *node, uint64_t due_ns)
{
    if (due_ns <= node_now_ns(node))
        return true;
    if (!timer_running(&node->review) || due_ns < node->review.due_ns)
        timer_start(&node->actor, &node->review, due_ns - node_now_ns(node), NODE_TAG_REVIEW);
    return false;
}

static void stop(struct node *node, int exit_status)
{
    node->phase = NODE_STOPPED;
    seam_stop(&node->actor, exit_status);
}

void node_fail(struct node *node, const struct problem *problem)
{
    seam_log(&node->actor, LOG_LEVEL_ERROR, "%s", problem->text);
    stop(node, EXIT_FAILURE);
}

/* For one that was running, this is what the operator asked for. */
static void leave(struct node *node, const struct cluster_map *map)
{
    seam_log(&node->actor, node->view.joined ? LOG_LEVEL_INFO : LOG_LEVEL_ERROR,
             "%s " NODE_REMOVED_TEXT
             " %s; to let it join again, run braid node resume %s on another node",
             node->setup.name, map->name, node->setup.name);
    stop(node, node->view.joined ? EXIT_SUCCESS : EXIT_FAILURE);
}

void node_adopt(struct node *node, struct cluster_map *map)
{
    if (node->view.joined && !node_can_follow(node, map)) {
        record_free(cluster_map_schema(), map);
        return;
    }
    if (node_was_removed(node, map)) {
        leave(node, map);
        record_free(cluster_map_schema(), map);
        return;
    }
    if (node->view.joined) {
        node_forget_departed(node, map);
        node_log_changes(node, map);
        node_events_adopt(node, map);
    }
    record_free(cluster_map_schema(), &node->view.map);
    node->view.map = *map;
    node->view.map_revision = map_revision(map);
    *map = (struct cluster_map){0};
    for (uint32_t i = 0; i < node->view.map.volumes_count; i++)
        node->highest_nsid = MAX(node->highest_nsid, node->view.map.volumes[i].spec.nsid);
    if (node->phase == NODE_SEEKING)
        node_first_map(node);
    if (node->view.joined) {
        node_check_identity(node);
        node_publish_map(node);
    }
}

static void on_stop(struct node *node)
{
    if (node->phase < NODE_RUNNING) {
        stop(node, EXIT_SUCCESS);
    } else if (node->phase == NODE_RUNNING) {
        seam_log(&node->actor, LOG_LEVEL_INFO, "stopping: releasing this node's volumes");
        node->phase = NODE_RELEASING;
        node->phase_deadline_ns = node_now_ns(node) + RELEASE_WAIT_NS;
    }
}

static void stop_review(struct node *node)
{
    uint32_t running = node->view.reports[node_self(node)].volumes_count;
    if (node->phase == NODE_RELEASING &&
        (running == 0 || node_due(node, node->phase_deadline_ns))) {
        if (running > 0)
            seam_log(&node->actor, LOG_LEVEL_WARNING,
                     "%u volumes were not released in time; their next owners will repair them",
                     running);
        node->phase = NODE_LINGERING;
        node->phase_deadline_ns = node_now_ns(node) + LINGER_NS;
    }
    if (node->phase == NODE_LINGERING && node_due(node, node->phase_deadline_ns) &&
        (!node_peers_are_releasing(node) ||
         node_due(node, node->phase_deadline_ns + LINGER_MAX_NS)))
        stop(node, EXIT_SUCCESS);
}

static void start(struct node *node)
{
    node->phase = NODE_SEEKING;
    node->store.read_wanted = true;
    if (node->setup.admin_listener >= 0)
        acceptor_spawn(node->actor.core, node->setup.admin_listener, SESSION_ADMIN);
    if (node->setup.metrics.count > 0)
        acceptor_spawn(node->actor.core, node->setup.metrics.ports[0].listener, SESSION_SCRAPE);
}

/* It runs with an empty mailbox, so this core's agent has heard all that was published. */
static void review(struct node *node)
{
    if (node->phase == NODE_NEW)
        start(node);
    bool joined = node->view.joined;
    node_recovery_review(node);
    node_join_review(node);
    if (joined) {
        if (node_is_shut_down(node))
            on_stop(node);
        node_terms_review(node);
        node_standby_review(node);
        node_publish_view(node);
        node_report_review(node);
        node_moves_review(node);
        node_upkeep_review(node);
        node_erase_review(node);
        node_remove_review(node);
        node_duty_review(node);
        node_add_review(node);
        node_additions_review(node);
        node_answers_review(node);
        node_queries_review(node);
        node_changes_review(node);
        node_migration_review(node);
        node_events_review(node);
        stop_review(node);
    }
    if (node->phase != NODE_STOPPED)
        node_store_review(node);
}

static void on_change_request(struct node *node, actor_id session, slice data)
{
    const struct change *change = slice_data(node->actor.core, data);
    if (change->request.command == ADMIN_DRIVE_ADD)
        node_on_add_request(node, session, data);
    else if (change->request.command == ADMIN_DRIVE_SCAN ||
             change->request.command == ADMIN_DRIVE_LOCATE ||
             change->request.command == ADMIN_VOLUME_ADOPT)
        node_on_query_request(node, session, data);
    else if (change->request.command == ADMIN_CLUSTER_RECOVER)
        node_on_rescue_request(node, session, data);
    else
        node_on_change_request(node, session, data);
}

static void note(struct node *node, const struct message *message)
{
    switch (message->type) {
    case EVENT_COMPLETION:
        if (message_event(message)->tag >= NODE_TAG_SLOTS)
            node_on_examined(node, message_event(message));
        else if (message_event(message)->tag == NODE_TAG_QUERY)
            node_on_query_done(node, message_event(message)->result);
        else
            node_store_complete(node, message_event(message));
        break;
    case MESSAGE_device_done:
        node_on_examined(node, &(struct event){BODY(message, device_done)->tag,
                                               BODY(message, device_done)->result});
        break;
    case EVENT_TIMER:
    case MESSAGE_report_changed: /* by the meter */
        break;
    case MESSAGE_node_stop:
        on_stop(node);
        break;
    case MESSAGE_drive_report:
        node_on_drive_report(node, BODY(message, drive_report));
        break;
    case MESSAGE_vitals_changed:
        node_on_vitals_changed(node, BODY(message, vitals_changed));
        break;
    case MESSAGE_drive_released:
        node_on_drive_released(node, BODY(message, drive_released)->index);
        break;
    case MESSAGE_member_erased:
        node_on_member_erased(node, &BODY(message, member_erased)->member);
        break;
    case MESSAGE_volume_ended:
        node_on_volume_ended(node, BODY(message, volume_ended));
        break;
    case MESSAGE_controllers_dropped:
        node->drops_done = MAX(node->drops_done, BODY(message, controllers_dropped)->tag);
        break;
    case MESSAGE_host_changed:
        node_on_host_changed(node, BODY(message, host_changed));
        break;
    case MESSAGE_peer_called:
        node_on_peer_called(node, message->from, BODY(message, peer_called));
        break;
    case MESSAGE_peer_changed:
        node_on_peer_changed(node, BODY(message, peer_changed));
        break;
    case MESSAGE_sentry_changed:
        node_on_sentry_changed(node, BODY(message, sentry_changed));
        break;
    case MESSAGE_reservation_changed:
        node_on_reservation_changed(node, BODY(message, reservation_changed));
        break;
    case MESSAGE_registrant_listed:
        node_on_registrant_listed(node, BODY(message, registrant_listed));
        break;
    case MESSAGE_link_changed:
        node_on_link_changed(node, BODY(message, link_changed));
        break;
    case MESSAGE_change_request:
        on_change_request(node, message->from, BODY(message, change_request)->data);
        break;
    default:
        node_recovery_note(node, message);
    }
}

/* Heartbeats and volume reports are frequent, and decide for themselves if they need a review. */
static void handle(struct actor *actor, const struct message *message)
{
    struct node *node = (struct node *)actor;
    if (node->phase == NODE_STOPPED)
        return;
    if (message->type == EVENT_TURN_END) {
        review(node);
    } else if (message->type == EVENT_TIMER && message_event(message)->tag == NODE_TAG_HEARTBEAT) {
        node_on_heartbeat(node);
    } else if (message->type == MESSAGE_volume_loss) {
        node_on_volume_loss(node, BODY(message, volume_loss));
    } else if (message->type == MESSAGE_volume_progress) {
        node_on_volume_progress(node, BODY(message, volume_progress));
    } else if (message->type == MESSAGE_scrub_progress) {
        node_on_scrub_progress(node, BODY(message, scrub_progress));
    } else if (message->type == MESSAGE_watermark_risen) {
        node_on_watermark_risen(node, BODY(message, watermark_risen));
    } else if (message->type == MESSAGE_volume_report) {
        node_on_volume_report(node, BODY(message, volume_report));
    } else {
        note(node, message);
        actor_defer(actor);
    }
}

static void destroy(struct actor *actor)
{
    struct node *node = (struct node *)actor;
    record_free(cluster_map_schema(), &node->view.map);
    record_free(cluster_map_schema(), &node->store.draft);
    for (uint32_t id = 1; id <= NODES_MAX; id++)
        record_free(peer_report_schema(), &node->view.reports[id]);
    for (uint32_t nsid = 1; nsid <= node->highest_nsid; nsid++)
        free(node->terms[nsid].losses);
    node_drives_destroy(node);
    node_answers_destroy(node);
    node_recovery_destroy(node);
    free(node->store.value);
    event_queue_free(&node->events);
    host_roll_free(&node->view.hosts);
    free(node->erasures);
}

actor_id node_spawn(struct core *core, const struct node_setup *setup)
{
    static const struct actor_class class = {"node", sizeof(struct node), handle, destroy};
    struct node *node = actor_spawn(core, &class);
    node->setup = *setup;
    node->store.value = allocate(1, STORE_VALUE_BYTES_MAX);
    node->view.inventory = &node->recovery.stock.inventory;
    view_of(&node->actor)->node_view = &node->view;
    for (uint32_t i = 0; i < NODE_DRIVES_MAX; i++)
        view_of(&node->actor)->examinations[i] = &node->devices.slots[i].examination.operation;
    actor_defer(&node->actor);
    return node->actor.id;
}
