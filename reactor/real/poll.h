/*
 * Whether a core that has run out of work looks for more before it sleeps. Waking costs it and its
 * waker some microseconds each, so it polls while work has lately come that soon. It does not poll
 * on a processor that others want.
 */
#pragma once

#include "reactor/base.h"

struct poll {
    uint64_t limit_ns; /* 0 for never */
    uint64_t total_ns;

    uint32_t short_gaps; /* recent ones that polling bridges, against those that it does not */
    uint64_t gap_start_ns;
    uint64_t now_ns;
    uint64_t until_ns;
    uint64_t next_offer_ns; /* of the processor, to others */
    uint64_t shared_until_ns;
};

bool poll_is_wanted(const struct poll *poll, uint64_t now_ns);

/* Work has run out, and a timer is due at `deadline_ns`. Returns whether to poll. */
bool poll_begin(struct poll *poll, uint64_t now_ns, uint64_t deadline_ns);

/* Waits a moment. False if it is time to sleep. */
bool poll_continue(struct poll *poll);

/* Work has come, to a core that polled or slept. */
void poll_end_gap(struct poll *poll, uint64_t now_ns);
