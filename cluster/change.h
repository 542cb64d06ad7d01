/*
 * What an admin request does to the map. The map lists the latest changes that it holds, and
 * applying one of those does nothing. So a swap whose outcome is unknown is settled by reading the
 * map and applying the change again.
 */
#pragma once

#include "cluster/outlook.h"
#include "proto/admin.h"

struct change {
    struct admin_request request;
    struct uuid fresh_uuids[1 + MEMBERS_MAX]; /* random, for a new volume and its members */
    uint64_t unix_s;                          /* when it was asked for */
    struct adopted_source source;             /* as its node has found it, for an adoption */
    struct uuid target;                       /* zero at first; the volume that it was applied to */
    uint64_t fs_term;                         /* of the last draft, if it is a claim */
    struct problem warning;                   /* of the last draft, for the reply */
    bool refusal_may_pass;                    /* in a moment, as when a host is connecting */
    struct rebalance_report rebalance;        /* of the last draft, without its lists */
    struct admin_reply reply;                 /* never with lists */
};

enum change_outcome {
    CHANGE_REFUSED, /* the reply has the error */
    CHANGE_DONE,    /* the reply is complete */
    CHANGE_DRAFTED, /* store the draft, then apply the change again */
};

/* `draft` is a copy of the outlook's map, and is of use afterwards only with CHANGE_DRAFTED. */
enum change_outcome change_apply(struct change *change, const struct outlook *outlook,
                                 struct cluster_map *draft);

/* What can be said against an adoption before its node has looked at the source. */
bool change_check_source(const struct cluster_map *map, const struct drive_query *query,
                         struct problem *problem);
