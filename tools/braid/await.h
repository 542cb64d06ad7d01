/* Waits for the cluster to reach a state, through any outage of the nodes that it asks. */
#pragma once

#include "tools/braid/client.h"

#include <stdio.h>

#define FOREVER_NS UINT64_MAX

enum prospect {
    PROSPECT_PENDING,
    PROSPECT_MET,
    PROSPECT_HOPELESS,
};

struct vigil {
    /* Unless it is met, says in `lack` how things stand. NULL is met by any status. */
    enum prospect (*judge)(const void *subject, const struct cluster_status *status,
                           struct problem *lack);
    const void *subject;
    uint64_t map_revision; /* a node whose map is older has yet to learn of the change */
    uint64_t timeout_ns;
    FILE *progress; /* where to show the lack meanwhile, or NULL */
};

/* On EXIT_DONE the caller frees `status`, which met the judge. */
enum exit_status await_status(struct client *client, const struct vigil *vigil,
                              struct cluster_status *status, struct problem *problem);

/* The options of long work, which vigil_of_work() reads. */
/* clang-format off */
#define WAIT_OPTIONS                                                          \
    {"wait", OPTION_FLAG, .help = "show progress, and return when it is done"}, \
    {"timeout", OPTION_TIME, "TIME", .help = "stop waiting after this long; the work goes on"}
/* clang-format on */

/* Fills in the timeout and where progress goes. */
struct vigil vigil_of_work(const struct invocation *call);

/* A state for volumes to reach. */
struct goal {
    const char *volume; /* or NULL for all of them */
    bool serving;       /* any state but offline will do, and `state` is ignored */
    enum volume_health state;
    bool home;
    uint64_t size_bytes;   /* that hosts see, at least */
    uint64_t map_revision; /* of the change that is awaited, or 0 */
};

/* False, with what is still lacking, unless `status` meets the goal. */
bool goal_met(const struct goal *goal, const struct cluster_status *status, struct problem *lack);

/* As await_status(). An unknown volume ends the wait at once. */
enum exit_status await_goal(struct client *client, const struct goal *goal, uint64_t timeout_ns,
                            struct cluster_status *status, struct problem *problem);
