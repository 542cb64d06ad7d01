/*
 * The last step of `braid drive remove`: an empty drive leaves the map. Only then does its slot
 * clear the label, so a removal that is called off at the last moment harms nothing.
 */
#include "actors/node_state.h"
#include "cluster/enrol.h"

static bool is_ours_to_remove(const struct node *node, const struct map_drive *drive)
{
    return drive->order == ORDER_REMOVE &&
           (drive->node == node_self(node) || node->view.liveness[drive->node] == LIVENESS_DOWN);
}

static void remove_if_empty(struct node *node, const struct uuid *uuid)
{
    const struct cluster_map *map = node->store.drafted ? &node->store.draft : &node->view.map;
    struct cluster_map *draft = enrol_may_remove(map, uuid) ? node_draft(node) : NULL;
    if (draft != NULL)
        enrol_remove(draft, uuid);
}

/* It moves the draft's drives, so it follows every review that finds them by position. */
void node_remove_review(struct node *node)
{
    const struct cluster_map *map = &node->view.map;
    for (uint32_t i = 0; i < map->drives_count; i++)
        if (is_ours_to_remove(node, &map->drives[i]))
            remove_if_empty(node, &map->drives[i].uuid);
}
