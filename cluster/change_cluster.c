/* Changes that concern every node at once. */
#include "cluster/change_parts.h"
#include "cluster/rebalance.h"
#include "cluster/text.h"

bool change_cluster_rebalance(const struct edit *edit)
{
    struct change *change = edit->change;
    return edit->request->rebalance.stop
               ? rebalance_stop(edit->draft, edit->problem)
               : rebalance_draft(edit->outlook, &change->fresh_uuids[1], edit->draft,
                                 &change->rebalance, &change->warning, edit->problem);
}

/* A node that is down already is not marked, so that the next start does not wait for it. */
bool change_cluster_shutdown(const struct edit *edit)
{
    for (uint32_t i = 0; i < edit->draft->nodes_count; i++) {
        struct map_node *node = &edit->draft->nodes[i];
        const struct peer_report *report = outlook_report(edit->outlook, node->id);
        if (report != NULL && report->store_lost && node->id != edit->outlook->self)
            return refuse(edit->problem,
                          "%s cannot read the store, and would not learn of it; see its log, or "
                          "stop it first",
                          node->name);
        if (!outlook_agreed_down(edit->outlook, node->id))
            node->duty.shut_down = true;
        else if (!node->duty.shut_down)
            TEXT_SET(edit->change->warning.text,
                     "%s is down or out of reach, and is not told to stop", node->name);
    }
    return true;
}

/* Nodes that are down count too, as they could not start afterwards. */
bool change_cluster_upgrade(const struct edit *edit)
{
    struct cluster_map *draft = edit->draft;
    const struct map_node *oldest = &draft->nodes[0];
    const struct map_node *newest = oldest;
    for (uint32_t i = 1; i < draft->nodes_count; i++) {
        const struct map_node *node = &draft->nodes[i];
        if (node->release.map.newest < oldest->release.map.newest)
            oldest = node;
        if (node->release.map.newest > newest->release.map.newest)
            newest = node;
    }
    if (oldest->release.map.newest < newest->release.map.newest)
        return refuse(edit->problem,
                      "%s has yet to start with a release that knows map version %u, as %s on %s "
                      "does; upgrade it, or remove it",
                      oldest->name, newest->release.map.newest, newest->release.name, newest->name);
    draft->version = MAX(draft->version, oldest->release.map.newest);
    return true;
}
