#include "reactor/sim/agenda.h"

#include <string.h>

void agenda_destroy(struct agenda *agenda)
{
    free(agenda->appointments);
    *agenda = (struct agenda){0};
}

void agenda_schedule(struct agenda *agenda, struct sim_event *event, uint64_t due_ns)
{
    if (event->scheduled && event->due_ns <= due_ns)
        return;
    agenda_cancel(agenda, event);
    if (agenda->count == agenda->capacity) {
        agenda->capacity = MAX(2 * agenda->capacity, 256);
        agenda->appointments =
            reallocate(agenda->appointments, agenda->capacity, sizeof(*agenda->appointments));
    }
    struct appointment *first = agenda->appointments;
    struct appointment *place = first + agenda->count++;
    for (; place > first && place[-1].due_ns <= due_ns; place--)
        place[0] = place[-1];
    *place = (struct appointment){due_ns, event};
    event->scheduled = true;
    event->due_ns = due_ns;
}

void agenda_cancel(struct agenda *agenda, struct sim_event *event)
{
    if (!event->scheduled)
        return;
    struct appointment *last = &agenda->appointments[--agenda->count];
    struct appointment *place = last;
    while (place->event != event)
        place--;
    memmove(place, place + 1, (last - place) * sizeof(*place));
    event->scheduled = false;
}

struct sim_event *agenda_take(struct agenda *agenda, uint64_t limit_ns, uint64_t *due_ns)
{
    if (agenda->count == 0 || agenda->appointments[agenda->count - 1].due_ns > limit_ns)
        return NULL;
    struct sim_event *event = agenda->appointments[--agenda->count].event;
    event->scheduled = false;
    *due_ns = event->due_ns;
    return event;
}
