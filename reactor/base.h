/* Units and small helpers for everything that runs on a reactor. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#define MICROSECOND_NS UINT64_C(1000)
#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

enum {
    CACHE_LINE_BYTES = 128 /* processors fetch lines of 64 in pairs */
};

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))

/* Zeroed heap memory. Every use is bounded, so running out is fatal rather than handled. */
static inline void *allocate(size_t count, size_t item_bytes)
{
    void *memory = calloc(MAX(count, 1), item_bytes);
    assert(memory != NULL);
    return memory;
}

static inline void *reallocate(void *memory, size_t count, size_t item_bytes)
{
    memory = reallocarray(memory, MAX(count, 1), item_bytes);
    assert(memory != NULL);
    return memory;
}
