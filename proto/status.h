/* The state of the whole cluster as one node sees it. As JSON, this is `braid status --json`. */
#pragma once

#include "proto/hardware.h"
#include "proto/map.h"
#include "proto/reservations.h"
#include "proto/states.h"

enum {
    DRIVE_NAME_BYTES = 2 * NAME_BYTES, /* "node2:drive1" */
    NQN_TEXT_BYTES = 128,
    REASONS_MAX = 64,
    HOST_NAMES_MAX = 16,
};

#define CLUSTER_HEALTHS(VALUE)                                             \
    VALUE(HEALTH_OK, "ok")                                                 \
    VALUE(HEALTH_WARNING, "warning")   /* something is down or degraded */ \
    VALUE(HEALTH_CRITICAL, "critical") /* a volume or a file system is offline */
SCHEMA_ENUM(cluster_health, CLUSTER_HEALTHS)

#define NODE_STATES(VALUE)   \
    VALUE(NODE_DOWN, "down") \
    VALUE(NODE_UP, "up")     \
    VALUE(NODE_DRAINED, "drained") /* whether or not it runs */
SCHEMA_ENUM(node_state, NODE_STATES)

#define NODE_STATUS_FIELDS(FIELD, ARRAY, LIST)                                           \
    FIELD(name, TEXT(NAME_BYTES))                                                        \
    FIELD(state, ENUM(node_state))                                                       \
    ARRAY(listen, TEXT(ADDRESS_BYTES), NODE_ADDRESSES_MAX) /* the front end */           \
    ARRAY(backend, TEXT(ADDRESS_BYTES), NODE_ADDRESSES_MAX)                              \
    ARRAY(control, TEXT(ADDRESS_BYTES), NODE_ADDRESSES_MAX)                              \
    ARRAY(links_down, TEXT(ADDRESS_BYTES), 2 * NODE_ADDRESSES_MAX) /* among those two */ \
    FIELD(frontend_cut, BOOL)                                                            \
    FIELD(lacks_store, BOOL)                                                             \
    FIELD(id, U16)                                                                       \
    FIELD(rack, TEXT(NAME_BYTES))                                                        \
    FIELD(running, BOOL)                                                                 \
    FIELD(duty, RECORD(node_duty))                                                       \
    FIELD(release, RECORD(release))                                                      \
    FIELD(drives, U32)                                                                   \
    FIELD(volumes, U32) /* that it owns */                                               \
    FIELD(hosts, U32)   /* that are connected to it */
SCHEMA_RECORD(node_status, NODE_STATUS_FIELDS)

#define DRIVE_STATUS_FIELDS(FIELD, ARRAY, LIST)                                       \
    FIELD(name, TEXT(DRIVE_NAME_BYTES))                                               \
    FIELD(state, ENUM(drive_health))                                                  \
    FIELD(size_bytes, U64)                                                            \
    FIELD(free_bytes, U64)                                                            \
    FIELD(node, TEXT(NAME_BYTES))                                                     \
    FIELD(uuid, UUID) /* zero if it never joined */                                   \
    FIELD(sector_bytes, U32)                                                          \
    FIELD(members, U32)                                                               \
    FIELD(fault, ENUM(drive_fault))                                                   \
    FIELD(reason, TEXT(PROBLEM_BYTES)) /* why it is not ok, or empty */               \
    FIELD(atomic_bytes, U32)                                                          \
    FIELD(spare, BOOL)                                                                \
    FIELD(tier, TEXT(TIER_BYTES))                                                     \
    FIELD(order, ENUM(drive_order))                                                   \
    FIELD(then_remove, BOOL) /* once it is empty, although its order is to fail */    \
    FIELD(replace_with, TEXT(DRIVE_NAME_BYTES))                                       \
    FIELD(backend, ENUM(drive_backend)) /* this and the rest, while its node is up */ \
    FIELD(hardware, RECORD(drive_hardware))                                           \
    FIELD(volatile_cache, BOOL)                                                       \
    FIELD(vitals, RECORD(drive_vitals))
SCHEMA_RECORD(drive_status, DRIVE_STATUS_FIELDS)

#define MEMBER_STATUS_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(drive, TEXT(DRIVE_NAME_BYTES))         \
    FIELD(node, TEXT(NAME_BYTES))                \
    FIELD(state, ENUM(member_health))            \
    FIELD(newcomer, TEXT(DRIVE_NAME_BYTES)) /* the drive that it is being built on, or empty */
SCHEMA_RECORD(member_status, MEMBER_STATUS_FIELDS)

/* Why a volume's work in the background stands still. */
#define WORK_HOLDS(VALUE)        \
    VALUE(HOLD_NONE, "none")     \
    VALUE(HOLD_PAUSED, "paused") \
    VALUE(HOLD_QUEUED, "queued") /* behind less protected volumes */
SCHEMA_ENUM(work_hold, WORK_HOLDS)

#define MIGRATION_STATES(VALUE)                                          \
    VALUE(MIGRATION_NONE, "none")                                        \
    VALUE(MIGRATION_PLANNED, "planned") /* by a dry run */               \
    VALUE(MIGRATION_RUNNING, "running")                                  \
    VALUE(MIGRATION_HELD, "held")       /* paused, or behind a repair */ \
    VALUE(MIGRATION_STALLED, "stalled") /* by a fault */
SCHEMA_ENUM(migration_state, MIGRATION_STATES)

/* What a volume is migrating to, and how far it has got. */
#define MIGRATION_STATUS_FIELDS(FIELD, ARRAY, LIST)                                                \
    FIELD(state, ENUM(migration_state))                                                            \
    FIELD(reason, TEXT(PROBLEM_BYTES)) /* why it stands still or cannot end, or empty */           \
    FIELD(layout_uuid, UUID)           /* the volume's, once it is done */                         \
    FIELD(raid, ENUM(raid_level))                                                                  \
    FIELD(data, U32)                                                                               \
    FIELD(parity, U32)                                                                             \
    FIELD(chunk_bytes, U32)                                                                        \
    FIELD(member_bytes, U64)                                                                       \
    FIELD(failure_domain, ENUM(failure_domain))                                                    \
    FIELD(objectives, RECORD(objectives))                                                          \
    FIELD(home, TEXT(NAME_BYTES))                                                                  \
    ARRAY(members, RECORD(member_status), MEMBERS_MAX)                                             \
    FIELD(space_bytes, U64)  /* that the new members take of their drives */                       \
    FIELD(move_bytes, U64)   /* of the volume, at most: space that was never written is skipped */ \
    FIELD(done_bytes, U64)   /* of those */                                                        \
    FIELD(seconds_left, U64) /* 0 if that is not known */
SCHEMA_RECORD(migration_status, MIGRATION_STATUS_FIELDS)

#define VOLUME_STATUS_FIELDS(FIELD, ARRAY, LIST)                                               \
    FIELD(name, TEXT(NAME_BYTES))                                                              \
    FIELD(nsid, U32)                                                                           \
    FIELD(size_bytes, U64) /* that hosts see */                                                \
    FIELD(state, ENUM(volume_health))                                                          \
    FIELD(owner, TEXT(NAME_BYTES))                                                             \
    FIELD(epoch, U64)                                                                          \
    FIELD(failures_tolerated, U32) /* further members that it can lose */                      \
    ARRAY(members, RECORD(member_status), MEMBERS_MAX)                                         \
    FIELD(home, TEXT(NAME_BYTES))                                                              \
    FIELD(uuid, UUID)                                                                          \
    FIELD(raid, ENUM(raid_level))                                                              \
    FIELD(data, U32)                                                                           \
    FIELD(parity, U32)                                                                         \
    FIELD(chunk_bytes, U32)                                                                    \
    FIELD(block_bytes, U32)                                                                    \
    FIELD(member_bytes, U64) /* what each member takes, before rounding to segments */         \
    FIELD(journal, ENUM(journal_mode))                                                         \
    FIELD(journalled, BOOL) /* whether its writes are, at present */                           \
    FIELD(failure_domain, ENUM(failure_domain))                                                \
    FIELD(has_bad_blocks, BOOL)                                                                \
    FIELD(protected, BOOL)                                                                     \
    FIELD(objectives, RECORD(objectives))                                                      \
    FIELD(unmet_objective, TEXT(PROBLEM_BYTES)) /* how it falls short of them, or empty */     \
    FIELD(limits, RECORD(volume_limits))                                                       \
    FIELD(layout_uuid, UUID) /* zero until it has migrated */                                  \
    FIELD(migration, RECORD(migration_status))                                                 \
    FIELD(source, RECORD(adopted_source))                                                      \
    FIELD(adoption, ENUM(adoption_state))                                                      \
    FIELD(filesystem, TEXT(NAME_BYTES)) /* that it is part of, or empty */                     \
    FIELD(target_size_bytes, U64)       /* above size_bytes while it grows */                  \
    FIELD(activity, ENUM(activity))                                                            \
    FIELD(hold, ENUM(work_hold))                                                               \
    FIELD(repair_done_bytes, U64) /* in bytes of one member, or of an adopted source */        \
    FIELD(repair_total_bytes, U64)                                                             \
    FIELD(repair_bytes_per_second, U64)                                                        \
    FIELD(repair_seconds_left, U64) /* 0 if that is not known */                               \
    FIELD(rebuild_in_seconds, U64)  /* unless an absent node returns first; or 0 */            \
    FIELD(rebalancing, BOOL) /* it has newcomers that are only there to even out the drives */ \
    FIELD(rebuild_lacks_room, BOOL)                                                            \
    FIELD(reservation, RECORD(reservation_status)) /* as its owner reports it */               \
    FIELD(scrub, RECORD(scrub_record))                                                         \
    FIELD(reason, TEXT(PROBLEM_BYTES)) /* why it is not online, or empty */                    \
    FIELD(note, TEXT(PROBLEM_BYTES))   /* worth knowing, but no fault; or empty */
SCHEMA_RECORD(volume_status, VOLUME_STATUS_FIELDS)

/* `reasons` is empty exactly when `health` is ok. Volumes being deleted are left out. */
#define CLUSTER_STATUS_FIELDS(FIELD, ARRAY, LIST)                                            \
    FIELD(health, ENUM(cluster_health))                                                      \
    LIST(reasons, TEXT(PROBLEM_BYTES), REASONS_MAX)                                          \
    FIELD(subsystem, TEXT(NQN_TEXT_BYTES))                                                   \
    LIST(nodes, RECORD(node_status), NODES_MAX)                                              \
    LIST(drives, RECORD(drive_status), 2 * DRIVES_MAX)                                       \
    LIST(volumes, RECORD(volume_status), VOLUMES_MAX)                                        \
    LIST(filesystems, RECORD(filesystem), FILESYSTEMS_MAX)                                   \
    FIELD(cluster, TEXT(NAME_BYTES))                                                         \
    FIELD(cluster_uuid, UUID)                                                                \
    FIELD(answered_by, TEXT(NAME_BYTES))                                                     \
    FIELD(secured, BOOL)                                                                     \
    FIELD(key_file, TEXT(KEY_PATH_BYTES)) /* on the node that answers */                     \
    FIELD(key_fingerprint, U64)                                                              \
    FIELD(map_revision, U64)                                                                 \
    FIELD(map_version, U32)                                                                  \
    LIST(removed_nodes, TEXT(NAME_BYTES), REMOVED_NODES_MAX)                                 \
    LIST(host_names, TEXT(HOST_NAME_BYTES), HOST_NAMES_MAX) /* of some that are connected */ \
    FIELD(settings, RECORD(cluster_settings))
SCHEMA_RECORD(cluster_status, CLUSTER_STATUS_FIELDS)

static inline uint64_t scrub_unrepaired(const struct scrub_record *scrub)
{
    uint64_t own = scrub->mismatches > scrub->repaired ? scrub->mismatches - scrub->repaired : 0;
    return own > scrub->earlier_unrepaired ? own : scrub->earlier_unrepaired;
}

static inline bool scrub_is_complete(const struct scrub_record *scrub)
{
    return scrub->serial > 0 && !scrub->running && !scrub->stopped;
}

static inline bool drive_is_leaving(const struct drive_status *drive)
{
    return drive->order == ORDER_REMOVE || drive->then_remove;
}

/* NULL if there is none. */
static inline const struct filesystem *status_filesystem(const struct cluster_status *status,
                                                         const struct uuid *uuid)
{
    for (uint32_t i = 0; i < status->filesystems_count; i++)
        if (uuid_equal(&status->filesystems[i].spec.uuid, uuid))
            return &status->filesystems[i];
    return NULL;
}
