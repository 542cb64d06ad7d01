/*
 * A clock for deadlines that runs only while this core does. However long the process was paused
 * or starved, little time passes on it, so answers that arrived meanwhile are seen first.
 */
#pragma once

#include "reactor/core.h"

#define WATCHDOG_TICK_NS (25 * MILLISECOND_NS)

struct watchdog {
    struct timer timer;
    uint64_t now_ns;
    bool excused; /* the last tick came late, and did not count */
};

/* Asks for one EVENT_TIMER with `tag`, unless one is on its way. */
static inline void watchdog_wind(struct watchdog *watchdog, struct actor *actor, uint64_t tag)
{
    if (!timer_running(&watchdog->timer))
        timer_start(actor, &watchdog->timer, WATCHDOG_TICK_NS, tag);
}

/* Call it on that event. Every second late tick counts, so that a starved core gets there too. */
static inline void watchdog_tick(struct watchdog *watchdog, const struct core *core)
{
    bool late = core->now_ns > watchdog->timer.due_ns + WATCHDOG_TICK_NS;
    watchdog->excused = late && !watchdog->excused;
    if (!watchdog->excused)
        watchdog->now_ns += WATCHDOG_TICK_NS;
}
