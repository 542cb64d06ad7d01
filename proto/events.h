/* The cluster's record of what has happened, which is part of its map. */
#pragma once

#include "proto/limits.h"
#include "proto/schema.h"

enum {
    EVENTS_MAX = 1000,
    EVENT_SUBJECT_BYTES = 2 * NAME_BYTES,
    EVENT_TEXT_BYTES = 200,
    EVENT_LINE_BYTES = 64 + EVENT_SUBJECT_BYTES + EVENT_TEXT_BYTES,
};

#define EVENT_KINDS(VALUE)                                                            \
    VALUE(KIND_CLUSTER_CREATED, "cluster-created")                                    \
    VALUE(KIND_CLUSTER_SET, "cluster-set")                                            \
    VALUE(KIND_CLUSTER_RECOVERED, "cluster-recovered")                                \
    VALUE(KIND_CLUSTER_SHUTDOWN, "cluster-shutdown")                                  \
    VALUE(KIND_NODE_JOINED, "node-joined")                                            \
    VALUE(KIND_NODE_DOWN, "node-down")                                                \
    VALUE(KIND_NODE_UP, "node-up")                                                    \
    VALUE(KIND_NODE_ORDER, "node-order")                                              \
    VALUE(KIND_NODE_RELEASE, "node-release")                                          \
    VALUE(KIND_NODE_REMOVED, "node-removed")                                          \
    VALUE(KIND_HOST_ALLOWED, "host-allowed")                                          \
    VALUE(KIND_HOST_DENIED, "host-denied")                                            \
    VALUE(KIND_DRIVE_ADDED, "drive-added")                                            \
    VALUE(KIND_DRIVE_ORDER, "drive-order")                                            \
    VALUE(KIND_DRIVE_REMOVED, "drive-removed")                                        \
    VALUE(KIND_DRIVE_FAULT, "drive-fault")                                            \
    VALUE(KIND_DRIVE_OK, "drive-ok")                                                  \
    VALUE(KIND_DRIVE_WARNING, "drive-warning") /* a critical one, in its SMART log */ \
    VALUE(KIND_DRIVE_WARNING_ENDED, "drive-warning-ended")                            \
    VALUE(KIND_VOLUME_CREATED, "volume-created")                                      \
    VALUE(KIND_VOLUME_RESIZED, "volume-resized")                                      \
    VALUE(KIND_VOLUME_SET, "volume-set")                                              \
    VALUE(KIND_VOLUME_MOVED, "volume-moved")                                          \
    VALUE(KIND_VOLUME_FORCED, "volume-forced")                                        \
    VALUE(KIND_VOLUME_DELETED, "volume-deleted")                                      \
    VALUE(KIND_VOLUME_OFFLINE, "volume-offline")                                      \
    VALUE(KIND_VOLUME_DEGRADED, "volume-degraded")                                    \
    VALUE(KIND_VOLUME_REBUILDING, "volume-rebuilding")                                \
    VALUE(KIND_VOLUME_RESYNCING, "volume-resyncing")                                  \
    VALUE(KIND_VOLUME_ONLINE, "volume-online")                                        \
    VALUE(KIND_FAILOVER, "failover")                                                  \
    VALUE(KIND_HANDOVER, "handover") /* a planned change of owner */                  \
    VALUE(KIND_REBUILD_STARTED, "rebuild-started")                                    \
    VALUE(KIND_REBUILD_FINISHED, "rebuild-finished")                                  \
    VALUE(KIND_REBUILD_DROPPED, "rebuild-dropped")                                    \
    VALUE(KIND_REBALANCE_STARTED, "rebalance-started")                                \
    VALUE(KIND_REBALANCE_FINISHED, "rebalance-finished")                              \
    VALUE(KIND_REBALANCE_DROPPED, "rebalance-dropped")                                \
    VALUE(KIND_MIGRATION_STARTED, "migration-started")                                \
    VALUE(KIND_MIGRATION_FINISHED, "migration-finished")                              \
    VALUE(KIND_MIGRATION_CANCELLED, "migration-cancelled")                            \
    VALUE(KIND_ADOPTION_STARTED, "adoption-started")                                  \
    VALUE(KIND_ADOPTION_FINISHED, "adoption-finished")                                \
    VALUE(KIND_SCRUB_STARTED, "scrub-started")                                        \
    VALUE(KIND_SCRUB_FINISHED, "scrub-finished")                                      \
    VALUE(KIND_SCRUB_MISMATCHES, "scrub-mismatches") /* finished, and found some */   \
    VALUE(KIND_SCRUB_STOPPED, "scrub-stopped")                                        \
    VALUE(KIND_FS_CREATED, "fs-created")                                              \
    VALUE(KIND_FS_DELETED, "fs-deleted")                                              \
    VALUE(KIND_FS_MOUNTED, "fs-mounted")                                              \
    VALUE(KIND_FS_UNMOUNTED, "fs-unmounted")                                          \
    VALUE(KIND_FS_TROUBLE, "fs-trouble")                                              \
    VALUE(KIND_FS_SERVER, "fs-server")                                                \
    VALUE(KIND_EVENTS_LOST, "events-lost")
SCHEMA_ENUM(event_kind, EVENT_KINDS)

enum {
    EVENT_KIND_COUNT = KIND_EVENTS_LOST + 1
};

#define CLUSTER_EVENT_FIELDS(FIELD, ARRAY, LIST)                                                   \
    FIELD(serial, U64)  /* from 1, without gaps */                                                 \
    FIELD(unix_ms, U64) /* when it happened, by the clock of the node that tells it */             \
    FIELD(node_id, U16) /* of that node, or 0 if it was still joining */                           \
    FIELD(kind, ENUM(event_kind))                                                                  \
    FIELD(subject, TEXT(EVENT_SUBJECT_BYTES)) /* the name of a cluster, node, drive or volume */   \
    FIELD(text, TEXT(EVENT_TEXT_BYTES))       /* follows the subject */                            \
    FIELD(duration_ms, U64)                   /* of the pause or the trouble that it ends, or 0 */ \
    FIELD(more,                                                                                    \
          U32) /* further events of its kind that it stands for; the duration is the longest */
SCHEMA_RECORD(cluster_event, CLUSTER_EVENT_FIELDS)

/*
 * Every swap packs the log and every node unpacks it, so an event is kept as one line of text, and
 * parsed only when asked for: "UNIX_MS NODE_ID DURATION_MS MORE KIND SUBJECT\tTEXT".
 */
#define EVENT_LOG_FIELDS(FIELD, ARRAY, LIST)                                                      \
    FIELD(last_serial, U64)                                                                       \
    LIST(receipts, U64, NODES_MAX) /* by node id, from 1: the last ticket of its queue in here */ \
    LIST(lines, TEXT(EVENT_LINE_BYTES), EVENTS_MAX) /* the oldest first */
SCHEMA_RECORD(event_log, EVENT_LOG_FIELDS)
