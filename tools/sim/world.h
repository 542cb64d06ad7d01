/* A simulated cluster with its hosts, and what is known of it from outside. */
#pragma once

#include "proto/messages.h"
#include "reactor/sim/sim.h"
#include "tools/sim/model.h"
#include "tools/sim/play.h"

enum {
    SIM_FRONTEND_PORT = 4420,
    SIM_BACKEND_PORT = 4430,
    SIM_CONTROL_PORT = 4440,
    SIM_DRIVE_BYTES = 256 * 1024 * 1024,
};

struct world_node {
    struct sim_device *drives[SIM_DRIVES_MAX];
    struct core *const *cores; /* while it runs */
    uint32_t core_count;
    actor_id actor;
    bool stopping;
    bool paused;
    struct volume_report reports[SIM_VOLUMES_MAX]; /* the latest from each volume that it runs */
};

struct world_host {
    struct core *core;
    actor_id actor;
    struct workload *workloads[SIM_VOLUMES_MAX];
};

struct world {
    struct sim *sim;
    struct shape shape;
    const struct play_options *options;
    struct outcome *outcome;
    struct recording *recording; /* or NULL */
    uint64_t start_ns;           /* of the load; the timeline counts from here */

    struct sim_machine *machines[SIM_NODES_MAX + SIM_HOSTS_MAX]; /* numbered as in a step */
    struct world_node nodes[SIM_NODES_MAX];
    struct world_host hosts[SIM_HOSTS_MAX];
    struct core *operator_core;
    struct model models[SIM_VOLUMES_MAX]; /* volume N has nsid N + 1 */

    struct cluster_map map; /* as the store had it after the last world_run() */
    uint64_t map_revision;
    uint32_t transitions; /* a bit per volume whose state has changed and has had no load since */
    uint32_t just_mended; /* and per volume that began to serve as the last world_run() ended */
};

/* The nodes are running and have no volumes. The arguments must outlive the world. */
struct world *world_create(const struct shape *shape, const struct play_options *options,
                           struct outcome *outcome);
void world_destroy(struct world *world);

/* As world_create() does, for a caller that wants to know beforehand whether it can. */
struct recording *world_open_trace(const char *path, struct problem *problem);

/* Returns early when something of note happens. False once the run has failed. */
bool world_run(struct world *world, uint64_t duration_ns);

void world_start_node(struct world *world, uint32_t node);
void world_stop_node(struct world *world, uint32_t node);
void world_start_hosts(struct world *world);
void world_stop_hosts(struct world *world);

/* Has every host send this many more commands to the volume, or to EVERY one. */
void world_load(struct world *world, uint32_t volume, uint32_t commands);

/* Adds a line to the timeline. */
__attribute__((format(printf, 2, 3))) void world_tell(const struct world *world, const char *format,
                                                      ...);

/* Ends the run, keeping the first failure only. Returns false. */
__attribute__((format(printf, 2, 3))) bool world_fail(struct world *world, const char *format, ...);
