/*
 * How fast a volume works in the background. Each answer says whether its stripe met hosts' I/O on
 * the way. Those that did narrow the window and then bring rests; those that did not widen it. The
 * floor overrides both, and the cap overrides the floor.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pacer {
    uint64_t floor_bytes_per_second;
    uint64_t cap_bytes_per_second; /* 0 for none */
    uint32_t unit_bytes;
    uint32_t window_max;
    uint32_t window;
    uint32_t in_flight;
    uint64_t rest_until_ns;
    uint64_t floor_due_ns;
    uint64_t cap_due_ns;
};

void pacer_init(struct pacer *pacer, uint32_t unit_bytes, uint32_t window_max);
void pacer_set_limits(struct pacer *pacer, uint64_t floor_bytes_per_second,
                      uint64_t cap_bytes_per_second);

/* When the next unit may start, or UINT64_MAX if not before an answer. */
uint64_t pacer_due_ns(const struct pacer *pacer);

void pacer_started(struct pacer *pacer, uint64_t now_ns);
void pacer_answered(struct pacer *pacer, uint64_t started_ns, uint64_t now_ns, bool met_hosts);
