/*
 * Payload buffers: counted slices of one arena per process, aligned for direct I/O.
 *
 * A buffer is taken, held and released only on its home core. A slice of it may be lent to any
 * actor in a request, and is the borrower's until the answer. A timeout never ends a loan.
 */
#pragma once

#include "reactor/actor.h"
#include "reactor/lazy.h"

/* An offset into the arena and a length, in one word. 0 is no slice. */
typedef uint64_t slice;

enum {
    BUFFER_PAGE_BYTES = 4096,
    BUFFER_ORDERS = 11,
    BUFFER_BYTES_MAX = BUFFER_PAGE_BYTES << (BUFFER_ORDERS - 1),
    SLICE_LENGTH_BITS = 24,
};

/*
 * Holding a buffer of one reserve, wait only for a later one. Every node serves both ends of
 * every I/O, and this order is what keeps them from waiting for each other in a circle.
 */
enum reserve {
    RESERVE_FRONT,    /* host reads, and host writes that arrive on request */
    RESERVE_CAPSULE,  /* host writes that arrive with their command */
    RESERVE_FORWARD,  /* what peers pass on from their hosts */
    RESERVE_COPY,     /* data on its way into a volume from a source that is adopted */
    RESERVE_RECOVERY, /* what a volume and its members tell each other */
    RESERVE_CONTROL,  /* Connect commands, and changes from the admin socket */
    RESERVE_STRIPE,   /* parity, and what is read to compute it */
    RESERVE_BACK,     /* peers' I/O on this node's drives */
    RESERVE_COUNT,
};

struct buffer_reserves {
    uint64_t bytes[RESERVE_COUNT]; /* per core; multiples of BUFFER_BYTES_MAX */
};

/* A place in the queue for a buffer, embedded in the state of whatever needs it. */
struct buffer_claim {
    struct list_link link;
    struct actor *actor;
    uint64_t tag;
    uint32_t bytes;
    slice buffer; /* once granted; the claimant releases it */
};

struct buffer_page;

struct buffer_pool {
    uint8_t *arena;
    uint64_t start_bytes; /* of this core's part */
    uint32_t page_count;
    uint32_t pages_in_use;
    uint32_t claims_waiting;
    struct buffer_page *pages;
    struct lazy_copies *lazy;
    struct reserve_state {
        uint64_t size_bytes;
        uint64_t used_bytes;
        uint32_t fresh_page; /* pages from here to end_page have never been used */
        uint32_t end_page;
        uint32_t high_page; /* no buffer has reached this far */
        uint32_t free_pages[BUFFER_ORDERS];
        struct list claims;
    } reserves[RESERVE_COUNT];
};

/* Shares out `core_bytes`, giving each reserve at least BUFFER_BYTES_MAX. */
struct buffer_reserves buffer_reserves_for(uint64_t core_bytes);
uint64_t buffer_arena_bytes(const struct buffer_reserves *reserves);

/*
 * True if claim->buffer is ready now. Otherwise EVENT_BUFFER with `tag` says when it is; claims
 * are granted in order. The content is whatever the last user left.
 */
bool buffer_claim(struct actor *actor, struct buffer_claim *claim, enum reserve reserve,
                  uint32_t bytes, uint64_t tag);

/* Leaves the queue, or releases what was granted. Harmless on a zeroed or dropped claim. */
void buffer_drop(struct buffer_claim *claim);

/* A buffer if one is free and nobody waits, else 0. */
slice buffer_try_take(struct core *core, enum reserve reserve, uint32_t bytes);

/* Both take a slice that starts where the buffer does. */
void buffer_hold(struct core *core, slice buffer);
void buffer_release(struct core *core, slice buffer);

void *slice_data(const struct core *core, slice part);

/* Only for the vectors of a send: the content may not be there yet. See reactor/lazy.h. */
const void *slice_to_send(const struct core *core, slice part);

static inline uint32_t slice_bytes(slice part)
{
    return part & ((1U << SLICE_LENGTH_BITS) - 1);
}

static inline slice slice_part(slice whole, uint32_t offset_bytes, uint32_t bytes)
{
    assert(offset_bytes <= slice_bytes(whole) && bytes <= slice_bytes(whole) - offset_bytes);
    return ((whole >> SLICE_LENGTH_BITS) + offset_bytes) << SLICE_LENGTH_BITS | bytes;
}

static inline bool buffer_waiting(const struct buffer_claim *claim)
{
    return claim->link.list != NULL;
}

/* The core's side. */
void buffer_pool_init(struct buffer_pool *pool, void *arena, uint64_t start_bytes,
                      const struct buffer_reserves *reserves);
void buffer_pool_destroy(struct buffer_pool *pool);
struct buffer_claim *buffer_pool_grant(struct buffer_pool *pool);
