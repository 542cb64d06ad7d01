/*
 * Asynchronous notices. A change stays due until it has been sent, even while the host has the
 * notice disabled or masked: Linux never polls an inaccessible path, so none may be lost.
 */
#include "actors/controller.h"

enum {
    RETAIN_EVENT = 1 << 15 /* in dword 10 of Get Log Page */
};

static const struct {
    uint32_t enable_bit;
    uint8_t information;
    uint8_t log_page;
} notices[NOTICE_KINDS] = {
    [NOTICE_ANA] = {NVME_CTRL_OAES_ANA, NVME_AER_NOTICE_ANA, NVME_LOG_LID_ANA},
    [NOTICE_NAMESPACES] = {NVME_CTRL_OAES_NA, NVME_AER_NOTICE_NS_CHANGED, NVME_LOG_LID_CHANGED_NS},
    [NOTICE_DISCOVERY] = {(uint32_t)NVME_CTRL_OAES_DL, NVME_AER_NOTICE_DISC_CHANGED,
                          NVME_LOG_LID_DISCOVER},
};

static void answer_event_request(struct controller *controller, uint16_t status, uint32_t result)
{
    uint64_t tag = controller->event_request_tags[--controller->event_request_count];
    SEND(&controller->subsystem->actor, controller->queues[0].path, io_done, .tag = tag,
         .status = status, .result = result);
}

void controller_send_notices(struct controller *controller)
{
    for (int kind = 0; kind < NOTICE_KINDS && controller->event_request_count > 0; kind++) {
        if (!controller->notice_due[kind] || controller->notice_masked[kind] ||
            !(controller->notices_enabled & notices[kind].enable_bit))
            continue;
        controller->notice_due[kind] = false;
        controller->notice_masked[kind] = true;
        answer_event_request(controller, STATUS_OK,
                             NVME_AER_NOTICE | notices[kind].information << 8 |
                                 notices[kind].log_page << 16);
    }
}

void controller_take_event_request(struct controller *controller, uint64_t tag)
{
    if (controller->event_request_count == EVENT_REQUESTS_MAX) {
        SEND(&controller->subsystem->actor, controller->queues[0].path, io_done, .tag = tag,
             .status = COMMAND_ERROR(NVME_SC_ASYNC_LIMIT));
        return;
    }
    controller->event_request_tags[controller->event_request_count++] = tag;
    controller_send_notices(controller);
}

void controller_abort_event_requests(struct controller *controller)
{
    while (controller->event_request_count > 0)
        answer_event_request(controller, NVME_SC_ABORT_QUEUE, 0);
}

void controller_note_log_read(struct controller *controller, const struct nvme_command *command)
{
    uint8_t log_page = command->cdw10 & 0xff;
    if (command->cdw10 & RETAIN_EVENT)
        return;
    for (int kind = 0; kind < NOTICE_KINDS; kind++)
        if (notices[kind].log_page == log_page)
            controller->notice_masked[kind] = false;
    if (log_page == NVME_LOG_LID_CHANGED_NS)
        memset(controller->changed_namespaces, 0, sizeof(controller->changed_namespaces));
}

static void make_due(struct subsystem *subsystem, enum notice notice)
{
    LIST_EACH (controller, &subsystem->controllers, struct controller, link)
        controller->notice_due[notice] = true;
}

static void compare_namespace(struct subsystem *subsystem, uint32_t nsid,
                              const struct announced_namespace *now)
{
    struct announced_namespace *before = &subsystem->namespaces[nsid];
    bool changed = before->size_bytes != now->size_bytes ||
                   !uuid_equal(&before->uuid, &now->uuid) ||
                   !uuid_equal(&before->layout, &now->layout);
    if (!changed && before->accessible == now->accessible && before->forwarded == now->forwarded)
        return;
    /* The ledger knows nothing of what hosts wrote under the owners in between. */
    if (now->accessible && !before->accessible)
        ledger_void_tickets(&subsystem->forwarded.ledger);
    subsystem->ana_changes++;
    LIST_EACH (controller, &subsystem->controllers, struct controller, link) {
        if (!grants_have(&controller->grants, nsid))
            continue;
        controller->changed_namespaces[nsid] |= changed;
        controller->notice_due[NOTICE_NAMESPACES] |= changed;
        controller->notice_due[NOTICE_ANA] = true;
    }
    *before = *now;
}

static void compare_ports(struct subsystem *subsystem, const struct cluster_map *map)
{
    uint64_t hash = HASH_START;
    for (uint32_t i = 0; i < map->nodes_count; i++)
        for (uint32_t port = 0; port < map->nodes[i].frontend_count; port++)
            hash = hash_text(hash, map->nodes[i].frontend[port]);
    if (hash == subsystem->ports_hash)
        return;
    subsystem->ports_hash = hash;
    /* Unlike a count of our own, the map's revision still rises after a restart. */
    subsystem->discovery_changes = view_of(&subsystem->actor)->node_view->map_revision;
    make_due(subsystem, NOTICE_DISCOVERY);
}

void subsystem_announce_changes(struct subsystem *subsystem)
{
    const struct node_view *view = view_of(&subsystem->actor)->node_view;
    const struct map_volume *volumes[VOLUMES_MAX + 1];
    subsystem_review_grants(subsystem);
    list_namespaces(&view->map, volumes);
    for (uint32_t nsid = 1; nsid <= VOLUMES_MAX; nsid++) {
        struct announced_namespace now = {0};
        if (volumes[nsid] != NULL)
            now =
                (struct announced_namespace){volumes[nsid]->spec.uuid, volumes[nsid]->visible_bytes,
                                             volumes[nsid]->spec.layout.uuid,
                                             view->accessible[nsid], view->forward_to[nsid] != 0};
        compare_namespace(subsystem, nsid, &now);
    }
    compare_ports(subsystem, &view->map);
    LIST_EACH (controller, &subsystem->controllers, struct controller, link)
        controller_send_notices(controller);
}
