/* Messages on the I/O path. Each lends its `data`, a buffer slice, until its one io_done. */
#pragma once

#include "proto/schema.h"

/* A raw NVMe command, to a link or a drive. Its id and data pointer are the transport's to set. */
#define NVME_REQUEST_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(tag, U64)                             \
    FIELD(data, U64)                            \
    FIELD(command, BYTES(64))
SCHEMA_RECORD(nvme_request, NVME_REQUEST_FIELDS)

#define VOLUME_OPERATIONS(VALUE)                         \
    VALUE(VOLUME_READ, "read")                           \
    VALUE(VOLUME_WRITE, "write")                         \
    VALUE(VOLUME_ZERO, "zero")             /* no data */ \
    VALUE(VOLUME_DEALLOCATE, "deallocate") /* data is a list of struct nvme_dsm_range */
SCHEMA_ENUM(volume_operation, VOLUME_OPERATIONS)

/*
 * I/O on a volume: from a path to its core's shard, or from a client to a host. The sender has
 * checked that every range is whole blocks within the volume.
 */
#define VOLUME_REQUEST_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(tag, U64)                               \
    FIELD(data, U64)                              \
    FIELD(operation, ENUM(volume_operation))      \
    FIELD(nsid, U32)                              \
    FIELD(offset_bytes, U64)                      \
    FIELD(length_bytes, U64)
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
