/* Messages between a volume and its shards. */
#pragma once

#include "proto/schema.h"

/* To an agent: start this volume's shard on your core. */
#define SHARD_OPEN_FIELDS(FIELD, ARRAY, LIST) FIELD(nsid, U32)
SCHEMA_RECORD(shard_open, SHARD_OPEN_FIELDS)

#define VOLUME_MESSAGES(MESSAGE) MESSAGE(shard_open)
