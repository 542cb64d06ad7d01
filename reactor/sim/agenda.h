/*
 * What is going to happen, by time and then in the order of scheduling. It owns no event.
 * Nearly every event is due very soon, so a sorted array with the soonest last beats a heap.
 */
#pragma once

#include "reactor/base.h"

struct sim;

/* Embedded in what it acts on, and cancelled before that is freed. */
struct sim_event {
    void (*fire)(struct sim *sim, struct sim_event *event);
    bool scheduled;
    uint64_t due_ns;
};

struct agenda {
    struct appointment {
        uint64_t due_ns;
        struct sim_event *event;
    } * appointments;
    uint32_t count;
    uint32_t capacity;
};

void agenda_destroy(struct agenda *agenda);

/* An event that is already scheduled keeps the earlier of its two times. */
void agenda_schedule(struct agenda *agenda, struct sim_event *event, uint64_t due_ns);
void agenda_cancel(struct agenda *agenda, struct sim_event *event);

/* Takes the first event and gives its time, or returns NULL if none is due by `limit_ns`. */
struct sim_event *agenda_take(struct agenda *agenda, uint64_t limit_ns, uint64_t *due_ns);

static inline bool event_scheduled(const struct sim_event *event)
{
    return event->scheduled;
}
