/*
 * Memory for a simulated machine's buffers. Fresh pages cost far more than clearing used ones, so
 * arenas go on from one simulation to the next. Each comes all zeroes: no run depends on another.
 */
#pragma once

#include "reactor/buffer.h"

struct arena {
    struct list_link link; /* among the spares */
    uint8_t *memory;
    uint64_t bytes;
    uint32_t *dirty_bytes; /* at the start of each BUFFER_BYTES_MAX */
};

struct arena *arena_take(uint64_t bytes);

/* Every pool that was in the arena must have been noted, after its last use. */
void arena_note_use(struct arena *arena, const struct buffer_pool *pool);
void arena_give(struct arena *arena);
