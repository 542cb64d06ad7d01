/*
 * One of a host actor's paths: a controller that it keeps connected, and what that controller says
 * about each namespace. It follows notices by itself.
 */
#pragma once

#include "transports/association.h"

enum {
    HOST_PATH_TAGS = 2 * ASSOCIATION_TAGS
};

/* Higher is better. */
enum access {
    ACCESS_NONE,
    ACCESS_NON_OPTIMIZED,
    ACCESS_OPTIMIZED,
};

enum path_query {
    QUERY_NONE,
    QUERY_ENABLE_NOTICES,
    QUERY_CHANGED_NAMESPACES,
    QUERY_ANA_LOG,
    QUERY_NAMESPACE,
};

enum {
    BLOCK_SHIFT_UNKNOWN = 0,
    BLOCK_SHIFT_UNUSABLE = 1, /* no such namespace, or one in a format that we cannot use */
};

struct host_path {
    struct association association;
    enum association_state seen_state;
    struct address address;
    bool stopped;
    bool news; /* set when requests that wait might now go; the host clears it */

    uint64_t reconnect_delay_ns;
    uint64_t backoff_ns;
    struct timer reconnect_timer;

    struct association_command notice;
    struct association_command query; /* one at a time */
    enum path_query querying;
    bool ana_log_stale;
    bool namespaces_stale;
    void *reply;
    uint32_t ana_log_bytes; /* 0 if the controller does not report ANA */

    uint8_t access[VOLUMES_MAX + 1];      /* by nsid */
    uint8_t block_shift[VOLUMES_MAX + 1]; /* by nsid */
    uint64_t size_bytes[VOLUMES_MAX + 1]; /* by nsid, as it was last identified */
};

/* Starts connecting. `setup` is borrowed for good. It uses HOST_PATH_TAGS from `first_tag`. */
void host_path_start(struct host_path *path, struct actor *actor,
                     const struct association_setup *setup, const struct address *address,
                     uint64_t reconnect_delay_ns, uint64_t first_tag);
void host_path_stop(struct host_path *path);
void host_path_destroy(struct host_path *path);

/* Takes EVENT_TURN_END or an event with its tag, and appends the I/O that has finished. */
void host_path_handle(struct host_path *path, const struct message *message, struct list *finished);

/* Asks for the namespace's sizes, unless the path is busy. Either way, there will be news. */
void host_path_identify(struct host_path *path, uint32_t nsid);

/* After an ANA error: the path is no use for that namespace until a fresh log says otherwise. */
void host_path_distrust(struct host_path *path, uint32_t nsid);

static inline enum access host_path_access(const struct host_path *path, uint32_t nsid)
{
    return path->association.state == ASSOCIATION_READY ? path->access[nsid] : ACCESS_NONE;
}
