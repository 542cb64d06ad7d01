#include "reactor/sim/medium.h"

#include "reactor/sim/random.h"

#include <string.h>

enum {
    LEAF_PAGES = 256,
    LEAF_BYTES = LEAF_PAGES * MEDIUM_PAGE_BYTES,
};

struct page {
    uint8_t *bytes; /* NULL if it is as it came, or zeroed */
    bool zeroed;
    bool spoiled;
};

struct medium_leaf {
    struct page pages[LEAF_PAGES];
};

void medium_init(struct medium *medium, const struct sim_device_options *options, uint64_t noise)
{
    assert(options->size_bytes % MEDIUM_PAGE_BYTES == 0);
    *medium = (struct medium){.options = *options, .noise = noise};
    medium->leaves = allocate(howmany(options->size_bytes, LEAF_BYTES), sizeof(void *));
}

void medium_destroy(struct medium *medium)
{
    for (uint64_t i = 0; i < howmany(medium->options.size_bytes, LEAF_BYTES); i++) {
        for (uint32_t page = 0; medium->leaves[i] != NULL && page < LEAF_PAGES; page++)
            free(medium->leaves[i]->pages[page].bytes);
        free(medium->leaves[i]);
    }
    free(medium->leaves);
}

static struct page page_at(const struct medium *medium, uint64_t offset_bytes)
{
    assert(offset_bytes < medium->options.size_bytes);
    const struct medium_leaf *leaf = medium->leaves[offset_bytes / LEAF_BYTES];
    return leaf == NULL ? (struct page){0}
                        : leaf->pages[offset_bytes % LEAF_BYTES / MEDIUM_PAGE_BYTES];
}

static struct page *page_to_change(struct medium *medium, uint64_t offset_bytes)
{
    assert(offset_bytes < medium->options.size_bytes);
    struct medium_leaf **leaf = &medium->leaves[offset_bytes / LEAF_BYTES];
    if (*leaf == NULL)
        *leaf = allocate(1, sizeof(**leaf));
    return &(*leaf)->pages[offset_bytes % LEAF_BYTES / MEDIUM_PAGE_BYTES];
}

static bool came_with_garbage(const struct medium *medium, uint64_t offset_bytes)
{
    const struct sim_device_options *options = &medium->options;
    return options->garbage && offset_bytes >= options->blank_bytes &&
           offset_bytes + options->blank_bytes < options->size_bytes;
}

static void read_garbage(const struct medium *medium, uint64_t offset_bytes, void *data,
                         size_t bytes)
{
    uint64_t words[MEDIUM_PAGE_BYTES / sizeof(uint64_t)];
    uint64_t step = scramble(medium->noise + offset_bytes / MEDIUM_PAGE_BYTES) | 1;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = step * (i + 1);
    memcpy(data, (uint8_t *)words + offset_bytes % MEDIUM_PAGE_BYTES, bytes);
}

void medium_read(const struct medium *medium, uint64_t offset_bytes, void *data, size_t bytes)
{
    struct page page = page_at(medium, offset_bytes);
    if (page.bytes != NULL)
        memcpy(data, page.bytes + offset_bytes % MEDIUM_PAGE_BYTES, bytes);
    else if (page.zeroed || !came_with_garbage(medium, offset_bytes))
        memset(data, 0, bytes);
    else
        read_garbage(medium, offset_bytes, data, bytes);
}

void medium_write(struct medium *medium, uint64_t offset_bytes, const void *data, size_t bytes)
{
    struct page *page = page_to_change(medium, offset_bytes);
    size_t within_bytes = offset_bytes % MEDIUM_PAGE_BYTES;
    page->spoiled = false;
    if (data == NULL && bytes == MEDIUM_PAGE_BYTES) {
        free(page->bytes);
        *page = (struct page){.zeroed = true};
        return;
    }
    if (page->bytes == NULL) {
        uint8_t *fresh = reallocate(NULL, MEDIUM_PAGE_BYTES, 1);
        if (bytes < MEDIUM_PAGE_BYTES)
            medium_read(medium, offset_bytes - within_bytes, fresh, MEDIUM_PAGE_BYTES);
        page->bytes = fresh;
    }
    if (data == NULL)
        memset(page->bytes + within_bytes, 0, bytes);
    else
        memcpy(page->bytes + within_bytes, data, bytes);
}

void medium_spoil(struct medium *medium, uint64_t offset_bytes)
{
    page_to_change(medium, offset_bytes)->spoiled = true;
}

bool medium_is_spoiled(const struct medium *medium, uint64_t offset_bytes)
{
    return page_at(medium, offset_bytes).spoiled;
}

bool medium_is_allocated(const struct medium *medium, uint64_t offset_bytes)
{
    return page_at(medium, offset_bytes).bytes != NULL;
}
