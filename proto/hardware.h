/* What a drive is, where it sits and how it fares, and the questions that nodes ask about that. */
#pragma once

#include "proto/limits.h"
#include "proto/objectives.h"
#include "proto/problem.h"
#include "proto/schema.h"

enum {
    SERIAL_BYTES = 24,
    MODEL_BYTES = 44,
    HARDWARE_WORD_BYTES = 20,
    SIGHTING_NAME_BYTES = 48,
    SIGHTING_REASON_BYTES = 2 * NAME_BYTES + 32,
    NODE_SIGHTINGS_MAX = 256,
};

#define DRIVE_BACKENDS(VALUE)                                                          \
    VALUE(BACKEND_UNKNOWN, "unknown") /* it has not been opened, or is out of reach */ \
    VALUE(BACKEND_FILE, "file")                                                        \
    VALUE(BACKEND_BLOCK, "block")                                                      \
    VALUE(BACKEND_RAM, "ram")                                                          \
    VALUE(BACKEND_PASSTHROUGH, "passthrough")                                          \
    VALUE(BACKEND_VFIO, "vfio")                                                        \
    VALUE(BACKEND_NETWORK, "network")
SCHEMA_ENUM(drive_backend, DRIVE_BACKENDS)

/* Of an NVMe namespace. A text that is not known is empty. */
#define DRIVE_HARDWARE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(serial, TEXT(SERIAL_BYTES))             \
    FIELD(namespace_id, U32)                      \
    FIELD(model, TEXT(MODEL_BYTES))               \
    FIELD(firmware, TEXT(HARDWARE_WORD_BYTES))    \
    FIELD(pci_address, TEXT(HARDWARE_WORD_BYTES)) \
    FIELD(slot, TEXT(HARDWARE_WORD_BYTES))        \
    FIELD(numa_node, I32) /* or -1 */
SCHEMA_RECORD(drive_hardware, DRIVE_HARDWARE_FIELDS)

/* From its SMART log. */
#define DRIVE_VITALS_FIELDS(FIELD, ARRAY, LIST)                       \
    FIELD(known, BOOL)                                                \
    FIELD(critical_warning, U8) /* NVMe's bits */                     \
    FIELD(wear_percent, U8)     /* of its rated life; may pass 100 */ \
    FIELD(spare_percent, U8)                                          \
    FIELD(temperature_celsius, I32)                                   \
    FIELD(media_errors, U64)
SCHEMA_RECORD(drive_vitals, DRIVE_VITALS_FIELDS)

/* What a node reports of an NVMe drive, and of no other. */
#define DRIVE_PORTRAIT_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(hardware, RECORD(drive_hardware))       \
    FIELD(volatile_cache, BOOL)                   \
    FIELD(vitals, RECORD(drive_vitals))
SCHEMA_RECORD(drive_portrait, DRIVE_PORTRAIT_FIELDS)

#define SIGHTING_STATES(VALUE)       \
    VALUE(SIGHTING_IN_USE, "in-use") \
    VALUE(SIGHTING_FREE, "free")     \
    VALUE(SIGHTING_OURS, "ours")     \
    VALUE(SIGHTING_UNKNOWN, "unknown") /* of a later release */
SCHEMA_ENUM(sighting_state, SIGHTING_STATES)

#define DRIVE_SIGHTING_FIELDS(FIELD, ARRAY, LIST)                                 \
    FIELD(node, TEXT(NAME_BYTES))                                                 \
    FIELD(device, TEXT(SIGHTING_NAME_BYTES)) /* as `drive add` takes it */        \
    FIELD(size_bytes, U64)                                                        \
    FIELD(state, ENUM(sighting_state))                                            \
    FIELD(drive, TEXT(2 * NAME_BYTES))         /* its name, if it is ours */      \
    FIELD(reason, TEXT(SIGHTING_REASON_BYTES)) /* if it is in use: "holds xfs" */ \
    FIELD(hardware, RECORD(drive_hardware))
SCHEMA_RECORD(drive_sighting, DRIVE_SIGHTING_FIELDS)

#define DRIVE_SCAN_FIELDS(FIELD, ARRAY, LIST)            \
    LIST(drives, RECORD(drive_sighting), 2 * DRIVES_MAX) \
    LIST(unscanned_nodes, TEXT(NAME_BYTES), NODES_MAX) /* down, or silent */
SCHEMA_RECORD(drive_scan, DRIVE_SCAN_FIELDS)

/* A `drive scan`, with a drive's name a `drive locate`, or with a path a `volume adopt`. */
#define DRIVE_QUERY_FIELDS(FIELD, ARRAY, LIST)                      \
    FIELD(ticket, U64)            /* given by the node that asks */ \
    FIELD(node, TEXT(NAME_BYTES)) /* empty to scan them all */      \
    FIELD(drive, TEXT(NAME_BYTES))                                  \
    FIELD(source, TEXT(DEVICE_PATH_BYTES))                          \
    FIELD(light, BOOL)
SCHEMA_RECORD(drive_query, DRIVE_QUERY_FIELDS)

#define DRIVE_ANSWER_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(ticket, U64)                          \
    FIELD(source, RECORD(adopted_source))       \
    FIELD(error, TEXT(PROBLEM_BYTES))
SCHEMA_RECORD(drive_answer, DRIVE_ANSWER_FIELDS)
