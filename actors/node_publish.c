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
    struct route_changed route = {.node = entry->id,
                                  .own = entry->id == node_self(node),
                                  .suspected = node->view.liveness[entry->id] == LIVENESS_DOWN};
    TEXT_SET(route.address, "%s", entry->backend[0]);
    struct route_changed *published = &node->neighbours[entry->id].published;
    if (!record_equal(route_changed_schema(), &route, published))
        tell_agents(node, MESSAGE_route_changed, &route);
    *published = route;
    node->view_is_new = true;
}

static void publish_namespaces(struct node *node)
{
    const struct map_volume *volumes[VOLUMES_MAX + 1];
    list_namespaces(&node->view.map, volumes);
    for (uint32_t nsid = 1; nsid <= node->highest_nsid; nsid++) {
        struct namespace_changed now = {.nsid = nsid};
        if (volumes[nsid] != NULL) {
            now.block_bytes = volumes[nsid]->spec.block_bytes;
            now.size_bytes = volumes[nsid]->visible_bytes;
        }
        struct namespace_changed *published = &node->terms[nsid].published;
        if (now.size_bytes == published->size_bytes && now.block_bytes == published->block_bytes)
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
        if (id != node_self(node) && node->neighbours[id].peer == 0)
            node->neighbours[id].peer = peer_spawn(node->actor.core, id, &node->view.reports[id]);
    }
    publish_namespaces(node);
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
