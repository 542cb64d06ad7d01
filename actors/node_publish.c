/* Tells the rest of the node what the map and the peers' liveness mean for it. */
#include "actors/node_state.h"
#include "actors/peer.h"
#include "cluster/text.h"
#include "proto/target.h"

static void tell_agents(struct node *node, enum message_type type, const void *body)
{
    struct actor *actor = &node->actor;
    for (uint32_t i = 0; i < actor->core->core_count; i++)
        actor_send(actor, view_of(actor)->agents[i], type, body, message_schema(type)->size_bytes);
}

void node_publish_route(struct node *node, const struct map_node *entry)
{
    struct neighbour *neighbour = &node->neighbours[entry->id];
    bool changed = false;
    for (uint32_t index = 0; index < entry->backend_count; index++) {
        struct route_changed route = {
            .node = entry->id,
            .own = entry->id == node_self(node),
            .suspected = node->view.liveness[entry->id] == LIVENESS_DOWN,
            .forwarding = node->view.map.settings.standby_paths == STANDBY_FORWARD,
            .last_index = (uint8_t)(entry->backend_count - 1),
            .index = (uint8_t)index,
            .down = neighbour->backend_down[index],
        };
        TEXT_SET(route.address, "%s", entry->backend[index]);
        changed |= !record_equal(route_changed_schema(), &route, &neighbour->published[index]);
        neighbour->published[index] = route;
    }
    for (uint32_t index = 0; changed && index < entry->backend_count; index++)
        tell_agents(node, MESSAGE_route_changed, &neighbour->published[index]);
    node->view_is_new = true;
}

static void listen_to(struct node *node, const struct map_node *entry)
{
    struct control_line *lines = node->neighbours[entry->id].lines;
    for (uint32_t line = 0; line < entry->control_count; line++)
        if (lines[line].peer == 0)
            lines[line].peer = peer_spawn(node->actor.core, entry->id, (uint8_t)line,
                                          &node->view.reports[entry->id]);
}

void node_publish_namespaces(struct node *node)
{
    const struct map_volume *volumes[VOLUMES_MAX + 1];
    list_namespaces(&node->view.map, volumes);
    for (uint32_t nsid = 1; nsid <= node->highest_nsid; nsid++) {
        struct namespace_changed now = {.nsid = nsid};
        if (volumes[nsid] != NULL) {
            now.block_bytes = volumes[nsid]->spec.block_bytes;
            now.size_bytes = volumes[nsid]->visible_bytes;
            now.limits = volumes[nsid]->limits;
            now.forward_to = node->view.forward_to[nsid];
        }
        struct namespace_changed *published = &node->terms[nsid].published;
        if (record_equal(namespace_changed_schema(), &now, published))
            continue;
        *published = now;
        tell_agents(node, MESSAGE_namespace_changed, &now);
    }
}

void node_publish_map(struct node *node)
{
    const struct cluster_map *map = &node->view.map;
    for (uint32_t i = 0; i < map->nodes_count; i++) {
        uint16_t id = map->nodes[i].id;
        node_publish_route(node, &map->nodes[i]);
        if (id != node_self(node))
            listen_to(node, &map->nodes[i]);
    }
    node_publish_namespaces(node);
    node->view_is_new = true;
}

void node_publish_view(struct node *node)
{
    struct actor *actor = &node->actor;
    struct view_changed changed = {.map_revision = node->view.map_revision};
    if (node->view_is_new || node->access_is_new)
        SEND_BODY(actor, view_of(actor)->subsystem, view_changed, &changed);
    for (uint32_t nsid = 1; node->view_is_new && nsid <= node->highest_nsid; nsid++)
        if (node->terms[nsid].state != TERM_IDLE)
            SEND_BODY(actor, node->terms[nsid].actor, view_changed, &changed);
    node->view_is_new = node->access_is_new = false;
}
