/* What a request is about and what it serves, read from the states of the actors that hold it. */
#pragma once

#include "raid/geometry.h"
#include "reactor/core.h"

/* Names a request among those that one actor holds. The stripe requests of one I/O share a tag. */
struct request_name {
    actor_id from;
    uint64_t tag;
    uint64_t stripe;      /* 0 unless it is a stripe request */
    uint32_t start_bytes; /* the same */
};

/* Just after the handler that sent or submitted it: the request that this serves, if any. */
bool shard_find_cause(const struct actor *shard, const struct message *sent,
                      struct request_name *cause);
bool drive_find_cause(const struct actor *drive, uint64_t operation_tag,
                      struct request_name *cause);

bool shard_holds_job(const struct actor *shard, const struct request_name *name);

/* The volume of the request that `actor` has just taken, or 0 if unknown or it is no request. */
uint32_t request_nsid(const struct actor *actor, const struct message *request);

struct volume_block {
    uint32_t nsid;
    uint64_t offset_bytes;
    uint32_t bytes;
};

/*
 * Whether the request that `actor` has just taken covers the block. A member command does if it
 * covers the block itself or its parity.
 */
bool request_touches(const struct actor *actor, const struct message *request,
                     struct volume_block block);
