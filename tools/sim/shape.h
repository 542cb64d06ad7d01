/* The shape of a simulated cluster: its nodes, hosts and volumes, and where members start out. */
#pragma once

#include "proto/map.h"

enum {
    SIM_NODES_MAX = 64,
    SIM_HOSTS_MAX = 8,
    SIM_DRIVES_MAX = 8, /* per node, of which half may be unused at first */
    SIM_VOLUMES_MAX = 16,
    SIM_VOLUME_BYTES_MAX = 32 * 1024 * 1024,
};

/* With both, a front end has an address of each kind, and a back end's addresses alternate. */
#define FABRICS(VALUE)         \
    VALUE(FABRIC_TCP, "tcp")   \
    VALUE(FABRIC_RDMA, "rdma") \
    VALUE(FABRIC_BOTH, "both")
SCHEMA_ENUM(fabric, FABRICS)

/* The objectives that a volume may have. A confinement is to its home. */
#define AIMS(VALUE)                 \
    VALUE(AIM_NONE, "none")         \
    VALUE(AIM_TIER_0, "tier-0")     \
    VALUE(AIM_TIER_1, "tier-1")     \
    VALUE(AIM_CONFINED, "confined") \
    VALUE(AIM_LOCAL_COPY, "local-copy")
SCHEMA_ENUM(aim, AIMS)

/* All of one width, so that a table can name them. */
struct shape {
    uint64_t nodes;
    uint64_t empty_nodes;   /* the last of them, which join only once the volumes exist */
    uint64_t storage_nodes; /* the last so many, whose drives are in tier 1 */
    uint64_t cores;         /* 0 lets each start of a node pick from 1 to 3 */
    uint64_t numa;          /* each node has two NUMA nodes */
    uint64_t spare_links;   /* of each node, on the back end and on the control network */
    uint64_t frontend;      /* an enum fabric, as is the next */
    uint64_t backend;
    uint64_t drives;
    uint64_t unused_drives;  /* more, which a step may add to the cluster */
    uint64_t ram_drives;     /* how many of each node's are in memory */
    uint64_t network_drives; /* and how many, before that, are on a target of the node's own */
    uint64_t plain_targets;  /* which has no reservations */
    uint64_t atomic_bytes;   /* of the drives, if that is less than a block */
    uint64_t hosts;
    uint64_t extra_queues; /* of each host to each node, beyond its first I/O queue */
    uint64_t volumes;
    uint64_t idle_volumes; /* more, which get no load and are all at home on the first node */
    uint64_t spread;       /* unless this puts them on each node in turn */
    uint64_t level;        /* an enum raid_level */
    uint64_t data;
    uint64_t parity;
    uint64_t failure_domain; /* an enum failure_domain */
    uint64_t aim;            /* an enum aim */
    uint64_t volume_bytes;
    uint64_t source_node;  /* from 1: the first volume is adopted from a device there; or 0 */
    uint64_t source_flaws; /* pages of it that cannot be read */
    uint64_t chunk_bytes;
    uint64_t block_bytes;
    uint64_t journal;      /* an enum journal_mode */
    uint64_t commands;     /* that the hosts send together, at least */
    uint64_t depth;        /* commands in flight, per host and volume */
    uint64_t bulk_percent; /* of commands that are about a chunk long, or longer */
    uint64_t choppy_percent;
    uint64_t drift_ppm;
    uint64_t digests;
    uint64_t secured;
    uint64_t through_codec;
};

/* Five nodes with five volumes of RAID 5, to be completed; the seed picks the rest. */
struct shape shape_from_seed(uint64_t seed);

/* Gives `data` and `parity`, where they are 0, the level's defaults. */
void shape_complete(struct shape *shape);

struct grouping shape_grouping(const struct shape *shape);
uint32_t shape_members(const struct shape *shape);

static inline uint32_t shape_all_drives(const struct shape *shape)
{
    return (uint32_t)(shape->drives + shape->unused_drives);
}

/* Such a mirror's first member starts out at home. With any other objective, braid picks drives. */
static inline bool shape_has_lone_local_copy(const struct shape *shape)
{
    return shape->aim == AIM_LOCAL_COPY && shape->level == RAID_1;
}

static inline bool shape_uses_rdma(const struct shape *shape)
{
    return shape->frontend != FABRIC_TCP || shape->backend != FABRIC_TCP;
}

/* Machines are the nodes, then the hosts, then any targets. */
static inline uint32_t shape_target(const struct shape *shape, uint32_t node)
{
    return (uint32_t)(shape->nodes + shape->hosts) + node;
}

static inline uint32_t shape_filled_nodes(const struct shape *shape)
{
    return (uint32_t)(shape->nodes - shape->empty_nodes);
}

static inline uint32_t shape_home_node(const struct shape *shape, uint32_t volume)
{
    return volume % shape_filled_nodes(shape);
}

/* Members start out on the nodes that follow their volume's first home, so steps can aim at them.
 */
uint32_t shape_member_node(const struct shape *shape, uint32_t volume, uint32_t role);
uint32_t shape_member_drive(const struct shape *shape, uint32_t volume, uint32_t role);

/* Whether they have to go round as far as the home. */
bool shape_home_holds_member(const struct shape *shape);

/* Whether a volume can do without any one node, wherever its members have moved. */
bool shape_outlives_a_node(const struct shape *shape);
