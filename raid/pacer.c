#include "raid/pacer.h"

#include <sys/param.h>

#define NS_PER_SECOND UINT64_C(1000000000)
#define REST_MAX_NS NS_PER_SECOND
/* Time that was missed, as to a late timer, is made up for up to this much. */
#define ARREARS_MAX_NS (NS_PER_SECOND / 50)

enum {
    REST_PER_WORK = 9
};

void pacer_init(struct pacer *pacer, uint32_t unit_bytes, uint32_t window_max)
{
    *pacer = (struct pacer){.unit_bytes = unit_bytes, .window_max = window_max, .window = 1};
}

void pacer_set_limits(struct pacer *pacer, uint64_t floor_bytes_per_second,
                      uint64_t cap_bytes_per_second)
{
    if (cap_bytes_per_second != pacer->cap_bytes_per_second)
        pacer->cap_due_ns = 0;
    if (floor_bytes_per_second != pacer->floor_bytes_per_second)
        pacer->floor_due_ns = 0;
    pacer->floor_bytes_per_second = floor_bytes_per_second;
    pacer->cap_bytes_per_second = cap_bytes_per_second;
}

uint64_t pacer_due_ns(const struct pacer *pacer)
{
    if (pacer->in_flight >= pacer->window_max)
        return UINT64_MAX;
    uint64_t due_ns = pacer->in_flight < pacer->window ? pacer->rest_until_ns : UINT64_MAX;
    if (pacer->floor_bytes_per_second != 0)
        due_ns = MIN(due_ns, pacer->floor_due_ns);
    return MAX(due_ns, pacer->cap_due_ns);
}

static uint64_t next_due_ns(const struct pacer *pacer, uint64_t due_ns, uint64_t bytes_per_second,
                            uint64_t now_ns)
{
    if (bytes_per_second == 0)
        return 0;
    uint64_t from_ns = MAX(MIN(due_ns, now_ns), now_ns - MIN(now_ns, ARREARS_MAX_NS));
    return from_ns + pacer->unit_bytes * NS_PER_SECOND / bytes_per_second;
}

void pacer_started(struct pacer *pacer, uint64_t now_ns)
{
    pacer->in_flight++;
    pacer->floor_due_ns =
        next_due_ns(pacer, pacer->floor_due_ns, pacer->floor_bytes_per_second, now_ns);
    pacer->cap_due_ns = next_due_ns(pacer, pacer->cap_due_ns, pacer->cap_bytes_per_second, now_ns);
}

void pacer_answered(struct pacer *pacer, uint64_t started_ns, uint64_t now_ns, bool met_hosts)
{
    pacer->in_flight--;
    if (!met_hosts) {
        pacer->window = MIN(pacer->window + 1, pacer->window_max);
        pacer->rest_until_ns = 0;
    } else if (pacer->window > 1) {
        pacer->window--;
    } else {
        pacer->rest_until_ns = now_ns + MIN(REST_PER_WORK * (now_ns - started_ns), REST_MAX_NS);
    }
}
