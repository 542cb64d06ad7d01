#include "tools/sim/rebalancer.h"

#include "cluster/rebalance.h"
#include "tools/sim/errand.h"

bool rebalancer_apply(struct world *world, const struct step *step)
{
    if (step->action != ACTION_REBALANCE && step->action != ACTION_STOP_REBALANCE)
        return false;
    struct admin_request request = {.command = ADMIN_CLUSTER_REBALANCE, .rebalance.dry_run = true};
    errand_send(world, world_any_live_node(world), &request);
    request.rebalance = (struct cluster_rebalance){.stop = step->action == ACTION_STOP_REBALANCE};
    errand_send(world, world_any_live_node(world), &request);
    return true;
}

bool rebalancer_has_evened_out(const struct world *world)
{
    const struct cluster_map *map = &world->map;
    uint32_t members[NODES_MAX] = {0};
    uint32_t homes[NODES_MAX] = {0};
    for (uint32_t node = 0; node < map->nodes_count; node++) {
        for (uint32_t i = 0; i < map->volumes_count; i++) {
            members[node] += count_bits(map_roles_on(map, &map->volumes[i], map->nodes[node].id));
            homes[node] += map->volumes[i].home == map->nodes[node].id;
        }
    }
    for (uint32_t a = 0; a < map->nodes_count; a++)
        for (uint32_t b = 0; b < map->nodes_count; b++)
            if (members[a] > members[b] + 1 || homes[a] > homes[b] + 1)
                return false;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        if (volume->spec.layout.members_count < map->nodes_count &&
            map_roles_on(map, volume, volume->home) != 0)
            return false; /* some node could keep rule 1 */
    }
    return !rebalance_is_under_way(map);
}
