/* The directory of a local cluster. Nodes are known by index here: index 0 is `node1`. */
#pragma once

#include "proto/problem.h"

#include <limits.h>
#include <stdint.h>

#define LOCAL_CONFIG "braid.conf"
#define LOCAL_SOCKET "admin.sock"
#define LOCAL_PID_FILE "braidd.pid"
#define LOCAL_LOG "braidd.log"

enum {
    LOCAL_NODES_MAX = 128,
    LOCAL_DIRECTORY_BYTES_MAX = PATH_MAX - 64, /* leaves room for any file within */
};

/* DIR/nodeN/`file`. Returns `path`. */
const char *local_path(const char *directory, uint32_t index, const char *file,
                       char path[PATH_MAX]);

/* The cluster map, in DIR/store. Returns `path`. */
const char *local_map_path(const char *directory, char path[PATH_MAX]);

/* Up to the last node that has a config file. False if there is none. */
bool local_node_count(const char *directory, uint32_t *count, struct problem *problem);

/* Waits for any other `up` or `down` here. Gives a descriptor to close when done, or -1. */
int local_lock(const char *directory, struct problem *problem);
