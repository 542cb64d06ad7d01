/* The cluster map: the one value in the store. cluster/map.h reads and changes it. */
#pragma once

#include "proto/events.h"
#include "proto/filesystems.h"
#include "proto/hosts.h"
#include "proto/layout.h"
#include "proto/objectives.h"
#include "proto/release.h"

enum {
    MAP_VERSION = 1
};

/* What the operator has said of a node. Only one that serves is given volumes and members. */
#define NODE_ORDERS(VALUE)                                                              \
    VALUE(NODE_ORDER_SERVE, "serve")                                                    \
    VALUE(NODE_ORDER_DRAIN, "drain")   /* volumes do without its members if they can */ \
    VALUE(NODE_ORDER_REMOVE, "remove") /* it leaves the cluster after its drives */
SCHEMA_ENUM(node_order, NODE_ORDERS)

#define NODE_DUTY_FIELDS(FIELD, ARRAY, LIST)                                          \
    FIELD(order, ENUM(node_order))                                                    \
    FIELD(until_restart, BOOL) /* the drain ends when the node next starts */         \
    FIELD(rebuild_unix_s, U64) /* a drained node's members are not given up before */ \
    FIELD(overdue, BOOL)       /* that time has come */                               \
    FIELD(shut_down, BOOL)     /* with the cluster: it stops, and is waited for at the next start */
SCHEMA_RECORD(node_duty, NODE_DUTY_FIELDS)

#define MAP_NODE_FIELDS(FIELD, ARRAY, LIST)                         \
    FIELD(id, U16)                                                  \
    FIELD(name, TEXT(NAME_BYTES))                                   \
    FIELD(rack, TEXT(NAME_BYTES))                                   \
    FIELD(duty, RECORD(node_duty))                                  \
    FIELD(release, RECORD(release)) /* that it last started with */ \
    ARRAY(frontend, TEXT(ADDRESS_BYTES), NODE_ADDRESSES_MAX)        \
    ARRAY(backend, TEXT(ADDRESS_BYTES), NODE_ADDRESSES_MAX)         \
    ARRAY(control, TEXT(ADDRESS_BYTES), NODE_ADDRESSES_MAX)
SCHEMA_RECORD(map_node, MAP_NODE_FIELDS)

/* What the operator has said of a drive. Only one that is in use is given new members. */
#define DRIVE_ORDERS(VALUE)                                                                    \
    VALUE(ORDER_USE, "use")                                                                    \
    VALUE(ORDER_FAIL, "fail") /* volumes do without it if they can, and rebuild its members */ \
    VALUE(ORDER_REPLACE, "replace") /* its members are copied away */                          \
    VALUE(ORDER_REMOVE, "remove")   /* the same, and then it leaves the cluster */
SCHEMA_ENUM(drive_order, DRIVE_ORDERS)

/* Hashes that tell network drives and their targets apart. They are 0 for any other drive. */
#define REMOTE_IDENTITY_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(identifiers, U64)                        \
    FIELD(subsystem, U64)                          \
    FIELD(host, U64)
SCHEMA_RECORD(remote_identity, REMOTE_IDENTITY_FIELDS)

#define MAP_DRIVE_FIELDS(FIELD, ARRAY, LIST)                                                     \
    FIELD(uuid, UUID)                                                                            \
    FIELD(node, U16)                                                                             \
    FIELD(name, TEXT(NAME_BYTES))                                                                \
    FIELD(path,                                                                                  \
          TEXT(DEVICE_PATH_BYTES)) /* where it was last seen; empty if it is in braid.conf */    \
    FIELD(size_bytes, U64)                                                                       \
    FIELD(sector_bytes, U32)                                                                     \
    FIELD(atomic_bytes, U32) /* the most that a power cut cannot tear */                         \
    FIELD(spare, BOOL)       /* kept for rebuilds */                                             \
    FIELD(tier, TEXT(TIER_BYTES))                                                                \
    FIELD(tier_given, BOOL) /* by a command; otherwise it follows braid.conf */                  \
    FIELD(order, ENUM(drive_order))                                                              \
    FIELD(replace_with, UUID) /* where its members go first, or zero */                          \
    FIELD(then_remove, BOOL)  /* under ORDER_FAIL: ORDER_REMOVE follows once no volume has it */ \
    FIELD(remote, RECORD(remote_identity))                                                       \
    FIELD(segment_bytes, U64)                                                                    \
    FIELD(segments, U32) /* that members can use */
SCHEMA_RECORD(map_drive, MAP_DRIVE_FIELDS)

#define CONFIGURED_DRIVE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(node, TEXT(NAME_BYTES))                   \
    FIELD(name, TEXT(NAME_BYTES))
SCHEMA_RECORD(configured_drive, CONFIGURED_DRIVE_FIELDS)

#define JOURNAL_MODES(VALUE)    \
    VALUE(JOURNAL_AUTO, "auto") \
    VALUE(JOURNAL_ALWAYS, "always")
SCHEMA_ENUM(journal_mode, JOURNAL_MODES)

#define FAILURE_DOMAINS(VALUE)   \
    VALUE(DOMAIN_NODE, "node")   \
    VALUE(DOMAIN_DRIVE, "drive") \
    VALUE(DOMAIN_RACK, "rack")
SCHEMA_ENUM(failure_domain, FAILURE_DOMAINS)

/* What a volume is. Its members record this too, so that the drives alone are enough. */
#define VOLUME_SPEC_FIELDS(FIELD, ARRAY, LIST)                                              \
    FIELD(uuid, UUID)                                                                       \
    FIELD(name, TEXT(NAME_BYTES))                                                           \
    FIELD(nsid, U32)                                                                        \
    FIELD(size_bytes, U64)                                                                  \
    FIELD(block_bytes, U32)                                                                 \
    FIELD(journal, ENUM(journal_mode))                                                      \
    FIELD(failure_domain, ENUM(failure_domain))                                             \
    FIELD(protected, BOOL) /* from deletion, and from the tools' writes */                  \
    FIELD(revision, U32)   /* rises with each change to it, or to map_volume.withdrawn */   \
    FIELD(objectives, RECORD(objectives))                                                   \
    FIELD(source, RECORD(adopted_source))                                                   \
    FIELD(destination, UUID)    /* the record that it is migrating to, or zero */           \
    FIELD(destination_of, UUID) /* if not zero, hosts and operators see only that volume */ \
    FIELD(layout, RECORD(layout))
SCHEMA_RECORD(volume_spec, VOLUME_SPEC_FIELDS)

#define VOLUME_PHASES(VALUE)                                                                \
    VALUE(PHASE_CREATING, "creating") /* its owner may create members, and serves no I/O */ \
    VALUE(PHASE_ACTIVE, "active")                                                           \
    VALUE(PHASE_DELETING, "deleting") /* stays until every member has been erased */
SCHEMA_ENUM(volume_phase, VOLUME_PHASES)

enum {
    SCRUB_RANGES_MAX = 16
};

#define VOLUME_RANGE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(offset_bytes, U64)                    \
    FIELD(length_bytes, U64)
SCHEMA_RECORD(volume_range, VOLUME_RANGE_FIELDS)

/* A volume's latest scrub. A mismatch is a row, one block high, whose members disagree. */
#define SCRUB_RECORD_FIELDS(FIELD, ARRAY, LIST)                                                   \
    FIELD(serial, U32)   /* 0 before the first */                                                 \
    FIELD(stopped, BOOL) /* before its end */                                                     \
    FIELD(running, BOOL)                                                                          \
    FIELD(repair, BOOL) /* where the wrong member cannot be told, trust the data */               \
    FIELD(next_stripe, U64)                                                                       \
    FIELD(mismatches, U64)                                                                        \
    FIELD(repaired, U64)           /* of the mismatches */                                        \
    FIELD(rewritten, U64)          /* blocks that gave read errors */                             \
    FIELD(ended_unix_s, U64)       /* or when the schedule began */                               \
    FIELD(earlier_unrepaired, U64) /* what earlier scrubs left, until one finishes */             \
    ARRAY(earlier_ranges, RECORD(volume_range), SCRUB_RANGES_MAX)                                 \
    ARRAY(ranges, RECORD(volume_range), SCRUB_RANGES_MAX) /* the first that were left as they are \
                                                           */
SCHEMA_RECORD(scrub_record, SCRUB_RECORD_FIELDS)

#define MAP_VOLUME_FIELDS(FIELD, ARRAY, LIST)                                                      \
    FIELD(spec, RECORD(volume_spec))                                                               \
    FIELD(phase, ENUM(volume_phase))                                                               \
    FIELD(home, U16)                                                                               \
    FIELD(owner, U16)                                                                              \
    FIELD(epoch, U64)                                                                              \
    FIELD(handed_over_by, U16)  /* the last owner, if this epoch began by its plan */              \
    FIELD(stranding_epoch, U64) /* an operator began it, knowing that hosts lacked a path */       \
    FIELD(forced_id, U32)       /* the torn_id of a loss that an operator has accepted */          \
    FIELD(visible_bytes, U64)   /* its size for hosts: the spec's, once the members have grown */  \
    FIELD(withdrawn, U32)       /* roles whose newcomers are no longer wanted */                   \
    FIELD(least_epoch, U64) /* with the next, a state: members that know none as late are stale */ \
    FIELD(least_stamp, U32)                                                                        \
    FIELD(absent_at_drain, U32) /* roles that it lacked when a node was last drained */            \
    FIELD(epoch_floor, U64) /* later epochs lie above it: a lost map may have given out others */  \
    FIELD(unverified, BOOL) /* the least state was lost, and no owner has served since */          \
    FIELD(scrub, RECORD(scrub_record))                                                             \
    FIELD(limits, RECORD(volume_limits))                                                           \
    FIELD(rebalancing, U32) /* roles whose newcomers are wanted although their holders are well */ \
    FIELD(next_home, U16)   /* once those have all been promoted; or 0 */                          \
    FIELD(copied, RECORD(watermark)) /* of a destination */                                        \
    FIELD(erased_members, U64)       /* a bit per slot, while deleting */
SCHEMA_RECORD(map_volume, MAP_VOLUME_FIELDS)

/* A member that its volume no longer has, until its node has erased it. */
#define RETIRED_MEMBER_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(member, RECORD(layout_member))          \
    FIELD(segments, U64)
SCHEMA_RECORD(retired_member, RETIRED_MEMBER_FIELDS)

/* What a node offers to hosts for the volumes of others. */
#define STANDBY_MODES(VALUE)                    \
    VALUE(STANDBY_INACCESSIBLE, "inaccessible") \
    VALUE(STANDBY_FORWARD, "forward")
SCHEMA_ENUM(standby_mode, STANDBY_MODES)

/* Rates are per volume, in bytes of one member. */
#define CLUSTER_SETTINGS_FIELDS(FIELD, ARRAY, LIST)           \
    FIELD(rebuild_after_ms, U64) /* of a node's absence */    \
    FIELD(rebuild_floor_bytes_per_second, U64)                \
    FIELD(rebuild_cap_bytes_per_second, U64) /* 0 for none */ \
    FIELD(rebuild_paused, BOOL)                               \
    FIELD(standby_paths, ENUM(standby_mode))                  \
    FIELD(scrub_every_ms, U64) /* 0 for never */
SCHEMA_RECORD(cluster_settings, CLUSTER_SETTINGS_FIELDS)

enum {
    RETIRED_MAX = 1 << 16, /* more than the store has room for */
    RECENT_CHANGES_MAX = 64,
    REMOVED_DRIVES_MAX = 256,
    REMOVED_NODES_MAX = 256,
};

#define CLUSTER_MAP_FIELDS(FIELD, ARRAY, LIST)                                                     \
    FIELD(version, U32) /* bounds what any node may write, here or on a drive */                   \
    FIELD(uuid, UUID)                                                                              \
    FIELD(name, TEXT(NAME_BYTES))                                                                  \
    FIELD(generation, U32) /* rises with each recovery */                                          \
    FIELD(serial, U64)     /* and this with each swap, whatever the store's own revision does */   \
    FIELD(settings, RECORD(cluster_settings))                                                      \
    FIELD(last_nsid, U32)                                                                          \
    FIELD(key_fingerprint, U64) /* 0 if the cluster is open */                                     \
    LIST(hosts, RECORD(map_host), HOSTS_MAX)                                                       \
    LIST(nodes, RECORD(map_node), NODES_MAX)                                                       \
    FIELD(departures, U32)                                   /* counts the nodes that have left */ \
    LIST(removed_nodes, TEXT(NAME_BYTES), REMOVED_NODES_MAX) /* that may not join again */         \
    LIST(drives, RECORD(map_drive), DRIVES_MAX)                                                    \
    LIST(removed, UUID, REMOVED_DRIVES_MAX) /* the last drives to leave, oldest first */           \
    LIST(passed_over, RECORD(configured_drive), DRIVES_MAX) /* removed, but in braid.conf */       \
    LIST(retired, RECORD(retired_member), RETIRED_MAX)                                             \
    ARRAY(changes, U64, RECENT_CHANGES_MAX) /* the ids of the latest: see cluster/change.h */      \
    LIST(filesystems, RECORD(filesystem), FILESYSTEMS_MAX)                                         \
    FIELD(history, RECORD(event_log))                                                              \
    LIST(volumes, RECORD(map_volume), 2 * VOLUMES_MAX)
SCHEMA_RECORD(cluster_map, CLUSTER_MAP_FIELDS)

enum {
    MAP_SERIAL_BITS = 40,
    MAP_GENERATIONS_MAX = 1 << 20,
};

/* Of two maps of a cluster, the later has the greater one. It is 0 only before the first swap. */
static inline uint64_t map_revision(const struct cluster_map *map)
{
    return (uint64_t)map->generation << MAP_SERIAL_BITS | map->serial;
}

/* A cluster's subsystems are these prefixes followed by its name. */
#define FRONTEND_NQN_PREFIX "nqn.2026-12.io.braid:"
#define BACKEND_NQN_PREFIX "nqn.2026-12.io.braid.backend:"
