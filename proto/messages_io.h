/* Messages on the I/O path. Each lends its `data`, a buffer slice, until its one io_done. */
#pragma once

#include "proto/schema.h"

/* A raw NVMe command, to a link or a drive. Its id and data pointer are the transport's to set. */
#define NVME_REQUEST_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(tag, U64)                             \
    FIELD(data, U64)                            \
    FIELD(command, BYTES(64))
SCHEMA_RECORD(nvme_request, NVME_REQUEST_FIELDS)

#define VOLUME_OPERATIONS(VALUE)                                                                  \
    VALUE(VOLUME_READ, "read")                                                                    \
    VALUE(VOLUME_WRITE, "write")                                                                  \
    VALUE(VOLUME_ZERO, "zero")             /* no data */                                          \
    VALUE(VOLUME_DEALLOCATE, "deallocate") /* data is a list of struct nvme_dsm_range */          \
    VALUE(VOLUME_SPOIL, "spoil") /* no data, and never from a host: they become lost blocks */    \
    VALUE(VOLUME_FLUSH, "flush") /* no data; it only asks whether the host may write */           \
    VALUE(VOLUME_REGISTER, "register") /* the reservation commands, with their data as in NVMe */ \
    VALUE(VOLUME_ACQUIRE, "acquire")                                                              \
    VALUE(VOLUME_RELEASE, "release")                                                              \
    VALUE(VOLUME_REPORT, "report")                                                                \
    VALUE(VOLUME_INHERIT, "inherit") /* to a destination: its volume's reservations, sealed */
SCHEMA_ENUM(volume_operation, VOLUME_OPERATIONS)

static inline bool operation_is_reservation(enum volume_operation operation)
{
    return operation >= VOLUME_REGISTER;
}

/* Whether its data goes to the host, rather than coming from it. */
static inline bool operation_returns_data(enum volume_operation operation)
{
    return operation == VOLUME_READ || operation == VOLUME_REPORT;
}

/*
 * I/O on a volume: from a path to its core's shard, or from a client to a host. The sender has
 * checked that every range is whole blocks within the volume.
 */
#define VOLUME_REQUEST_FIELDS(FIELD, ARRAY, LIST)                                           \
    FIELD(tag, U64)                                                                         \
    FIELD(data, U64)                                                                        \
    FIELD(operation, ENUM(volume_operation))                                                \
    FIELD(nsid, U32)                                                                        \
    FIELD(offset_bytes, U64)                                                                \
    FIELD(length_bytes, U64) /* of a reservation command: that of its data */               \
    FIELD(host, UUID)        /* the id that it connected with; a host actor uses its own */ \
    FIELD(options, U32)      /* of a reservation command: dword 10, or 11 of a report */
SCHEMA_RECORD(volume_request, VOLUME_REQUEST_FIELDS)

#define IO_DONE_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(tag, U64)                        \
    FIELD(result, U64)                     \
    FIELD(status, U16) /* see proto/nvme.h */
SCHEMA_RECORD(io_done, IO_DONE_FIELDS)

#define IO_MESSAGES(MESSAGE) \
    MESSAGE(nvme_request)    \
    MESSAGE(volume_request)  \
    MESSAGE(io_done)
