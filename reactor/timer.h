/* One-shot timers, embedded in their actor's state. A zeroed timer is stopped. */
#pragma once

#include "reactor/actor.h"

struct timer {
    struct actor *actor;
    uint64_t due_ns;
    uint64_t tag;
    uint32_t heap_position;
    struct list_link link; /* in its actor's timers, while it runs */
};

/* Delivers EVENT_TIMER with `tag`, on a later turn. Restarts a timer that is running. */
void timer_start(struct actor *actor, struct timer *timer, uint64_t delay_ns, uint64_t tag);

/* Its event will not arrive after this. Stop a timer before freeing the memory that holds it. */
void timer_stop(struct timer *timer);

static inline bool timer_running(const struct timer *timer)
{
    return timer->link.list != NULL;
}

/* The core's side. */
struct timer_heap {
    struct timer **timers;
    uint32_t count;
    uint32_t capacity;
};

void timer_heap_destroy(struct timer_heap *heap);

static inline struct timer *timer_heap_first(const struct timer_heap *heap)
{
    return heap->count == 0 ? NULL : heap->timers[0];
}
