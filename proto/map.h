/* The cluster map: the one value in the store. cluster/map.h reads and changes it. */
#pragma once

#include "proto/layout.h"

enum {
    MAP_VERSION = 1
};

#define MAP_NODE_FIELDS(FIELD, ARRAY, LIST)                  \
    FIELD(id, U16)                                           \
    FIELD(name, TEXT(NAME_BYTES))                            \
    FIELD(rack, TEXT(NAME_BYTES))                            \
    ARRAY(frontend, TEXT(ADDRESS_BYTES), NODE_ADDRESSES_MAX) \
    ARRAY(backend, TEXT(ADDRESS_BYTES), NODE_ADDRESSES_MAX)  \
    ARRAY(control, TEXT(ADDRESS_BYTES), NODE_ADDRESSES_MAX)
SCHEMA_RECORD(map_node, MAP_NODE_FIELDS)

#define MAP_DRIVE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(uuid, UUID)                        \
    FIELD(node, U16)                         \
    FIELD(name, TEXT(NAME_BYTES))            \
    FIELD(size_bytes, U64)                   \
    FIELD(sector_bytes, U32)                 \
    FIELD(segment_bytes, U64)                \
    FIELD(segments, U32) /* that members can use */
SCHEMA_RECORD(map_drive, MAP_DRIVE_FIELDS)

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
#define VOLUME_SPEC_FIELDS(FIELD, ARRAY, LIST)  \
    FIELD(uuid, UUID)                           \
    FIELD(name, TEXT(NAME_BYTES))               \
    FIELD(nsid, U32)                            \
    FIELD(size_bytes, U64)                      \
    FIELD(block_bytes, U32)                     \
    FIELD(journal, ENUM(journal_mode))          \
    FIELD(failure_domain, ENUM(failure_domain)) \
    FIELD(layout, RECORD(layout))
SCHEMA_RECORD(volume_spec, VOLUME_SPEC_FIELDS)

#define VOLUME_PHASES(VALUE)                                                                \
    VALUE(PHASE_CREATING, "creating") /* its owner may create members, and serves no I/O */ \
    VALUE(PHASE_ACTIVE, "active")                                                           \
    VALUE(PHASE_DELETING, "deleting") /* stays until every member has been erased */
SCHEMA_ENUM(volume_phase, VOLUME_PHASES)

#define MAP_VOLUME_FIELDS(FIELD, ARRAY, LIST)                                            \
    FIELD(spec, RECORD(volume_spec))                                                     \
    FIELD(phase, ENUM(volume_phase))                                                     \
    FIELD(home, U16)                                                                     \
    FIELD(owner, U16)                                                                    \
    FIELD(epoch, U64)                                                                    \
    FIELD(handed_over_by, U16) /* the last owner, if this epoch began by its plan */     \
    FIELD(forced_id, U32)      /* the torn_id of a loss that an operator has accepted */ \
    FIELD(erased_members, U32) /* a bit per role, while deleting */
SCHEMA_RECORD(map_volume, MAP_VOLUME_FIELDS)

#define CLUSTER_MAP_FIELDS(FIELD, ARRAY, LIST)  \
    FIELD(version, U32)                         \
    FIELD(uuid, UUID)                           \
    FIELD(name, TEXT(NAME_BYTES))               \
    FIELD(last_nsid, U32)                       \
    LIST(nodes, RECORD(map_node), NODES_MAX)    \
    LIST(drives, RECORD(map_drive), DRIVES_MAX) \
    LIST(volumes, RECORD(map_volume), 2 * VOLUMES_MAX)
SCHEMA_RECORD(cluster_map, CLUSTER_MAP_FIELDS)

/* A cluster's subsystems are these prefixes followed by its name. */
#define FRONTEND_NQN_PREFIX "nqn.2026-12.io.braid:"
#define BACKEND_NQN_PREFIX "nqn.2026-12.io.braid.backend:"
