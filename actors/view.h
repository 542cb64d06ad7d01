/*
 * What the actors of one core may read without asking. Each part has one writer, on that core,
 * so nothing here needs a lock. A reader keeps no pointer into it beyond its handler.
 */
#pragma once

#include "actors/locality.h"
#include "actors/send.h"
#include "actors/turnstile.h"
#include "cluster/outlook.h"

/* Written by the node actor, which then sends view_changed. Core 0 alone has it. */
struct node_view {
    struct cluster_map map; /* empty until first read from the store */
    uint64_t map_revision;
    enum liveness liveness[NODES_MAX + 1]; /* by node id */
    bool accessible[VOLUMES_MAX + 1];      /* by nsid: this node's paths are optimized */
    uint16_t forward_to[VOLUMES_MAX + 1];  /* by nsid: if not 0, they are non-optimized */

    /* For the control plane. */
    bool joined;                       /* this node and its drives are in the map */
    uint64_t failovers;                /* of volumes to this node, since it started */
    uint64_t handovers;                /* the same, by plan */
    const struct inventory *inventory; /* of the last stocktaking */
    struct problem store_problem;
    struct host_roll hosts;
    uint64_t liveness_since_ns[NODES_MAX + 1];
    struct peer_report reports[NODES_MAX + 1]; /* by node id; a peer actor writes its own */
};

/* Written by the core's agent, unless a field says otherwise. */
struct core_view {
    /* Fixed at boot. */
    char cluster_name[NAME_BYTES];
    char node_name[NAME_BYTES];
    uint64_t key_fingerprint; /* 0 if the node is open */
    char key_file[KEY_PATH_BYTES];
    char control[NODE_ADDRESSES_MAX][ADDRESS_BYTES]; /* its addresses; the rest are empty */
    struct release release;
    actor_id node;
    actor_id subsystem;
    actor_id meter;
    actor_id agents[CORES_MAX];
    const struct node_view *node_view; /* NULL except on core 0 */
    struct readings *readings;         /* the same; see actors/meter.h */

    /* By slot. The node lends one to the slot's core with remote_visit, until device_done. */
    struct operation *examinations[NODE_DRIVES_MAX];

    struct locality locality; /* its drives only on core 0, by the node actor */

    uint16_t node_id; /* on core 0, by the node actor, before it starts any volume or listener */

    struct namespace_view {
        uint64_t size_bytes; /* 0 if there is no such volume */
        uint32_t block_bytes;
        actor_id shard;      /* by the shard itself; 0 unless this node owns the volume */
        uint16_t forward_to; /* the owner, while this node stands in for it; or 0 */
        struct volume_traffic *traffic; /* see actors/counters.h */
    } namespaces[VOLUMES_MAX + 1];

    struct turnstile turnstile; /* by the hosts' paths, which take turns at it */
    struct throttle *throttle;  /* the agent's, and by those paths too; see actors/throttle.h */

    actor_id links[NODES_MAX + 1]; /* by node id, for every node in the map, this one too */
    actor_id local_link;           /* which of them is this one's */

    struct relay_view {
        actor_id link;   /* for forwarded commands; 0 until a volume is forwarded to that node */
        uint64_t ticket; /* the last from its gate; by the hosts' paths */
    } relays[NODES_MAX + 1];

    uint32_t drive_count; /* of slots that have been used */
    struct drive_view {
        actor_id actor; /* 0 until the slot is first used, and then fixed */
        struct uuid uuid;
        bool in_memory;
    } drives[NODE_DRIVES_MAX];
    struct remote *remotes[NODE_DRIVES_MAX]; /* of this core's slots with open network drives */
};

static inline struct core_view *view_of(const struct actor *actor)
{
    return actor->core->context;
}

static inline bool is_secured(const struct actor *actor)
{
    return view_of(actor)->key_fingerprint != 0;
}

/* On core 0, once the node has joined. */
static inline struct outlook outlook_of(const struct actor *actor)
{
    const struct node_view *view = view_of(actor)->node_view;
    return (struct outlook){
        .map = &view->map,
        .map_revision = view->map_revision,
        .self = view_of(actor)->node_id,
        .store_problem = view->store_problem.text,
        .liveness = view->liveness,
        .liveness_since_ns = view->liveness_since_ns,
        .reports = view->reports,
        .hosts = &view->hosts,
    };
}
