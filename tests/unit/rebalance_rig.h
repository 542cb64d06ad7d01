/* A cluster on paper whose last node has just been added, for the tests of rebalancing. */
#pragma once

#include "cluster/rebalance.h"
#include "cluster/rebuild.h"
#include "tests/unit/cluster_fixture.h"

/* Every volume is online at its home, and knows the map's revision. */
static inline void rig_serve(struct fixture *fixture)
{
    for (uint32_t i = 0; i < fixture->map.nodes_count; i++) {
        struct peer_report *report = &fixture->reports[fixture->map.nodes[i].id];
        free(report->volumes);
        report->volumes = NULL;
        report->volumes_count = 0;
    }
    for (uint32_t i = 0; i < fixture->map.volumes_count; i++) {
        struct map_volume *volume = &fixture->map.volumes[i];
        if (volume->owner != volume->home)
            map_set_owner(volume, volume->home, true, 0);
        fixture_serve(fixture, volume)->newcomers = volume->rebalancing;
    }
}

/* The last node is kept out of use until rig_join(). Drives have 64 GiB. */
static inline struct fixture *rig_create(uint32_t nodes, uint32_t drives)
{
    struct fixture *fixture = fixture_create(nodes, drives);
    for (uint32_t i = 0; i < fixture->map.drives_count; i++) {
        fixture->map.drives[i].segments = 16384;
        fixture->map.drives[i].size_bytes = 16385 * FIXTURE_SEGMENT_BYTES;
    }
    fixture->reports[nodes].leaving = true;
    return fixture;
}

static inline void rig_add(struct fixture *fixture, struct volume_create create)
{
    TEXT_SET(create.name, "vol%u", fixture->map.volumes_count + 1);
    struct admin_request request = {.command = ADMIN_VOLUME_CREATE, .create = create};
    ck_assert_str_eq(fixture_ask(fixture, &request), "");
}

static inline void rig_join(struct fixture *fixture)
{
    fixture->reports[fixture->map.nodes_count].leaving = false;
    rig_serve(fixture);
}

static inline const char *rig_rebalance(struct fixture *fixture)
{
    return fixture_ask(fixture, &(struct admin_request){.command = ADMIN_CLUSTER_REBALANCE});
}

/* Promotes every newcomer, erases the old members, and lets each owner follow its home. */
static inline void rig_finish(struct fixture *fixture)
{
    struct cluster_map *map = &fixture->map;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        rebuild_apply(map,
                      &(struct rebuild_step){.volume = i, .promoted = map->volumes[i].rebalancing});
    struct problem problem;
    ck_assert_msg(map_check(map, &problem), "%s", problem.text);
    free(map->retired);
    map->retired = NULL;
    map->retired_count = 0;
    rig_serve(fixture);
}

/* How many members and owners a dry run lists. */
static inline uint32_t rig_count_moves(struct fixture *fixture)
{
    struct admin_reply reply = {0};
    rebalance_preview(&fixture->outlook, &reply);
    uint32_t moves = reply.rebalance.members_count + reply.rebalance.owners_count;
    record_free(admin_reply_schema(), &reply);
    return moves;
}
