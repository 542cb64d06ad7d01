/*
 * What a real store provides. The runtime calls it on worker threads, never on a core, so it may
 * block, though only for a bounded time. wait() may run beside get() or swap(). Results are those
 * of the store operations in reactor/seam.h.
 */
#pragma once

#include "reactor/base.h"

#include <sys/uio.h>

struct store_backend {
    int64_t (*get)(struct store_backend *store, struct iovec room, uint64_t *revision);
    int64_t (*swap)(struct store_backend *store, struct iovec value, uint64_t *revision);
    /* Gives up with -ECANCELED as soon as the descriptor `cancel` is readable. */
    int64_t (*wait)(struct store_backend *store, uint64_t revision, int cancel);
    void (*destroy)(struct store_backend *store);
};
