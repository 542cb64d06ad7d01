/*
 * A model of the cluster, in which cluster/rebalance.c tries moves out.
 *
 * Each node and each drive has a share of all the members' bytes, in proportion to its capacity.
 * The cluster is balanced when each node is less than one average member away from its share, and
 * each drive less than two.
 */
#pragma once

#include "cluster/outlook.h"

/* A node or a drive. Only drives that could take a new volume count. */
struct bin {
    int64_t capacity_bytes;
    int64_t load_bytes;
    int64_t low_bytes; /* from here to the next, it is balanced */
    int64_t high_bytes;
};

/* Drives are given by their positions in the map. */
struct seating {
    uint16_t drives[MEMBERS_MAX]; /* by role */
};

/* A volume that may be rebalanced. */
struct tenant {
    const struct map_volume *volume;
    uint32_t members;
    int64_t member_bytes;
    uint32_t node_members_max; /* that any one node holds at first */
    bool rooted;               /* it keeps its home, and as many members there */
    bool keeps_rule_1;         /* some node could own it and holds no member, at first */
    uint16_t home;
    struct seating origin;
    struct seating seating;
};

struct balance {
    const struct outlook *outlook;
    const struct cluster_map *map;
    struct drive_usage *usage; /* a moved member takes space on both of its drives */
    struct bin *drives;
    struct bin nodes[NODES_MAX + 1];
    bool may_own[NODES_MAX + 1];
    uint32_t tenants_count;
    struct tenant *tenants; /* the largest members first */
    uint32_t moves;
    int64_t moved_bytes;
    const struct map_volume *left_out; /* one that cannot take part just now, or NULL */
};

/* balance.c. The model borrows the outlook. */
struct balance *balance_create(const struct outlook *outlook);
void balance_destroy(struct balance *balance);

/* Whether the role's member could go to that drive; if so, `after` is what comes of it. */
bool balance_allows(const struct balance *balance, const struct tenant *tenant, uint32_t role,
                    uint16_t drive, struct seating *after);

void balance_seat(struct balance *balance, struct tenant *tenant, const struct seating *seating);

uint32_t balance_members_on(const struct balance *balance, const struct tenant *tenant,
                            const struct seating *seating, uint16_t node);

/* Whether it could be a home that keeps rule 1. */
bool balance_is_clear_home(const struct balance *balance, const struct tenant *tenant,
                           const struct seating *seating, uint16_t node);
bool balance_has_clear_home(const struct balance *balance, const struct tenant *tenant,
                            const struct seating *seating);

/* These two return false if a limit on their work, or on the moves, has cut them short. */

/* balance_members.c */
bool balance_members(struct balance *balance, uint32_t moves_max);

/* balance_homes.c. Once the members are seated. */
bool balance_homes(struct balance *balance);

/* By node id: in service, in touch with all other nodes, and reached by every connected host. */
void balance_find_owners(const struct outlook *outlook, bool may_own[NODES_MAX + 1]);
