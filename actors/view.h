/*
 * What the actors of one core may read without asking. Each part has one writer, on that core,
 * so nothing here needs a lock. A reader keeps no pointer into it beyond its handler.
 */
#pragma once

#include "actors/send.h"
#include "proto/map.h"

enum liveness {
    LIVENESS_UNKNOWN, /* not heard from yet, and this node has only just started */
    LIVENESS_UP,
    LIVENESS_DOWN,
};

/* Written by the node actor, which then sends view_changed. Core 0 alone has it. */
struct node_view {
    struct cluster_map map; /* empty until first read from the store */
    uint64_t map_revision;
    enum liveness liveness[NODES_MAX + 1]; /* by node id */
    bool accessible[VOLUMES_MAX + 1];      /* by nsid: this node's paths are optimized */
};

/* Written by the core's agent, unless a field says otherwise. */
struct core_view {
    /* Fixed at boot. */
    char cluster_name[NAME_BYTES];
    char node_name[NAME_BYTES];
    actor_id node;
    actor_id subsystem;
    actor_id agents[CORES_MAX];
    const struct node_view *node_view; /* NULL except on core 0 */

    uint16_t node_id; /* on core 0, by the node actor, before it starts any volume or listener */

    struct namespace_view {
        uint64_t size_bytes; /* 0 if there is no such volume */
        uint32_t block_bytes;
        actor_id shard; /* by the shard itself; 0 unless this node owns the volume */
    } namespaces[VOLUMES_MAX + 1];

    actor_id links[NODES_MAX + 1]; /* by node id, for every peer in the map */

    uint32_t drive_count;
    struct drive_view {
        actor_id actor; /* fixed at boot */
        struct uuid uuid;
    } drives[NODE_DRIVES_MAX];
};

static inline struct core_view *view_of(const struct actor *actor)
{
    return actor->core->context;
}
