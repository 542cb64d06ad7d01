/* The atomics are sequentially consistent: a core that goes to sleep relies on it (see loop.c). */
#include "reactor/real/ring.h"

#include <string.h>

struct ring *ring_create(void)
{
    struct ring *ring = aligned_alloc(alignof(struct ring), sizeof(*ring));
    assert(ring != NULL);
    return memset(ring, 0, offsetof(struct ring, slots));
}

void ring_destroy(struct ring *ring)
{
    mailbox_destroy(&ring->overflow);
    free(ring);
}

static bool has_room(struct ring *ring)
{
    if (ring->written - ring->taken_seen == RING_SLOTS)
        ring->taken_seen = ring->taken;
    return ring->written - ring->taken_seen < RING_SLOTS;
}

void ring_send(struct ring *ring, const struct message *message)
{
    if (ring->overflow.count == 0 && has_room(ring))
        ring->slots[ring->written++ % RING_SLOTS] = *message;
    else
        *mailbox_push(&ring->overflow) = *message;
}

bool ring_publish(struct ring *ring)
{
    while (ring->overflow.count > 0 && has_room(ring)) {
        ring->slots[ring->written++ % RING_SLOTS] = *mailbox_peek(&ring->overflow);
        mailbox_pop(&ring->overflow);
    }
    if (ring->overflowing != (ring->overflow.count > 0))
        ring->overflowing = ring->overflow.count > 0;
    if (ring->published == ring->written)
        return false;
    ring->published = ring->written;
    return true;
}

bool ring_can_publish(const struct ring *ring)
{
    return ring->overflow.count > 0 && ring->written - ring->taken < RING_SLOTS;
}

bool ring_receive(struct ring *ring, struct core *core)
{
    uint32_t next = ring->taken;
    uint32_t end = ring->published;
    if (next == end)
        return false;
    for (; next != end; next++)
        core_post(core, &ring->slots[next % RING_SLOTS]);
    ring->taken = end;
    return ring->overflowing;
}

bool ring_can_receive(const struct ring *ring)
{
    return ring->published != ring->taken;
}
