/*
 * What an admin request does to the map. Applying a change to a map that already holds it does
 * nothing, so a swap whose outcome is unknown is settled by reading the map and applying it again.
 */
#pragma once

#include "cluster/outlook.h"
#include "proto/admin.h"

struct change {
    struct admin_request request;
    struct uuid fresh_uuids[1 + MEMBERS_MAX]; /* random, for a new volume and its members */
    struct uuid target;                       /* zero at first; the volume that it was applied to */
    struct admin_reply reply;                 /* never with lists */
};

enum change_outcome {
    CHANGE_REFUSED, /* the reply has the error */
    CHANGE_DONE,    /* the reply is complete */
    CHANGE_DRAFTED, /* store the draft, then apply the change again */
};

/* `draft` is a copy of the outlook's map. */
enum change_outcome change_apply(struct change *change, const struct outlook *outlook,
                                 struct cluster_map *draft);
