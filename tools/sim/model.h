/*
 * What each block of one volume may hold, given what hosts have sent and been told.
 *
 * A write may take effect at any time until it is acknowledged, and more than once, as hosts
 * resend. Its content is superseded once a read or write that began after that acknowledgement
 * has ended with other content. No read that begins later still may return it.
 */
#pragma once

#include "proto/problem.h"
#include "reactor/list.h"
#include "reactor/slab.h"

struct model {
    uint32_t volume;
    uint32_t block_bytes;
    uint64_t blocks;
    uint32_t clock;            /* ticks at every beginning and end */
    struct version **versions; /* a chain per block */
    struct slab pool;
    struct list reads; /* in flight, oldest first */
};

/* One host command, which the caller keeps in place from its beginning to its end. */
struct block_access {
    enum access_kind {
        ACCESS_READ,
        ACCESS_WRITE,
        ACCESS_ZERO,
    } kind;
    uint64_t first_block;
    uint32_t blocks;

    uint32_t began; /* also names a write, in its stamps */
    bool stale;     /* a refused read saw what the block once held, rather than foreign bytes */
    struct list_link link;
};

void model_init(struct model *model, uint32_t volume, uint64_t blocks, uint32_t block_bytes);
void model_grow(struct model *model, uint64_t blocks);
void model_destroy(struct model *model);

/* Stamps a write's `data`. */
void model_begin(struct model *model, struct block_access *access, void *data);

/* For a command that succeeded. False if a read's `data` is not legal. */
bool model_end(struct model *model, struct block_access *access, const void *data,
               struct problem *problem);

/* Whether a read that began now could return what this write brought, or zeroes for 0. */
bool model_may_hold(const struct model *model, uint64_t block, uint32_t write);

bool model_is_being_written(const struct model *model, uint64_t block);
bool model_is_being_read(const struct model *model, uint64_t block);

static inline uint64_t model_bytes(const struct model *model)
{
    return model->blocks * model->block_bytes;
}

/* For a command that failed or can run no more. A write may or may not have taken effect. */
void model_abandon(struct model *model, struct block_access *access);
