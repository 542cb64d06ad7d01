/* Messages among listeners, paths, controllers and the subsystem. */
#pragma once

#include "proto/schema.h"

/* From a listener to an agent: serve this accepted stream on your core. */
#define PATH_OPEN_FIELDS(FIELD, ARRAY, LIST) \
    FIELD(stream, I32)                       \
    FIELD(backend, BOOL)                     \
    FIELD(port, U32) /* which of the node's addresses */
SCHEMA_RECORD(path_open, PATH_OPEN_FIELDS)

#define TARGET_MESSAGES(MESSAGE) MESSAGE(path_open)
