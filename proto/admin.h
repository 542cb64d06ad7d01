/*
 * The admin socket's protocol, in the frames of proto/frame.h: a client sends an admin_request,
 * reads one admin_reply, and may then send another. A session ends after a frame of a bad length,
 * or when it has been idle for ADMIN_IDLE_SECONDS.
 *
 * A change is answered once the cluster map holds it, or with an error within ADMIN_CHANGE_SECONDS.
 * To see a volume come online or finish moving, ask for the status until it has.
 */
#pragma once

#include "proto/frame.h"
#include "proto/loss.h"
#include "proto/recovery.h"
#include "proto/status.h"
#include "proto/traffic.h"

enum {
    ADMIN_VERSION = 1,
    ADMIN_REQUEST_BYTES_MAX = 8 * 1024 * 1024, /* one may carry a backup of the map */
    ADMIN_REPLY_BYTES_MAX = 32 * 1024 * 1024,
    ADMIN_CHANGE_SECONDS = 5,
    ADMIN_DRIVE_ADD_SECONDS = 10, /* in its place: the drive is usable by the time of the answer */
    ADMIN_RECOVER_SECONDS = 50,
    ADMIN_IDLE_SECONDS = 60,
    ASSIGNMENTS_MAX = 16,
};

#define ADMIN_VERBS(VALUE)                                                          \
    VALUE(ADMIN_NONE, "none") /* always refused */                                  \
    VALUE(ADMIN_STATUS, "status")                                                   \
    VALUE(ADMIN_VOLUME_CREATE, "volume-create")                                     \
    VALUE(ADMIN_VOLUME_DELETE, "volume-delete")                                     \
    VALUE(ADMIN_VOLUME_MOVE, "volume-move")                                         \
    VALUE(ADMIN_VOLUME_BAD_BLOCKS, "volume-bad-blocks")                             \
    VALUE(ADMIN_VOLUME_START, "volume-start")                                       \
    VALUE(ADMIN_VOLUME_RESIZE, "volume-resize")                                     \
    VALUE(ADMIN_VOLUME_SET, "volume-set")                                           \
    VALUE(ADMIN_VOLUME_SCRUB, "volume-scrub")                                       \
    VALUE(ADMIN_VOLUME_MIGRATE, "volume-migrate")                                   \
    VALUE(ADMIN_VOLUME_ADOPT, "volume-adopt") /* takes `create` too */              \
    VALUE(ADMIN_CLUSTER_REBALANCE, "cluster-rebalance")                             \
    VALUE(ADMIN_CLUSTER_SET, "cluster-set")                                         \
    VALUE(ADMIN_CLUSTER_BACKUP, "cluster-backup")                                   \
    VALUE(ADMIN_CLUSTER_RECOVER, "cluster-recover")                                 \
    VALUE(ADMIN_CLUSTER_SHUTDOWN, "cluster-shutdown")                               \
    VALUE(ADMIN_CLUSTER_UPGRADE, "cluster-upgrade")                                 \
    VALUE(ADMIN_NODE_DRAIN, "node-drain") /* this and the next two take `node` */   \
    VALUE(ADMIN_NODE_RESUME, "node-resume")                                         \
    VALUE(ADMIN_NODE_REMOVE, "node-remove")                                         \
    VALUE(ADMIN_HOST_ALLOW, "host-allow") /* this and the next take `host` */       \
    VALUE(ADMIN_HOST_DENY, "host-deny")                                             \
    VALUE(ADMIN_HOST_LIST, "host-list")                                             \
    VALUE(ADMIN_DRIVE_ADD, "drive-add")                                             \
    VALUE(ADMIN_DRIVE_FAIL, "drive-fail") /* this and the next four take `drive` */ \
    VALUE(ADMIN_DRIVE_RESTORE, "drive-restore")                                     \
    VALUE(ADMIN_DRIVE_REPLACE, "drive-replace")                                     \
    VALUE(ADMIN_DRIVE_REMOVE, "drive-remove")                                       \
    VALUE(ADMIN_DRIVE_SET, "drive-set")                                             \
    VALUE(ADMIN_DRIVE_SCAN, "drive-scan") /* this and the next take `query` */      \
    VALUE(ADMIN_DRIVE_LOCATE, "drive-locate")                                       \
    VALUE(ADMIN_FS_CREATE, "fs-create")                                             \
    VALUE(ADMIN_FS_CHANGE, "fs-change") /* takes `fs` */                            \
    VALUE(ADMIN_TRAFFIC, "traffic")                                                 \
    VALUE(ADMIN_EVENTS, "events")
SCHEMA_ENUM(admin_verb, ADMIN_VERBS)

/* Only the name and size are needed: zero or empty means the default. */
#define VOLUME_CREATE_FIELDS(FIELD, ARRAY, LIST)                                             \
    FIELD(name, TEXT(NAME_BYTES))                                                            \
    FIELD(size_bytes, U64) /* rounded up to whole blocks */                                  \
    FIELD(level, ENUM(raid_level))                                                           \
    FIELD(data, U32)        /* what `drives` leaves; else 3, or 1 for RAID 1 and 2 for 10 */ \
    FIELD(parity, U32)      /* the least that the level has, but 2 for `ec` */               \
    FIELD(chunk_bytes, U32) /* 128 KiB */                                                    \
    FIELD(block_bytes, U32) /* 4096 */                                                       \
    FIELD(owner, TEXT(NAME_BYTES))                                                           \
    ARRAY(drives, TEXT(DRIVE_NAME_BYTES), MEMBERS_MAX)                                       \
    FIELD(journal, ENUM(journal_mode))                                                       \
    FIELD(failure_domain, ENUM(failure_domain))                                              \
    FIELD(objectives, RECORD(objectives))                                                    \
    FIELD(limits, RECORD(volume_limits))                                                     \
    FIELD(dry_run, BOOL)
SCHEMA_RECORD(volume_create, VOLUME_CREATE_FIELDS)

/*
 * In `to`, the name is the volume's, and the size, block size and limits do not count. What is zero
 * or empty there stays as it is, unless a flag here says that it is meant.
 */
#define VOLUME_MIGRATE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(to, RECORD(volume_create))              \
    FIELD(sets_level, BOOL)                       \
    FIELD(sets_journal, BOOL)                     \
    FIELD(sets_failure_domain, BOOL)              \
    FIELD(sets_tiers, BOOL)                       \
    FIELD(sets_confinement, BOOL)                 \
    FIELD(sets_local_copy, BOOL)                  \
    FIELD(cancel, BOOL) /* instead: end the one that is under way */
SCHEMA_RECORD(volume_migrate, VOLUME_MIGRATE_FIELDS)

#define VOLUME_DELETE_FIELDS(FIELD, ARRAY, LIST) FIELD(name, TEXT(NAME_BYTES))
SCHEMA_RECORD(volume_delete, VOLUME_DELETE_FIELDS)

#define VOLUME_MOVE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(name, TEXT(NAME_BYTES))              \
    FIELD(to, TEXT(NAME_BYTES))                \
    FIELD(force, BOOL) /* although a host has no path to it */
SCHEMA_RECORD(volume_move, VOLUME_MOVE_FIELDS)

SCHEMA_RECORD(volume_bad_blocks, VOLUME_DELETE_FIELDS)

#define VOLUME_START_FIELDS(FIELD, ARRAY, LIST)                                 \
    FIELD(name, TEXT(NAME_BYTES))                                               \
    FIELD(unverified, BOOL) /* instead: serve from members that may be stale */ \
    FIELD(torn_id, U32)     /* from the reply that listed the losses; 0 accepts any */
SCHEMA_RECORD(volume_start, VOLUME_START_FIELDS)

#define VOLUME_RESIZE_FIELDS(FIELD, ARRAY, LIST)            \
    FIELD(name, TEXT(NAME_BYTES))                           \
    FIELD(size_bytes, U64) /* rounded up to whole blocks */ \
    FIELD(relative, BOOL)  /* grow by that much */
SCHEMA_RECORD(volume_resize, VOLUME_RESIZE_FIELDS)

#define VOLUME_SCRUB_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(name, TEXT(NAME_BYTES))               \
    FIELD(repair, BOOL)                         \
    FIELD(stop, BOOL)
SCHEMA_RECORD(volume_scrub, VOLUME_SCRUB_FIELDS)

/* Values are in the units of struct cluster_settings; else 0 or 1, or an enum's position. */
#define SETTING_KEYS(VALUE)                                                               \
    VALUE(KEY_NONE, "none")           /* always refused */                                \
    VALUE(KEY_PROTECTED, "protected") /* of a volume */                                   \
    VALUE(KEY_WAIT_FOR_SOURCE, "wait-for-source")                                         \
    VALUE(KEY_JOURNAL, "journal")                                                         \
    VALUE(KEY_TIER, "tier") /* this and the next two have their values in `objectives` */ \
    VALUE(KEY_CONFINE_TO, "confine-to")                                                   \
    VALUE(KEY_LOCAL_COPY, "local-copy")                                                   \
    VALUE(KEY_MAX_IOPS, "max-iops")                                                       \
    VALUE(KEY_MAX_BANDWIDTH, "max-bandwidth")                                             \
    VALUE(KEY_SHARE, "share")                                                             \
    VALUE(KEY_REBUILD_AFTER, "rebuild-after") /* of the cluster */                        \
    VALUE(KEY_REBUILD_FLOOR, "rebuild-floor")                                             \
    VALUE(KEY_REBUILD_CAP, "rebuild-cap")                                                 \
    VALUE(KEY_REBUILD_PAUSED, "rebuild-paused")                                           \
    VALUE(KEY_STANDBY_PATHS, "standby-paths")                                             \
    VALUE(KEY_SCRUB_EVERY, "scrub-every")
SCHEMA_ENUM(setting_key, SETTING_KEYS)

#define ASSIGNMENT_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(key, ENUM(setting_key))             \
    FIELD(value, U64)
SCHEMA_RECORD(assignment, ASSIGNMENT_FIELDS)

#define ASSIGNMENTS_FIELDS(FIELD, ARRAY, LIST)                        \
    FIELD(name, TEXT(NAME_BYTES)) /* of the volume, if it is one's */ \
    FIELD(objectives, RECORD(objectives))                             \
    ARRAY(values, RECORD(assignment), ASSIGNMENTS_MAX)
SCHEMA_RECORD(assignments, ASSIGNMENTS_FIELDS)

#define DRIVE_ADD_FIELDS(FIELD, ARRAY, LIST)                               \
    FIELD(node, TEXT(NAME_BYTES))                                          \
    FIELD(device, TEXT(DEVICE_PATH_BYTES))                                 \
    FIELD(name, TEXT(NAME_BYTES)) /* by default, made from the device's */ \
    FIELD(spare, BOOL)                                                     \
    FIELD(tier, TEXT(TIER_BYTES)) /* empty for the default */              \
    FIELD(wipe, BOOL)
SCHEMA_RECORD(drive_add, DRIVE_ADD_FIELDS)

#define DRIVE_CHANGE_FIELDS(FIELD, ARRAY, LIST)         \
    FIELD(name, TEXT(DRIVE_NAME_BYTES))                 \
    FIELD(tier, TEXT(TIER_BYTES))       /* to be set */ \
    FIELD(with, TEXT(DRIVE_NAME_BYTES)) /* for a replacement; empty for any */
SCHEMA_RECORD(drive_change, DRIVE_CHANGE_FIELDS)

#define NODE_CHANGE_FIELDS(FIELD, ARRAY, LIST)                     \
    FIELD(name, TEXT(NAME_BYTES))                                  \
    FIELD(until_restart, BOOL)   /* for a drain, as is the next */ \
    FIELD(rebuild_after_ms, U64) /* 0 for the default */
SCHEMA_RECORD(node_change, NODE_CHANGE_FIELDS)

#define CLUSTER_REBALANCE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(dry_run, BOOL)                             \
    FIELD(stop, BOOL)
SCHEMA_RECORD(cluster_rebalance, CLUSTER_REBALANCE_FIELDS)

enum {
    REBALANCE_MOVES_MAX = 1024 /* of members, in one run */
};

/* Of a member between drives, or of a home between nodes. */
#define REBALANCE_MOVE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(volume, TEXT(NAME_BYTES))               \
    FIELD(from, TEXT(DRIVE_NAME_BYTES))           \
    FIELD(to, TEXT(DRIVE_NAME_BYTES))             \
    FIELD(bytes, U64) /* at most: space that was never written is skipped */
SCHEMA_RECORD(rebalance_move, REBALANCE_MOVE_FIELDS)

/* As JSON, this is `braid cluster rebalance --json`. */
#define REBALANCE_REPORT_FIELDS(FIELD, ARRAY, LIST)                       \
    LIST(members, RECORD(rebalance_move), REBALANCE_MOVES_MAX)            \
    LIST(owners, RECORD(rebalance_move), VOLUMES_MAX)                     \
    FIELD(bytes, U64)                                                     \
    FIELD(under_way, BOOL) /* these are what is left of an earlier run */ \
    FIELD(partial, BOOL)   /* another run may do more, once this one has ended */
SCHEMA_RECORD(rebalance_report, REBALANCE_REPORT_FIELDS)

/* `command` says which of the records after it counts. */
#define ADMIN_REQUEST_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(version, U32)                          \
    FIELD(command, ENUM(admin_verb))             \
    FIELD(create, RECORD(volume_create))         \
    FIELD(delete, RECORD(volume_delete))         \
    FIELD(move, RECORD(volume_move))             \
    FIELD(bad_blocks, RECORD(volume_bad_blocks)) \
    FIELD(start, RECORD(volume_start))           \
    FIELD(resize, RECORD(volume_resize))         \
    FIELD(scrub, RECORD(volume_scrub))           \
    FIELD(migrate, RECORD(volume_migrate))       \
    FIELD(rebalance, RECORD(cluster_rebalance))  \
    FIELD(set, RECORD(assignments))              \
    FIELD(add, RECORD(drive_add))                \
    FIELD(node, RECORD(node_change))             \
    FIELD(host, RECORD(host_change))             \
    FIELD(recover, RECORD(recovery_request))     \
    FIELD(query, RECORD(drive_query))            \
    FIELD(fs_create, RECORD(fs_create))          \
    FIELD(fs, RECORD(fs_change))                 \
    FIELD(events_after, U64) /* a serial */      \
    FIELD(drive, RECORD(drive_change))
SCHEMA_RECORD(admin_request, ADMIN_REQUEST_FIELDS)

/* A node that has not yet joined the map answers everything with an error and `starting`. */
#define ADMIN_REPLY_FIELDS(FIELD, ARRAY, LIST)                                                     \
    FIELD(version, U32)                                                                            \
    FIELD(error, TEXT(PROBLEM_BYTES)) /* empty on success */                                       \
    FIELD(starting, BOOL)                                                                          \
    FIELD(warning, TEXT(PROBLEM_BYTES))                                                            \
    FIELD(volume, RECORD(volume_status))                 /* as created, planned or moved */        \
    LIST(losses, RECORD(volume_loss), VOLUME_LOSSES_MAX) /* for ADMIN_VOLUME_BAD_BLOCKS */         \
    FIELD(added, TEXT(DRIVE_NAME_BYTES))                 /* for ADMIN_DRIVE_ADD */                 \
    FIELD(scan, RECORD(drive_scan))                      /* for ADMIN_DRIVE_SCAN */                \
    FIELD(rebalance, RECORD(rebalance_report))           /* for ADMIN_CLUSTER_REBALANCE */         \
    FIELD(hosts, RECORD(host_list))                      /* for ADMIN_HOST_LIST */                 \
    FIELD(sealed, BYTES(SEALED_SECRETS_BYTES)) /* for ADMIN_HOST_ALLOW: those in force */          \
    LIST(backup, RECORD(map_copy), 1)          /* for ADMIN_CLUSTER_BACKUP */                      \
    FIELD(recovery, RECORD(recovery_report))   /* for ADMIN_CLUSTER_RECOVER, even with an error */ \
    FIELD(unverified, BOOL) /* in place of losses: it waits for members that may be ahead */       \
    FIELD(fs_term, U64)     /* that a claim has won */                                             \
    FIELD(losses_complete, BOOL)                                                                   \
    FIELD(torn_id, U32) /* not 0 if the losses are those of a forced start */                      \
    LIST(events, RECORD(cluster_event), EVENTS_MAX) /* for ADMIN_EVENTS */                         \
    LIST(traffic, RECORD(node_traffic), NODES_MAX)  /* for ADMIN_TRAFFIC */                        \
    FIELD(status, RECORD(cluster_status)) /* for ADMIN_STATUS; after a change, its map_revision */
SCHEMA_RECORD(admin_reply, ADMIN_REPLY_FIELDS)
