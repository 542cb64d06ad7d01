#include "reactor/lazy.h"

#include <string.h>

struct lazy_copies *lazy_create(void *memory, uint32_t page_count)
{
    struct lazy_copies *lazy = allocate(1, sizeof(*lazy));
    lazy->memory = memory;
    lazy->page_count = page_count;
    return lazy;
}

void lazy_destroy(struct lazy_copies *lazy)
{
    if (lazy != NULL)
        free(lazy->sources);
    free(lazy);
}

void copy_bytes(void *to, const void *from, size_t bytes)
{
    __asm__("" : "+r"(bytes));
    memcpy(to, from, bytes);
}

/* At least page_count for memory that is not this core's. */
static size_t page_of(const struct lazy_copies *lazy, const void *memory)
{
    return ((uintptr_t)memory - (uintptr_t)lazy->memory) / LAZY_PAGE_BYTES;
}

static size_t end_page_of(const struct lazy_copies *lazy, const void *memory, size_t bytes)
{
    return MIN(page_of(lazy, (const uint8_t *)memory + bytes - 1) + 1, lazy->page_count);
}

void lazy_copy(struct lazy_copies *lazy, void *to, const void *from, size_t bytes)
{
    size_t first = page_of(lazy, to);
    if (first >= lazy->page_count || ((uintptr_t)to | bytes) % LAZY_PAGE_BYTES != 0 ||
        lazy->count == LAZY_COPIES_MAX) {
        lazy_settle(lazy, to, bytes);
        memcpy(to, from, bytes);
        return;
    }
    assert(bytes / LAZY_PAGE_BYTES <= lazy->page_count - first);
    if (lazy->sources == NULL)
        lazy->sources = allocate(lazy->page_count, sizeof(*lazy->sources));
    for (size_t i = 0; i < bytes / LAZY_PAGE_BYTES; i++) {
        lazy->pages_owed += lazy->sources[first + i] == NULL;
        lazy->sources[first + i] = (const uint8_t *)from + i * LAZY_PAGE_BYTES;
    }
    lazy->destinations[lazy->count++] = (struct iovec){to, bytes};
}

static void end_debts(struct lazy_copies *lazy, const void *memory, size_t bytes, bool pay)
{
    size_t end = end_page_of(lazy, memory, bytes);
    for (size_t page = page_of(lazy, memory); page < end && lazy->pages_owed > 0; page++) {
        const uint8_t *source = lazy->sources[page];
        if (source == NULL)
            continue;
        lazy->sources[page] = NULL;
        lazy->pages_owed--;
        if (pay)
            copy_bytes(lazy->memory + page * LAZY_PAGE_BYTES, source, LAZY_PAGE_BYTES);
    }
    if (lazy->pages_owed == 0)
        lazy->count = 0;
}

void lazy_settle(struct lazy_copies *lazy, const void *memory, size_t bytes)
{
    end_debts(lazy, memory, bytes, true);
}

void lazy_cancel(struct lazy_copies *lazy, const void *memory, size_t bytes)
{
    end_debts(lazy, memory, bytes, false);
}

void lazy_settle_all(struct lazy_copies *lazy)
{
    for (uint32_t i = 0; i < lazy->count; i++)
        lazy_settle(lazy, lazy->destinations[i].iov_base, lazy->destinations[i].iov_len);
    assert(lazy->pages_owed == 0);
}

static const uint8_t *content_at(const struct lazy_copies *lazy, const uint8_t *memory)
{
    size_t page = page_of(lazy, memory);
    const uint8_t *source = lazy->sources[page];
    return source == NULL ? memory : source + (uintptr_t)memory % LAZY_PAGE_BYTES;
}

struct iovec lazy_resolve(const struct lazy_copies *lazy, struct iovec vector)
{
    const uint8_t *memory = vector.iov_base;
    if (lazy->pages_owed == 0 || page_of(lazy, memory) >= lazy->page_count)
        return vector;
    const uint8_t *content = content_at(lazy, memory);
    size_t bytes = LAZY_PAGE_BYTES - (uintptr_t)memory % LAZY_PAGE_BYTES;
    while (bytes < vector.iov_len && content_at(lazy, memory + bytes) == content + bytes)
        bytes += LAZY_PAGE_BYTES;
    return (struct iovec){(void *)content, MIN(bytes, vector.iov_len)};
}
