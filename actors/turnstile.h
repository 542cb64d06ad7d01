/*
 * While a core has more hosts' commands out than it needs to stay busy, their queues take turns,
 * each with all that it has gathered. Were they all let in at once, their answers would mingle, and
 * every queue would end up sending and receiving one command at a time, through cold buffers.
 *
 * Only recent commands count, so a volume that has stalled holds up the others only briefly.
 */
#pragma once

#include "reactor/core.h"

#define TURNSTILE_PERIOD_NS (50 * MILLISECOND_NS)

enum {
    TURNSTILE_COMMANDS_MAX = 512
};

/* Starts zeroed. */
struct turnstile {
    struct list line;
    bool called;     /* the first in line has been told that it is its turn */
    uint32_t period; /* the present one */
    uint32_t out[2]; /* commands that entered in this period, and in the one before */
};

struct turnstile_place {
    struct list_link link;
    actor_id actor;
};

/* Whether it may enter commands now. If not, it has its place in the line. */
bool turnstile_pass(struct turnstile *turnstile, struct turnstile_place *place, uint64_t now_ns);
void turnstile_leave(struct turnstile *turnstile, struct turnstile_place *place);

/* Who should now be told to try again, or 0. Ask after every change, and once a period. */
actor_id turnstile_call(struct turnstile *turnstile);

/* Returns the command's ticket, to give back when it is done. */
uint32_t turnstile_enter(struct turnstile *turnstile);
void turnstile_exit(struct turnstile *turnstile, uint32_t ticket);
