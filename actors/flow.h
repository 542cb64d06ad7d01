/*
 * One volume's reads and writes on one core, as the throttle sees them: those in flight, those in
 * line, and what lets the next one pass. It sends no message and starts no timer.
 */
#pragma once

#include "actors/credit.h"
#include "actors/fairness.h"
#include "proto/messages_io.h"

struct flow;

/* A host's command, from its arrival until its answer has left. Its path owns the memory. */
struct admission {
    struct list_link link; /* in its flow's line, and then in its usher's calls */
    struct flow *flow;     /* NULL if it is none of the throttle's business */
    struct usher *usher;
    struct uuid host;
    enum volume_operation operation;
    uint32_t bytes;
    uint64_t since_ns;  /* in line, and then in flight */
    uint64_t unseen_ns; /* that it is thought to have waited for the core, before it arrived */
    bool flying;
    uint16_t refusal; /* once it is called: its answer, or STATUS_OK to go ahead */
};

struct flow {
    struct purse purse;
    struct window_set terms;
    uint64_t terms_until_ns;

    struct list line;
    uint64_t line_cost;
    uint64_t flying_cost;
    uint64_t landed_cost; /* of that, what has left but counts until flow_settle() */
    bool lacks_credit;    /* that, and not the window, is what the first in line waits for */
    struct spell {        /* since it last had nothing in flight */
        uint64_t began_ns;
        uint64_t ended_ns;
        uint64_t cost; /* of its first command */
        uint64_t commands;
        uint64_t commands_max; /* while its window is less than a command */
    } spell;

    struct load_report load; /* since it was last taken */
    uint64_t measured_ns;
};

void flow_set_limits(struct flow *flow, const struct volume_limits *limits);
void flow_set_terms(struct flow *flow, const struct window_set *terms, uint64_t now_ns);

/* Whether the command is now in flight. If not, it is in line. */
bool flow_enter(struct flow *flow, struct admission *admission, uint64_t now_ns);

/* The first in line, if it may go. It is then in flight. */
struct admission *flow_next(struct flow *flow, uint64_t now_ns);

/* From the line, or from flight. */
void flow_leave(struct flow *flow, struct admission *admission, uint64_t now_ns);

/* Makes the room of the commands that have left their flight. */
void flow_settle(struct flow *flow, uint64_t now_ns);

/* When a rest that keeps the first in line waiting ends, or UINT64_MAX. */
uint64_t flow_rests_until_ns(const struct flow *flow, uint64_t now_ns);

struct load_report flow_take_load(struct flow *flow, uint64_t now_ns);

static inline struct admission *flow_first(const struct flow *flow)
{
    return LIST_ITEM(flow->line.first, struct admission, link);
}

static inline bool flow_is_idle(const struct flow *flow)
{
    return flow->line.count == 0 && flow->flying_cost == 0 && flow->load.done == 0;
}
