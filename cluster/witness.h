/*
 * Turns changes in a node's outlook into events. A drive is told of by its node, a volume by its
 * owner, and a node by whichever other comes first. Every node follows every volume, though, so
 * that a new owner knows when the last one stopped serving.
 */
#pragma once

#include "cluster/event_queue.h"
#include "cluster/outlook.h"

#define OFFLINE_AFTER_NS (4 * SECOND_NS) /* longer than any failover is meant to wait */

struct volume_memory {
    struct uuid uuid;
    uint16_t server; /* the owner that last served, or else the first that was seen */
    bool seen_serving;
    bool offline_told;
    enum volume_health health; /* as last told, by whichever node */
    uint32_t members_online;
    bool paused;         /* no node serves it */
    uint64_t paused_ns;  /* since when */
    uint64_t noticed_ns; /* and when that was noticed */
    uint64_t online_ns;  /* when it was last known to be online, or 0 */
};

/* Starts zeroed. */
struct witness {
    uint64_t heard_ns[NODES_MAX + 1]; /* by node id: its last word. The node keeps this current. */
    enum liveness liveness[NODES_MAX + 1];
    struct peer_drive drives[NODE_DRIVES_MAX];
    struct volume_memory volumes[VOLUMES_MAX + 1]; /* by nsid */
};

/* One look at the cluster. */
struct witness_round {
    const struct outlook *outlook;
    const struct event_queue *queue;
    uint64_t now_ns;
    struct event_list *told; /* grows by what is new */
};

void witness_nodes(struct witness *witness, const struct witness_round *round);
void witness_drives(struct witness *witness, const struct witness_round *round);

/* Returns until when a failover may be under way, which is when to look again; or 0. */
uint64_t witness_volumes(struct witness *witness, const struct witness_round *round);
