/* Waits for volumes to reach a state, through any outage of the nodes that it asks. */
#pragma once

#include "tools/braid/client.h"

struct goal {
    const char *volume; /* or NULL for all of them */
    bool serving;       /* any state but offline will do, and `state` is ignored */
    enum volume_health state;
    bool home;
    /*
     * Of the change that is awaited, or 0. A node whose map is older than that may not know the
     * volume; without it, an unknown volume ends the wait at once.
     */
    uint64_t epoch;
};

/* False, with what is still lacking, unless `status` meets the goal. */
bool goal_met(const struct goal *goal, const struct cluster_status *status, struct problem *lack);

/* On EXIT_DONE the caller frees `status`, which met the goal. */
enum exit_status await_goal(struct client *client, const struct goal *goal, uint64_t timeout_ns,
                            struct cluster_status *status, struct problem *problem);
