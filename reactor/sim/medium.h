/* What a simulated device holds: sparse pages. No call crosses the end of a page. */
#pragma once

#include "reactor/sim/sim.h"

enum {
    MEDIUM_PAGE_BYTES = 4096
};

struct medium {
    struct sim_device_options options;
    uint64_t noise; /* seeds the garbage */
    struct medium_leaf **leaves;
};

void medium_init(struct medium *medium, const struct sim_device_options *options, uint64_t noise);
void medium_destroy(struct medium *medium);

void medium_read(const struct medium *medium, uint64_t offset_bytes, void *data, size_t bytes);

/* NULL `data` writes zeroes. */
void medium_write(struct medium *medium, uint64_t offset_bytes, const void *data, size_t bytes);

/* A spoiled page keeps its content, and is whole again after any write to it. */
void medium_spoil(struct medium *medium, uint64_t offset_bytes);
bool medium_is_spoiled(const struct medium *medium, uint64_t offset_bytes);
bool medium_is_allocated(const struct medium *medium, uint64_t offset_bytes);
