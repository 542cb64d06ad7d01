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
    if (lazy == NULL)
        return;
    free(lazy->owed);
    free(lazy->pages);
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

static void owe(struct lazy_copies *lazy, uint32_t number, const uint8_t *source)
{
    struct lazy_page *page = &lazy->pages[number];
    if (page->source == NULL) {
        page->position = lazy->pages_owed++;
        lazy->owed[page->position] = number;
    }
    page->source = source;
}

void lazy_copy(struct lazy_copies *lazy, void *to, const void *from, size_t bytes)
{
    size_t first = page_of(lazy, to);
    if (first >= lazy->page_count || ((uintptr_t)to | bytes) % LAZY_PAGE_BYTES != 0) {
        lazy_settle(lazy, to, bytes);
        memcpy(to, from, bytes);
        return;
    }
    assert(bytes / LAZY_PAGE_BYTES <= lazy->page_count - first);
    if (lazy->pages == NULL) {
        lazy->pages = allocate(lazy->page_count, sizeof(*lazy->pages));
        lazy->owed = allocate(lazy->page_count, sizeof(*lazy->owed));
    }
    for (size_t i = 0; i < bytes / LAZY_PAGE_BYTES; i++)
        owe(lazy, (uint32_t)(first + i), (const uint8_t *)from + i * LAZY_PAGE_BYTES);
}

static void end_debt(struct lazy_copies *lazy, size_t number, bool pay)
{
    struct lazy_page *page = &lazy->pages[number];
    if (page->source == NULL)
        return;
    if (pay)
        copy_bytes(lazy->memory + number * LAZY_PAGE_BYTES, page->source, LAZY_PAGE_BYTES);
    page->source = NULL;
    uint32_t last = lazy->owed[--lazy->pages_owed];
    lazy->owed[page->position] = last;
    lazy->pages[last].position = page->position;
}

static void end_debts(struct lazy_copies *lazy, const void *memory, size_t bytes, bool pay)
{
    size_t end = end_page_of(lazy, memory, bytes);
    for (size_t number = page_of(lazy, memory); number < end && lazy->pages_owed > 0; number++)
        end_debt(lazy, number, pay);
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
    while (lazy->pages_owed > 0)
        end_debt(lazy, lazy->owed[lazy->pages_owed - 1], true);
}

static const uint8_t *content_at(const struct lazy_copies *lazy, const uint8_t *memory)
{
    const uint8_t *source = lazy->pages[page_of(lazy, memory)].source;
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
