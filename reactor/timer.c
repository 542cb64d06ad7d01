#include "reactor/core.h"

void timer_heap_destroy(struct timer_heap *heap)
{
    free(heap->timers);
    *heap = (struct timer_heap){0};
}

static void place(struct timer_heap *heap, uint32_t position, struct timer *timer)
{
    heap->timers[position] = timer;
    timer->heap_position = position;
}

/* Fills the hole at `position` with `timer`, moving others until the heap is in order. */
static void settle(struct timer_heap *heap, uint32_t position, struct timer *timer)
{
    while (position > 0 && heap->timers[(position - 1) / 2]->due_ns > timer->due_ns) {
        place(heap, position, heap->timers[(position - 1) / 2]);
        position = (position - 1) / 2;
    }
    for (uint32_t child = 2 * position + 1; child < heap->count; child = 2 * position + 1) {
        if (child + 1 < heap->count &&
            heap->timers[child + 1]->due_ns < heap->timers[child]->due_ns)
            child++;
        if (heap->timers[child]->due_ns >= timer->due_ns)
            break;
        place(heap, position, heap->timers[child]);
        position = child;
    }
    place(heap, position, timer);
}

void timer_start(struct actor *actor, struct timer *timer, uint64_t delay_ns, uint64_t tag)
{
    timer_stop(timer);
    timer->actor = actor;
    timer->due_ns = actor->core->now_ns + MAX(delay_ns, 1);
    timer->tag = tag;
    list_append(&actor->timers, &timer->link);

    struct timer_heap *heap = &actor->core->timers;
    if (heap->count == heap->capacity) {
        heap->capacity = MAX(2 * heap->capacity, 16);
        heap->timers = reallocate(heap->timers, heap->capacity, sizeof(struct timer *));
    }
    heap->count++;
    settle(heap, heap->count - 1, timer);
}

void timer_stop(struct timer *timer)
{
    if (!timer_running(timer))
        return;
    list_remove(&timer->link);
    struct timer_heap *heap = &timer->actor->core->timers;
    struct timer *last = heap->timers[--heap->count];
    if (last != timer)
        settle(heap, timer->heap_position, last);
}
