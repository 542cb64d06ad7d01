/*
 * Copies into a core's buffers that have been put off, so that what is read from a drive in memory
 * and only passed on can be sent from where it lies. No actor can tell: slice_data() first makes
 * the copy, and releasing the buffer cancels it.
 *
 * The driver must settle all before a source changes, and before anything but a handler of this
 * core may use a buffer: another core, or the kernel with vectors that it has not resolved.
 */
#pragma once

#include "reactor/base.h"

#include <sys/uio.h>

enum {
    LAZY_PAGE_BYTES = 4096
};

struct lazy_copies {
    uint8_t *memory; /* the core's buffers */
    uint32_t page_count;
    uint32_t pages_owed;
    uint32_t *owed; /* their numbers, in any order */
    struct lazy_page {
        const uint8_t *source; /* NULL unless it is owed */
        uint32_t position;     /* in `owed` */
    } * pages;
};

/* The library's memcpy(). A compiler that knows the length to be a page makes a slower one. */
void copy_bytes(void *to, const void *from, size_t bytes);

struct lazy_copies *lazy_create(void *memory, uint32_t page_count);
void lazy_destroy(struct lazy_copies *lazy);

/* As memcpy(). It is put off if it fills whole pages of this core's buffers. */
void lazy_copy(struct lazy_copies *lazy, void *to, const void *from, size_t bytes);

/* Both take any memory, and act on the pages of this core's buffers that it touches. */
void lazy_settle(struct lazy_copies *lazy, const void *memory, size_t bytes);
void lazy_cancel(struct lazy_copies *lazy, const void *memory, size_t bytes);

void lazy_settle_all(struct lazy_copies *lazy);

/* Where the content of the start of `vector` now lies, and how much of it lies together. */
struct iovec lazy_resolve(const struct lazy_copies *lazy, struct iovec vector);
