/* Starts a node's actors on its cores: the one entry point that braidd and the simulator share. */
#pragma once

#include "actors/locality.h"
#include "proto/hosts.h"
#include "proto/limits.h"
#include "proto/objectives.h"
#include "proto/release.h"
#include "reactor/core.h"
#include "reactor/device_facts.h"

/* A socket that is already bound and listening. */
struct port_setup {
    char address[ADDRESS_BYTES]; /* as address_format() writes it */
    int32_t listener;
    numa_place adapter_place; /* of an RDMA port */
};

struct network_setup {
    uint32_t count;
    struct port_setup ports[NODE_ADDRESSES_MAX];
};

/* A device that is already open, and this process's alone. */
struct drive_setup {
    char name[NAME_BYTES];
    int32_t device; /* or a negated errno, if it could not be opened */
    uint64_t size_bytes;
    uint32_t sector_bytes;
    uint32_t atomic_bytes;        /* the most that a power cut cannot tear; 0 for one sector */
    char path[DEVICE_PATH_BYTES]; /* at which to try again if it could not be opened; or empty */
    uint8_t in_memory;            /* see struct device_facts */
    struct nameplate nameplate;
    char lasting_name[DEVICE_LASTING_NAME_BYTES];
};

enum {
    KNOWN_PATHS_MAX = 2 * NODE_DRIVES_MAX
};

struct node_setup {
    char cluster_name[NAME_BYTES];
    char name[NAME_BYTES];
    char rack[NAME_BYTES];
    char tier[TIER_BYTES];  /* of its drives, or empty for the default of each */
    struct release release; /* zero for this build's; a test may claim another */
    struct network_setup frontend;
    struct network_setup backend;
    struct network_setup control;
    struct network_setup metrics;
    int32_t admin_listener;
    uint64_t key_fingerprint;      /* 0 if it is open; else each core has the key, or replays */
    char key_file[KEY_PATH_BYTES]; /* where `braid` finds the key */
    uint32_t drive_count;
    struct drive_setup drives[NODE_DRIVES_MAX];
    uint8_t may_found;         /* a cluster, if the store is empty and no drive has a label */
    uint32_t known_path_count; /* where added drives have been, in case there is no map to say so */
    char known_paths[KNOWN_PATHS_MAX][DEVICE_PATH_BYTES];
    uint32_t atomic_bytes; /* of every drive, or 0 for what each says */
    numa_place core_places[CORES_MAX];
};

/*
 * Call it before any core runs; `setup` is copied. Returns the node actor, on core 0, which takes
 * node_stop and answers with seam_stop(). Destroying the cores frees everything.
 */
actor_id node_boot(struct core *const *cores, uint32_t core_count, const struct node_setup *setup);
