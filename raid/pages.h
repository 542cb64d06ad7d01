/* Heap memory fit for direct I/O, and the checksum of everything on a drive. */
#pragma once

#include <assert.h>
#include <isa-l/crc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    PAGE_BYTES = 4096
};

/* Zeroed, and rounded up to whole pages. The caller frees it. */
static inline void *pages_allocate(size_t bytes)
{
    size_t whole_bytes = roundup(bytes, PAGE_BYTES);
    void *pages = aligned_alloc(PAGE_BYTES, whole_bytes);
    assert(pages != NULL);
    return memset(pages, 0, whole_bytes);
}

/* CRC32C from `seed`, without the final inversion, so that calls can be chained. */
static inline uint32_t checksum(uint32_t seed, const void *memory, size_t bytes)
{
    return crc32_iscsi((unsigned char *)memory, (int)bytes, seed);
}
