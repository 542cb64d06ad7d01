/* Decides for which of the other nodes' volumes this one offers non-optimized paths. */
#include "actors/node_state.h"

/* A path that could only keep its host waiting is inaccessible, so that the host tries another. */
static uint16_t forward_target(const struct node *node, const struct outlook *outlook,
                               const struct map_volume *volume)
{
    bool useful = outlook->map->settings.standby_paths == STANDBY_FORWARD &&
                  node->phase == NODE_RUNNING && volume->owner != outlook->self &&
                  node->neighbours[volume->owner].links_cut == 0 &&
                  outlook_serving(outlook, volume);
    return useful ? volume->owner : 0;
}

void node_standby_review(struct node *node)
{
    struct outlook outlook = outlook_of(&node->actor);
    uint16_t targets[VOLUMES_MAX + 1] = {0};
    for (uint32_t i = 0; i < outlook.map->volumes_count; i++) {
        const struct map_volume *volume = &outlook.map->volumes[i];
        if (volume_is_shown(volume))
            targets[volume->spec.nsid] = forward_target(node, &outlook, volume);
    }
    if (memcmp(targets, node->view.forward_to, sizeof(targets)) == 0)
        return;
    memcpy(node->view.forward_to, targets, sizeof(targets));
    node_publish_namespaces(node);
    node->access_is_new = true;
}
