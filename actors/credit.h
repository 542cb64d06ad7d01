/*
 * The arithmetic of a volume's limits. Credit is time: a command costs what it takes at the limit.
 * One core keeps the volume's schedule, and deals out stretches of it, one after the other. Every
 * core pays for its commands from a purse, and asks for more before that is empty. So an idle core
 * takes nothing, and a busy one may have all.
 */
#pragma once

#include "proto/messages_throttle.h"
#include "reactor/base.h"

/* Time that went unused can still be had for this long. */
#define CREDIT_ARREARS_NS (20 * MILLISECOND_NS)
#define CREDIT_SLICE_MIN_NS MILLISECOND_NS
#define CREDIT_SLICE_MAX_NS (16 * MILLISECOND_NS)

/* Starts zeroed. Up to these times, all is dealt out. */
struct schedule {
    uint64_t commands_ns;
    uint64_t bytes_ns;
};

struct purse {
    struct volume_limits limits;
    uint64_t commands_ps;
    uint64_t bytes_ps;
    uint64_t slice_ns; /* that it asks for, beyond its need */
};

/* Returns from when that credit may be spent. */
uint64_t schedule_deal(struct schedule *schedule, const struct credit_wanted *wanted,
                       uint64_t now_ns);

struct purse purse_empty(const struct volume_limits *limits);

/* For one command of that size. False, and nothing is taken, if it cannot. */
bool purse_pay(struct purse *purse, uint32_t bytes);
void purse_refund(struct purse *purse, uint32_t bytes);

bool purse_is_low(const struct purse *purse);

/* What to ask for: a slice, and enough for the command that waits, if `waiting_bytes` is given. */
struct credit_wanted purse_wants(const struct purse *purse, const uint32_t *waiting_bytes);

/* Slices grow while commands wait for the messages, and shrink while they wait for the limit. */
void purse_grow_slice(struct purse *purse);
void purse_shrink_slice(struct purse *purse);

void purse_fill(struct purse *purse, const struct credit_wanted *credit);

static inline bool limits_apply(const struct volume_limits *limits)
{
    return limits->iops != 0 || limits->bytes_per_second != 0;
}

static inline bool limits_agree(const struct volume_limits *one, const struct volume_limits *other)
{
    return one->iops == other->iops && one->bytes_per_second == other->bytes_per_second;
}
