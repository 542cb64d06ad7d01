/* The start and the end of a replayed process. */
#include "tools/replay/parts.h"

#include <sys/mman.h>

static size_t arena_bytes(const struct life *life)
{
    return life->process.core_count * buffer_arena_bytes(&life->boot.reserves);
}

static void start_reel(struct life *life, uint32_t index)
{
    struct reel *reel = &life->reels[index];
    uint32_t core_count = life->process.core_count;
    reel->life = life;
    reel->cursor = life->streams[index];
    reel->inbound = allocate(core_count, sizeof(*reel->inbound));
    slab_init(&reel->operations, sizeof(struct operation *), UINT32_MAX);
    core_init(&reel->core, &reel->seam, index, core_count, life->arena, &life->boot.reserves);
    stage_install(reel);
    life->cores[index] = &reel->core;
    reel->core.now_ns = 0;
    if (!reel_read_time(reel) || index != 0)
        return;
    /* These were checked when the trace was loaded, and are only passed over here. */
    struct life skipped;
    trace_read_bytes(&reel->cursor, &skipped.boot, sizeof(skipped.boot));
    trace_read_bytes(&reel->cursor, &skipped.setup, sizeof(skipped.setup));
}

void life_start(struct life *life)
{
    uint32_t core_count = life->process.core_count;
    void *arena = mmap(NULL, arena_bytes(life), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert(arena != MAP_FAILED);
    life->arena = arena;
    life->reels = allocate(core_count, sizeof(*life->reels));
    for (uint32_t i = 0; i < core_count; i++)
        start_reel(life, i);
    life->node = node_boot(life->cores, core_count, &life->setup);
    life->process.cores = life->cores;
}

static void end_reel(struct reel *reel)
{
    for (uint32_t i = 0; reel->inbound != NULL && i < reel->core.core_count; i++)
        mailbox_destroy(&reel->inbound[i]);
    core_destroy(&reel->core);
    slab_destroy(&reel->operations);
    free(reel->inbound);
}

void life_end(struct life *life)
{
    for (uint32_t i = 0; life->reels != NULL && i < life->process.core_count; i++)
        end_reel(&life->reels[i]);
    if (life->arena != NULL)
        munmap(life->arena, arena_bytes(life));
    free(life->reels);
    life->reels = NULL;
    life->arena = NULL;
    life->process.cores = NULL;
}

const struct actor *replay_find_actor(const struct replay_process *process, actor_id id)
{
    uint32_t index = actor_core_index(id);
    return process->cores != NULL && index < process->core_count
               ? core_find_actor(process->cores[index], id)
               : NULL;
}

const struct actor *replay_next_actor(const struct replay_process *process,
                                      const struct actor *previous)
{
    uint32_t index = previous != NULL ? previous->core->index : 0;
    for (; process->cores != NULL && index < process->core_count; index++, previous = NULL) {
        const struct actor *actor = core_next_actor(process->cores[index], previous);
        if (actor != NULL)
            return actor;
    }
    return NULL;
}
