/* The part of core 0's throttle that gathers the cores' reports into rounds, and answers them. */
#pragma once

#include "actors/send.h"

/* The agent calls arbiter_end_round() when it gets a timer with that tag. */
struct arbiter *arbiter_create(struct actor *agent, uint64_t timer_tag);
void arbiter_destroy(struct arbiter *arbiter);

void arbiter_take_report(struct arbiter *arbiter, actor_id from, const struct load_report *report);
void arbiter_end_round(struct arbiter *arbiter);
void arbiter_forget(struct arbiter *arbiter, uint32_t nsid);
