#include "reactor/sim/agenda.h"

void agenda_destroy(struct agenda *agenda)
{
    free(agenda->heap);
    *agenda = (struct agenda){0};
}

static bool is_before(const struct appointment *a, const struct appointment *b)
{
    return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a->order < b->order;
}

static void place(struct agenda *agenda, uint32_t position, const struct appointment *appointment)
{
    agenda->heap[position] = *appointment;
    appointment->event->position = position;
}

/* Fills the hole at `position`, moving others until the heap is in order. */
static void settle(struct agenda *agenda, uint32_t position, struct appointment appointment)
{
    const struct appointment *heap = agenda->heap;
    for (; position > 1 && is_before(&appointment, &heap[position / 2]); position /= 2)
        place(agenda, position, &heap[position / 2]);
    for (uint32_t child = 2 * position; child <= agenda->count; child = 2 * position) {
        if (child < agenda->count && is_before(&heap[child + 1], &heap[child]))
            child++;
        if (!is_before(&heap[child], &appointment))
            break;
        place(agenda, position, &heap[child]);
        position = child;
    }
    place(agenda, position, &appointment);
}

void agenda_schedule(struct agenda *agenda, struct sim_event *event, uint64_t due_ns)
{
    if (event_scheduled(event) && agenda->heap[event->position].due_ns <= due_ns)
        return;
    if (agenda->count + 1 >= agenda->capacity) {
        agenda->capacity = MAX(2 * agenda->capacity, 256);
        agenda->heap = reallocate(agenda->heap, agenda->capacity, sizeof(*agenda->heap));
    }
    uint32_t position = event_scheduled(event) ? event->position : ++agenda->count;
    settle(agenda, position, (struct appointment){due_ns, agenda->scheduled++, event});
}

void agenda_cancel(struct agenda *agenda, struct sim_event *event)
{
    if (!event_scheduled(event))
        return;
    struct appointment last = agenda->heap[agenda->count--];
    if (last.event != event)
        settle(agenda, event->position, last);
    event->position = 0;
}

struct sim_event *agenda_take(struct agenda *agenda, uint64_t limit_ns, uint64_t *due_ns)
{
    if (agenda->count == 0 || agenda->heap[1].due_ns > limit_ns)
        return NULL;
    struct sim_event *event = agenda->heap[1].event;
    *due_ns = agenda->heap[1].due_ns;
    agenda_cancel(agenda, event);
    return event;
}
