/* braid.conf, a node's INI file. docs/configuration.md describes the keys. */
#pragma once

#include "cluster/etcd_address.h"
#include "proto/address.h"
#include "proto/objectives.h"
#include "reactor/core.h"

#include <limits.h>
#include <stdio.h>

#define CONFIG_PATH_DEFAULT "/etc/braid/braid.conf"
#define CONFIG_SOCKET_DEFAULT "/run/braid/admin.sock"

struct config_network {
    uint32_t count;
    struct address addresses[NODE_ADDRESSES_MAX];
};

struct config_drive {
    char name[NAME_BYTES];
    char path[PATH_MAX];
};

/* Paths are absolute, and defaults are filled in. It is too large for a small stack. */
struct config {
    char cluster[NAME_BYTES];
    char name[NAME_BYTES];
    char rack[NAME_BYTES];          /* or empty */
    char tier[TIER_BYTES];          /* or empty */
    char store_directory[PATH_MAX]; /* or empty, with etcd */
    struct etcd_address etcd;
    char store_ca[PATH_MAX]; /* these three may be empty */
    char store_cert[PATH_MAX];
    char store_key[PATH_MAX];
    char key_file[PATH_MAX]; /* or empty, for a node that is open */
    bool open_to_all;        /* it may be so beyond loopback */
    struct config_network frontend;
    struct config_network backend;
    struct config_network control;
    struct config_network metrics; /* one address or none */
    uint32_t drive_count;
    struct config_drive drives[NODE_DRIVES_MAX];
    uint32_t atomic_bytes; /* of every drive, or 0 for what each reports */
    char socket[PATH_MAX];
    char pid_file[PATH_MAX]; /* or empty; a running braidd holds an exclusive flock() on it */
    uint32_t cpu_count;      /* 0 for one core that is not pinned */
    uint16_t cpus[CORES_MAX];
    uint64_t memory_max_bytes; /* or 0 */
    uint64_t buffer_bytes;     /* of all cores together */
    bool converged;
    bool io_uring;
    uint64_t poll_ns;
    enum log_level log_level;
    char trace[PATH_MAX]; /* or empty */
    uint64_t trace_max_bytes;
    char directory[PATH_MAX]; /* of the file, with its final slash */
};

/* The problem begins with the file's name, and the line's number if one line is at fault. */
bool config_read(const char *path, struct config *config, struct problem *problem);

struct config_setting {
    const char *key;
    char *value;
};

/* The same, from flags that are named as the keys are. The problem begins with the flag. */
bool config_from_flags(const struct config_setting *settings, size_t count, struct config *config,
                       struct problem *problem);

/* An example line for each key. */
void config_print_keys(FILE *stream);

static inline bool config_uses_etcd(const struct config *config)
{
    return config->etcd.endpoint_count > 0;
}

static inline uint32_t config_core_count(const struct config *config)
{
    return MAX(config->cpu_count, 1);
}
