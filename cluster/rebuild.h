/*
 * When a role gets a newcomer, and when the newcomer stays or goes. Each node decides this for the
 * volumes that it owns. A role needs one if its holder is lost, is on a drive that is to be
 * emptied, or is outside the volume's objectives.
 *
 * Adding a newcomer is always safe. Taking one out is not, as the members may have promoted it
 * already, so the map only marks it as withdrawn. Which of a role's two members is retired follows
 * from the owner's report on that very revision.
 */
#pragma once

#include "cluster/outlook.h"

/* The least that a member may stay away from its owner while its drive and node seem well. */
#define SILENCE_MIN_NS (60 * SECOND_NS)

/* What the policy remembers of one volume between rounds. Starts zeroed. */
struct rebuild_memory {
    uint64_t epoch;
    slot_set silent; /* members that the owner lacks for no reason that their nodes know */
    uint64_t silent_since_ns;
};

/* What should change in one volume. Each field but the first two is a set of roles, or by role. */
struct rebuild_step {
    uint32_t volume; /* its position in the map */
    bool gives_way;  /* its rebalance ends, for a rebuild's sake; it may be another node's */
    uint32_t promoted;
    uint32_t dismissed; /* withdrawn, and known never to be promoted */
    uint32_t withdrawn;
    uint32_t added;
    struct layout_member newcomers[MEMBERS_MAX]; /* the caller gives each added one its UUID */
};

struct rebuild_plan {
    uint32_t steps_count;
    struct rebuild_step *steps; /* the caller frees them */
    uint64_t due_ns;            /* plan again then, or UINT64_MAX */
};

/* `memories` is by nsid. */
struct rebuild_plan rebuild_plan(const struct outlook *outlook, uint64_t now_ns,
                                 struct rebuild_memory memories[]);

/* `draft` has the volumes of the planned map, in their places. */
void rebuild_apply(struct cluster_map *draft, const struct rebuild_step *step);

/* Why a role has no newcomer. */
enum rebuild_obstacle {
    REBUILD_NEEDLESS,  /* it has one, or its holder's drive is well and in use */
    REBUILD_WAITING,   /* for the holder's node, until rebuild-after has passed */
    REBUILD_NO_SOURCE, /* the volume is offline, or too few members can give that role's data */
    REBUILD_NO_ROOM,   /* on any drive that keeps the placement rules */
    REBUILD_IMMINENT,
};

/* Under REBUILD_WAITING, sets `left_ns` as this node reckons it. `usage` is from map_usage(). */
enum rebuild_obstacle rebuild_obstacle(const struct outlook *outlook, struct drive_usage *usage,
                                       const struct map_volume *volume, uint32_t role,
                                       uint64_t now_ns, uint64_t *left_ns);
