/* A simulated cluster with its hosts, and what is known of it from outside. */
#pragma once

#include "proto/messages.h"
#include "proto/status.h"
#include "reactor/sim/sim.h"
#include "tools/sim/adoptee.h"
#include "tools/sim/contest.h"
#include "tools/sim/gauge.h"
#include "tools/sim/hazard.h"
#include "tools/sim/lineage.h"
#include "tools/sim/maintenance.h"
#include "tools/sim/model.h"
#include "tools/sim/operator.h"
#include "tools/sim/play.h"
#include "tools/sim/rot.h"
#include "tools/sim/scraper.h"
#include "tools/sim/sharing.h"
#include "tools/sim/store_loss.h"

enum {
    SIM_FRONTEND_PORT = 4420,
    SIM_BACKEND_PORT = 4430,
    SIM_CONTROL_PORT = 4440,
    SIM_DRIVE_BYTES = 256 * 1024 * 1024,
};

/* One for each promise, in their order. */
#define CHECKS(VALUE)                            \
    VALUE(CHECK_LINEARIZABLE, "linearizability") \
    VALUE(CHECK_NO_GUESS, "no-guess")            \
    VALUE(CHECK_PARITY, "parity")                \
    VALUE(CHECK_ONE_OWNER, "one-owner")          \
    VALUE(CHECK_HEALING, "healing")              \
    VALUE(CHECK_NO_ERROR, "no-error")            \
    VALUE(CHECK_DRIVES, "drives-suffice")        \
    VALUE(CHECK_LEAKS, "leak")
SCHEMA_ENUM(check, CHECKS)

/* A host's command that reached a node after its volume was served at a later epoch. */
struct late_command {
    actor_id path;
    struct volume_request request;
    uint64_t epoch;
    uint64_t served_epoch;
};

struct spoilt_page {
    struct sim_device *device;
    uint64_t offset_bytes;
    bool in_chunks; /* rather than in records; its place follows */
    uint32_t volume;
    struct uuid layout;
    struct uuid member;
    uint64_t row_bytes;
    uint32_t role;
};

struct world_node {
    struct sim_device *drives[SIM_DRIVES_MAX];
    struct jbof *target; /* of its network drives, or NULL */
    struct address target_address;
    uint32_t destroyed_drives; /* a bit each */
    struct core *const *cores; /* while it runs */
    uint32_t core_count;
    actor_id actor;
    bool stopping;
    bool paused;
    bool cut_from_store;
    bool has_unread_harm; /* to members' records, since it started */
    uint64_t host_connected_ns;
    struct address metrics_address;
    struct shard_counts counts;
    struct volume_report reports[SIM_VOLUMES_MAX]; /* the latest from each volume that it runs */
    actor_id volume_actors[SIM_VOLUMES_MAX];
    struct destination_run {
        actor_id actor;
        struct volume_report report;
        bool ready;                  /* it is online, and its volume in step */
    } destinations[SIM_VOLUMES_MAX]; /* of each volume's latest destination */
    uint32_t late_commands_count;
    struct late_command *late_commands;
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

    struct sim_machine *machines[2 * SIM_NODES_MAX + SIM_HOSTS_MAX]; /* numbered as in a step */
    struct world_node nodes[SIM_NODES_MAX];
    struct world_host hosts[SIM_HOSTS_MAX];
    struct core *operator_core;
    struct model models[SIM_VOLUMES_MAX]; /* volume N has nsid N + 1 */

    struct hazard hazards[SIM_VOLUMES_MAX]; /* of each one's present layout */
    struct lineage lineages[SIM_VOLUMES_MAX];
    uint64_t served_epochs[SIM_VOLUMES_MAX]; /* the latest at which each has been accessible */
    uint64_t recoveries[SIM_VOLUMES_MAX];    /* rises whenever one begins */
    struct epoch_sample {
        uint64_t epoch;
        uint64_t taken_ns;
    } epoch_samples[SIM_VOLUMES_MAX];
    struct member_reads {
        uint64_t local;
        uint64_t remote;
    } reads; /* that nodes have sent to members, on their own drives and on other nodes' */
    struct contest contests[SIM_VOLUMES_MAX];
    struct gauge gauges[SIM_VOLUMES_MAX];
    struct rot rots[SIM_VOLUMES_MAX];
    struct wishes wishes;
    struct maintenance maintenance;
    struct store_loss store_loss;
    struct sharing sharing;
    struct adoptee adoptee;
    uint32_t spoilt_pages_count;
    struct spoilt_page *spoilt_pages;
    bool records_harmed;
    uint64_t hogs_end_ns;

    struct {
        uint64_t asked_ns;
        uint64_t as_of_ns; /* when the question that `health` answers was asked */
        enum cluster_health health;
        enum drive_health drives[SIM_NODES_MAX][SIM_DRIVES_MAX];
    } status;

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

/* The map's entry for one of the world's volumes, once it has been created. */
const struct map_volume *world_volume(const struct world *world, uint32_t volume);

/* Whether the store has changed since the world read its map. */
bool world_map_is_stale(const struct world *world);

/* NULL if the map has no such drive. */
const struct map_drive *world_drive(const struct world *world, uint32_t node, uint32_t drive);

/* The slots of a volume of the map whose members are on that drive. */
slot_set world_slots_on(const struct world *world, const struct map_volume *record, uint32_t node,
                        uint32_t drive);

/* Makes room for a size that is about to be asked for, if it is greater. */
void world_grow(struct world *world, uint32_t volume, uint64_t size_bytes);

/* EVERY if the map has no such node. */
uint32_t world_node_with_id(const struct world *world, uint16_t id);

/* What the node would put in its ANA log page, if it can be asked. */
bool world_says_optimized(const struct world *world, uint32_t node, uint32_t nsid);

/* One that runs and is not paused, if there is any. */
uint32_t world_any_live_node(struct world *world);

void world_add_machines(struct world *world); /* for world_create() */
void world_start_node(struct world *world, uint32_t node);
void world_stop_node(struct world *world, uint32_t node);
void world_start_hosts(struct world *world);
void world_stop_hosts(struct world *world);

/* world_targets.c. The target's machine and the node's drives come first. */
void world_add_target(struct world *world, uint32_t node, const struct address *address);
void world_trouble_target(struct world *world, enum action action, uint32_t node); /* or heal it */
void world_destroy_targets(struct world *world);

/* The drive's path or URL. Returns `path`. */
const char *world_device(const struct world *world, uint32_t node, uint32_t drive,
                         char path[DEVICE_PATH_BYTES]);

/* Has every host send this many more commands to the volume, or to EVERY one. */
void world_load(struct world *world, uint32_t volume, uint32_t commands);

/* Adds a line to the timeline. */
__attribute__((format(printf, 2, 3))) void world_tell(const struct world *world, const char *format,
                                                      ...);

/* Ends the run, keeping the first failure only. Returns false. */
__attribute__((format(printf, 2, 3))) bool world_fail(struct world *world, const char *format, ...);

/* The same, in the name of a check and its promise. */
__attribute__((format(printf, 3, 4))) bool world_refute(struct world *world, enum check check,
                                                        const char *format, ...);
