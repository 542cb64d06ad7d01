/* A buddy allocator per reserve. Its books are kept outside the arena, which stays untouched. */
#include "reactor/core.h"
#include "reactor/rdma.h"

#define NO_PAGE UINT32_MAX

enum {
    TOP_ORDER = BUFFER_ORDERS - 1
};

/* Meaningful for the first page of a block. */
struct buffer_page {
    uint32_t next;
    uint32_t previous;
    uint16_t holders;
    uint8_t order;
    uint8_t reserve;
    bool free;
};

struct buffer_reserves buffer_reserves_for(uint64_t core_bytes)
{
    /* The least is enough for RESERVE_CONTROL, whose buffers are small, and for RESERVE_COPY. */
    static const uint8_t twentieths[RESERVE_COUNT] = {
        [RESERVE_FRONT] = 7,   [RESERVE_RECOVERY] = 1, [RESERVE_CAPSULE] = 1,
        [RESERVE_FORWARD] = 1, [RESERVE_STRIPE] = 3,   [RESERVE_BACK] = 7,
    };
    struct buffer_reserves reserves;
    for (int i = 0; i < RESERVE_COUNT; i++) {
        uint64_t blocks = (MAX(core_bytes / BUFFER_BYTES_MAX, 1) - 1) * twentieths[i] / 20;
        reserves.bytes[i] = MAX(blocks, 1) * BUFFER_BYTES_MAX;
    }
    return reserves;
}

uint64_t buffer_arena_bytes(const struct buffer_reserves *reserves)
{
    uint64_t bytes = 0;
    for (int i = 0; i < RESERVE_COUNT; i++)
        bytes += reserves->bytes[i];
    return bytes;
}

void buffer_pool_init(struct buffer_pool *pool, void *arena, uint64_t start_bytes,
                      const struct buffer_reserves *reserves)
{
    *pool = (struct buffer_pool){.arena = arena, .start_bytes = start_bytes};
    for (int i = 0; i < RESERVE_COUNT; i++) {
        struct reserve_state *reserve = &pool->reserves[i];
        assert(reserves->bytes[i] % BUFFER_BYTES_MAX == 0);
        reserve->size_bytes = reserves->bytes[i];
        reserve->fresh_page = pool->page_count;
        pool->page_count += reserves->bytes[i] / BUFFER_PAGE_BYTES;
        reserve->end_page = pool->page_count;
        for (int order = 0; order < BUFFER_ORDERS; order++)
            reserve->free_pages[order] = NO_PAGE;
    }
    pool->pages = allocate(pool->page_count, sizeof(*pool->pages));
    pool->lazy = lazy_create(pool->arena + start_bytes, pool->page_count);
}

void buffer_pool_destroy(struct buffer_pool *pool)
{
    free(pool->pages);
    lazy_destroy(pool->lazy);
    pool->pages = NULL;
    pool->lazy = NULL;
}

static void link_free(struct buffer_pool *pool, uint8_t reserve, uint32_t page, uint8_t order)
{
    uint32_t *first = &pool->reserves[reserve].free_pages[order];
    pool->pages[page] = (struct buffer_page){
        .next = *first, .previous = NO_PAGE, .order = order, .reserve = reserve, .free = true};
    if (*first != NO_PAGE)
        pool->pages[*first].previous = page;
    *first = page;
}

static void unlink_free(struct buffer_pool *pool, uint32_t page)
{
    struct buffer_page *block = &pool->pages[page];
    if (block->previous == NO_PAGE)
        pool->reserves[block->reserve].free_pages[block->order] = block->next;
    else
        pool->pages[block->previous].next = block->next;
    if (block->next != NO_PAGE)
        pool->pages[block->next].previous = block->previous;
    block->free = false;
}

/* The smallest free block of at least `order`, or NO_PAGE. */
static uint32_t find_free(struct buffer_pool *pool, enum reserve reserve, uint32_t order)
{
    struct reserve_state *state = &pool->reserves[reserve];
    for (; order < BUFFER_ORDERS; order++)
        if (state->free_pages[order] != NO_PAGE)
            return state->free_pages[order];
    if (state->fresh_page == state->end_page)
        return NO_PAGE;
    link_free(pool, reserve, state->fresh_page, TOP_ORDER);
    state->fresh_page += 1U << TOP_ORDER;
    return state->free_pages[TOP_ORDER];
}

static slice take(struct buffer_pool *pool, enum reserve reserve, uint32_t bytes)
{
    assert(bytes > 0 && bytes <= BUFFER_BYTES_MAX);
    uint8_t order = 0;
    while ((uint32_t)BUFFER_PAGE_BYTES << order < bytes)
        order++;
    uint32_t page = find_free(pool, reserve, order);
    if (page == NO_PAGE)
        return 0;

    struct buffer_page *block = &pool->pages[page];
    unlink_free(pool, page);
    while (block->order > order) {
        block->order--;
        link_free(pool, reserve, page + (1U << block->order), block->order);
    }
    block->holders = 1;
    pool->reserves[reserve].high_page =
        MAX(pool->reserves[reserve].high_page, page + howmany(bytes, BUFFER_PAGE_BYTES));
    pool->pages_in_use += 1U << order;
    pool->reserves[reserve].used_bytes += (uint64_t)BUFFER_PAGE_BYTES << order;
    return (pool->start_bytes + (uint64_t)page * BUFFER_PAGE_BYTES) << SLICE_LENGTH_BITS | bytes;
}

static uint32_t held_page(const struct buffer_pool *pool, slice buffer)
{
    uint64_t offset_bytes = (buffer >> SLICE_LENGTH_BITS) - pool->start_bytes;
    uint64_t page = offset_bytes / BUFFER_PAGE_BYTES;
    assert(buffer != 0 && offset_bytes % BUFFER_PAGE_BYTES == 0 && page < pool->page_count);
    assert(pool->pages[page].holders > 0);
    return (uint32_t)page;
}

void buffer_hold(struct core *core, slice buffer)
{
    struct buffer_page *block = &core->buffers.pages[held_page(&core->buffers, buffer)];
    assert(block->holders < UINT16_MAX);
    block->holders++;
}

void buffer_release(struct core *core, slice buffer)
{
    struct buffer_pool *pool = &core->buffers;
    uint32_t page = held_page(pool, buffer);
    if (--pool->pages[page].holders > 0)
        return;

    uint8_t reserve = pool->pages[page].reserve;
    uint32_t order = pool->pages[page].order;
    seam_rdma_reclaim(core, slice_to_send(core, buffer), BUFFER_PAGE_BYTES << order);
    if (pool->lazy->pages_owed > 0)
        lazy_cancel(pool->lazy, slice_to_send(core, buffer), BUFFER_PAGE_BYTES << order);
    pool->pages_in_use -= 1U << order;
    pool->reserves[reserve].used_bytes -= (uint64_t)BUFFER_PAGE_BYTES << order;
    for (; order < TOP_ORDER; order++) {
        uint32_t buddy = page ^ 1U << order;
        if (!pool->pages[buddy].free || pool->pages[buddy].order != order)
            break;
        unlink_free(pool, buddy);
        page = MIN(page, buddy);
    }
    link_free(pool, reserve, page, order);
}

slice buffer_try_take(struct core *core, enum reserve reserve, uint32_t bytes)
{
    if (core->buffers.reserves[reserve].claims.count > 0)
        return 0;
    return take(&core->buffers, reserve, bytes);
}

bool buffer_claim(struct actor *actor, struct buffer_claim *claim, enum reserve reserve,
                  uint32_t bytes, uint64_t tag)
{
    assert(!buffer_waiting(claim));
    *claim = (struct buffer_claim){.actor = actor, .tag = tag, .bytes = bytes};
    claim->buffer = buffer_try_take(actor->core, reserve, bytes);
    if (claim->buffer != 0)
        return true;
    list_append(&actor->core->buffers.reserves[reserve].claims, &claim->link);
    actor->core->buffers.claims_waiting++;
    actor->claims_waiting++;
    return false;
}

static void leave_queue(struct buffer_claim *claim)
{
    list_remove(&claim->link);
    claim->actor->core->buffers.claims_waiting--;
    claim->actor->claims_waiting--;
}

void buffer_drop(struct buffer_claim *claim)
{
    if (buffer_waiting(claim))
        leave_queue(claim);
    if (claim->buffer != 0)
        buffer_release(claim->actor->core, claim->buffer);
    claim->buffer = 0;
}

struct buffer_claim *buffer_pool_grant(struct buffer_pool *pool)
{
    for (int reserve = 0; reserve < RESERVE_COUNT && pool->claims_waiting > 0; reserve++) {
        struct buffer_claim *claim =
            LIST_ITEM(pool->reserves[reserve].claims.first, struct buffer_claim, link);
        if (claim == NULL)
            continue;
        claim->buffer = take(pool, reserve, claim->bytes);
        if (claim->buffer != 0) {
            leave_queue(claim);
            return claim;
        }
    }
    return NULL;
}

const void *slice_to_send(const struct core *core, slice part)
{
    assert(part != 0);
    return core->buffers.arena + (part >> SLICE_LENGTH_BITS);
}

void *slice_data(const struct core *core, slice part)
{
    void *data = (void *)slice_to_send(core, part);
    if (core->buffers.lazy->pages_owed > 0)
        lazy_settle(core->buffers.lazy, data, slice_bytes(part));
    return data;
}
