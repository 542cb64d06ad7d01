#include "reactor/sim/arena.h"

#include <string.h>
#include <sys/mman.h>

enum {
    SPARES_MAX = 32
};

static struct list spares;

struct arena *arena_take(uint64_t bytes)
{
    LIST_EACH (spare, &spares, struct arena, link) {
        if (spare->bytes == bytes) {
            list_remove(&spare->link);
            return spare;
        }
    }
    struct arena *arena = allocate(1, sizeof(*arena));
    arena->bytes = bytes;
    arena->dirty_bytes = allocate(bytes / BUFFER_BYTES_MAX, sizeof(*arena->dirty_bytes));
    arena->memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert(arena->memory != MAP_FAILED);
    return arena;
}

void arena_note_use(struct arena *arena, const struct buffer_pool *pool)
{
    uint64_t at_bytes = pool->start_bytes;
    for (int i = 0; i < RESERVE_COUNT; i++) {
        const struct reserve_state *reserve = &pool->reserves[i];
        uint64_t end_bytes = pool->start_bytes + (uint64_t)reserve->high_page * BUFFER_PAGE_BYTES;
        for (uint64_t block_bytes = at_bytes; block_bytes < end_bytes;
             block_bytes += BUFFER_BYTES_MAX) {
            uint32_t *dirty_bytes = &arena->dirty_bytes[block_bytes / BUFFER_BYTES_MAX];
            *dirty_bytes = MAX(*dirty_bytes, MIN(end_bytes - block_bytes, BUFFER_BYTES_MAX));
        }
        at_bytes += reserve->size_bytes;
    }
}

static void destroy(struct arena *arena)
{
    munmap(arena->memory, arena->bytes);
    free(arena->dirty_bytes);
    free(arena);
}

void arena_give(struct arena *arena)
{
    for (uint64_t block = 0; block < arena->bytes / BUFFER_BYTES_MAX; block++) {
        memset(arena->memory + block * BUFFER_BYTES_MAX, 0, arena->dirty_bytes[block]);
        arena->dirty_bytes[block] = 0;
    }
    list_append(&spares, &arena->link);
    if (spares.count > SPARES_MAX)
        destroy(LIST_ITEM(list_pop(&spares), struct arena, link));
}
