/* The flags of `cluster init` and `cluster join`, and the braid.conf that they make. */
#pragma once

#include "tools/braid/command.h"
#include "tools/config.h"

/* clang-format off */
#define NODE_FLAGS \
    {"store", OPTION_TEXT, "URL", .required = true, .help = "etcd://HOST:PORT,... or dir://PATH"}, \
    {"store-ca", OPTION_TEXT, "FILE", .help = "reach etcd by TLS, and trust this authority"}, \
    {"store-cert", OPTION_TEXT, "FILE", .help = "the certificate to show to etcd"}, \
    {"store-key", OPTION_TEXT, "FILE", .help = "and its private key"}, \
    {"key-file", OPTION_TEXT, "FILE", "/etc/braid/cluster.key", .help = "the cluster key"}, \
    {"frontend", OPTION_TEXT, "ADDRESS", .required = true, .repeats = true, \
     .help = "where hosts connect; repeatable"}, \
    {"backend", OPTION_TEXT, "ADDRESS", .required = true, .repeats = true, \
     .help = "where other nodes reach the drives; repeatable"}, \
    {"control", OPTION_TEXT, "ADDRESS", .required = true, .repeats = true, \
     .help = "where other nodes hear heartbeats; repeatable"}, \
    {"name", OPTION_TEXT, "NODE", .help = "this node's name (default: its short host name)"}, \
    {"rack", OPTION_TEXT, "RACK", .help = "its failure domain under --failure-domain rack"}, \
    {"tier", OPTION_TEXT, "TIER", .help = "of its drives: 1 for a node that only stores (default: 0)"}, \
    {"cpus", OPTION_TEXT, "LIST", .help = "the CPUs to run on, such as 0-3"}, \
    {"memory-max", OPTION_TEXT, "SIZE", .help = "the most memory to use"}, \
    {"metrics", OPTION_TEXT, "ADDRESS", .help = "where to serve Prometheus metrics"}, \
    {"config", OPTION_TEXT, "FILE", CONFIG_PATH_DEFAULT, .help = "the file to write"}
/* clang-format on */

enum {
    NODE_SETTINGS_MAX = COMMAND_OPTIONS_MAX + OPTION_REPEATS_MAX + 2
};

/* It owns the values, until node_flags_free(). */
struct node_flags {
    size_t count;
    struct config_setting settings[NODE_SETTINGS_MAX];
    struct config config;
};

/* Checks them as braidd will. The caller frees `flags` either way. */
bool node_flags_take(struct node_flags *flags, const struct invocation *call, const char *cluster,
                     struct problem *problem);

/* The cluster's name is that in `flags->config`. */
bool node_flags_write(const struct node_flags *flags, const char *path, struct problem *problem);

void node_flags_free(struct node_flags *flags);
