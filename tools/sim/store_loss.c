#include "tools/sim/store_loss.h"

#include "cluster/map.h"
#include "tools/sim/errand.h"

#include <inttypes.h>

#define REPEAT_NS SECOND_NS

static void take_snapshot(struct world *world)
{
    struct store_loss *loss = &world->store_loss;
    const void *value =
        sim_store_value(world->sim, &loss->snapshot_bytes, &loss->snapshot_revision);
    loss->snapshot = reallocate(loss->snapshot, loss->snapshot_bytes + 1, 1);
    if (loss->snapshot_bytes > 0)
        memcpy(loss->snapshot, value, loss->snapshot_bytes);
}

void store_loss_apply(struct world *world, const struct step *step)
{
    static const char garbage[] = "no map";
    struct store_loss *loss = &world->store_loss;
    size_t bytes = 0;
    uint64_t revision = 0;
    const void *value = sim_store_value(world->sim, &bytes, &revision);
    if (step->action == ACTION_RECOVER) {
        loss->recovery_wanted = loss->lost;
        store_loss_attend(world);
    } else if (step->action == ACTION_STORE_SNAPSHOT) {
        take_snapshot(world);
    } else if (step->action == ACTION_STORE_GARBLE) {
        sim_store_replace(world->sim, garbage, sizeof(garbage), revision + 1);
        loss->lost = true;
    } else if (step->action == ACTION_STORE_WIPE) {
        sim_store_replace(world->sim, NULL, 0, 0);
        loss->lost = true;
    } else if (loss->snapshot != NULL &&
               (bytes != loss->snapshot_bytes || memcmp(value, loss->snapshot, bytes) != 0)) {
        sim_store_replace(world->sim, loss->snapshot, loss->snapshot_bytes,
                          loss->snapshot_revision);
        loss->lost = true;
    }
}

/* A node that came late may have had all the members that knew of a volume's new layout. */
static bool map_lacks_a_layout(const struct world *world)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
        const struct lineage *lineage = &world->lineages[volume];
        if (!lineage->salvaged || lineage->others_count == 0)
            continue;
        for (uint32_t node = 0; node < world->shape.nodes; node++)
            if (world->nodes[node].reports[volume].wait == WAIT_OLD_MAP ||
                world->nodes[node].destinations[volume].report.wait == WAIT_OLD_MAP)
                return true;
    }
    return false;
}

void store_loss_attend(struct world *world)
{
    struct store_loss *loss = &world->store_loss;
    bool again = !loss->lost && map_lacks_a_layout(world);
    if (!(loss->recovery_wanted || again) || sim_now_ns(world->sim) < loss->repeat_ns)
        return;
    uint32_t running = 0;
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        running += sim_running(world->machines[node]);
    errand_send(world, world_any_live_node(world),
                &(struct admin_request){.command = ADMIN_CLUSTER_RECOVER,
                                        .recover.partial = 2 * running <= world->shape.nodes});
    loss->repeat_ns = sim_now_ns(world->sim) + REPEAT_NS;
}

/* A change that no member and no copy has heard of may be lost, as may a growth not yet shown. */
static void check_volume(struct world *world, const struct map_volume *lost,
                         const struct map_volume *back)
{
    const char *name = lost->spec.name;
    if (back == NULL || strcmp(back->spec.name, name) != 0 || back->spec.nsid != lost->spec.nsid ||
        back->visible_bytes < lost->visible_bytes)
        world_refute(world, CHECK_DRIVES, "%s has not come back with its name, nsid and size",
                     name);
    else if (MAX(back->epoch, back->epoch_floor) < lost->epoch ||
             (back->epoch == lost->epoch && back->owner != lost->owner))
        world_refute(world, CHECK_ONE_OWNER, "epoch %" PRIu64 " of %s can be given out again",
                     lost->epoch, name);
}

bool store_loss_admits(struct world *world, const void *value, size_t size_bytes)
{
    struct store_loss *loss = &world->store_loss;
    struct cluster_map map;
    struct problem problem;
    if (!loss->lost)
        return true;
    if (!record_unpack(cluster_map_schema(), &map, value, size_bytes, &problem))
        return false;
    if (!uuid_equal(&map.uuid, &world->map.uuid))
        world_refute(world, CHECK_DRIVES, "a node has founded a new cluster over its drives");
    loss->lost = map.generation <= world->map.generation;
    if (!loss->lost) {
        world_tell(world, "  the map has been recovered");
        loss->recovery_wanted = false;
        for (uint32_t i = 0; i < world->map.volumes_count; i++) {
            const struct map_volume *lost = &world->map.volumes[i];
            if (lost->spec.nsid <= world->shape.volumes + world->shape.idle_volumes)
                check_volume(world, lost, map_volume(&map, &lost->spec.uuid));
        }
    }
    record_free(cluster_map_schema(), &map);
    return !loss->lost;
}
