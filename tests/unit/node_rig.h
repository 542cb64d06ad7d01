/* Five whole nodes with five volumes on the simulator. Nodes are numbered from 0. */
#pragma once

#include "actors/view.h"
#include "tests/unit/cluster_fixture.h"
#include "tools/sim/audit.h"
#include "tools/sim/errand.h"
#include "tools/sim/faults.h"

enum {
    RIG_NODES = 5
};

struct rig {
    struct play_options options;
    struct outcome outcome;
    struct world *world;
    struct admin_reply reply; /* the last */
};

#define assert_sound(rig) ck_assert_msg(!(rig)->outcome.failed, "%s", (rig)->outcome.problem.text)

static inline void rig_run(struct rig *rig, uint64_t duration_ns)
{
    uint64_t end_ns = sim_now_ns(rig->world->sim) + duration_ns;
    while (sim_now_ns(rig->world->sim) < end_ns &&
           world_run(rig->world, end_ns - sim_now_ns(rig->world->sim)))
        continue;
    assert_sound(rig);
}

static inline void rig_start_shaped(struct rig *rig, uint64_t seed, struct shape shape)
{
    shape_complete(&shape);
    *rig = (struct rig){.options.seed = seed};
    rig->world = world_create(&shape, &rig->options, &rig->outcome);
    world_prepare(rig->world);
    rig_run(rig, SECOND_NS);
}

static inline void rig_start(struct rig *rig, uint64_t seed)
{
    rig_start_shaped(rig, seed, shape_from_seed(seed));
}

static inline void rig_stop(struct rig *rig)
{
    record_free(admin_reply_schema(), &rig->reply);
    world_destroy(rig->world);
}

static inline const struct admin_reply *rig_ask(struct rig *rig, uint32_t node,
                                                const struct admin_request *request)
{
    record_free(admin_reply_schema(), &rig->reply);
    errand_ask(rig->world, node, request, &rig->reply);
    assert_sound(rig);
    return &rig->reply;
}

static inline const struct cluster_status *rig_status(struct rig *rig, uint32_t node)
{
    ck_assert_str_eq(rig_ask(rig, node, &(struct admin_request){.command = ADMIN_STATUS})->error,
                     "");
    return &rig->reply.status;
}

static inline void rig_assert_well(struct rig *rig)
{
    for (uint32_t node = 0; node < RIG_NODES; node++) {
        const struct cluster_status *status = rig_status(rig, node);
        ck_assert_msg(status->health == HEALTH_OK, "%s", status->reasons[0]);
        for (uint32_t i = 0; i < status->volumes_count; i++)
            ck_assert_str_eq(status->volumes[i].owner, status->volumes[i].home);
    }
}

static inline const struct node_view *rig_view(const struct rig *rig, uint32_t node)
{
    return ((const struct core_view *)rig->world->nodes[node].cores[0]->context)->node_view;
}

static inline uint32_t rig_servers(const struct rig *rig, uint32_t nsid)
{
    uint32_t servers = 0;
    for (uint32_t node = 0; node < RIG_NODES; node++)
        servers += sim_running(rig->world->machines[node]) && rig_view(rig, node)->accessible[nsid];
    return servers;
}

static inline void rig_assert_served(const struct rig *rig)
{
    for (uint32_t nsid = 1; nsid <= RIG_NODES; nsid++)
        ck_assert_msg(rig_servers(rig, nsid) == 1, "%u nodes serve nsid %u", rig_servers(rig, nsid),
                      nsid);
}

/* The node that is home to vol1. */
static inline uint32_t rig_first_home(const struct rig *rig)
{
    const struct cluster_map *map = &rig->world->map;
    return (uint32_t)(map_node(map, map->volumes[0].home)->name[strlen("node")] - '1');
}
