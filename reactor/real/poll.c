#include "reactor/real/poll.h"

#include "reactor/real/clock.h"

#include <sched.h>
#include <sys/resource.h>

#define OFFER_EVERY_NS MILLISECOND_NS
#define SHARED_FOR_NS (20 * MILLISECOND_NS)

enum {
    SHORT_GAPS_TO_POLL = 8,
    SHORT_GAPS_MAX = 32,
    LONG_GAP_WEIGHT = 4,
};

static long times_displaced(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nivcsw : 0;
}

/* Lets any other thread have the processor, and says whether one took it. */
static bool offer_is_taken(void)
{
    long before = times_displaced();
    sched_yield();
    return times_displaced() != before;
}

bool poll_is_wanted(const struct poll *poll, uint64_t now_ns)
{
    return poll->short_gaps >= SHORT_GAPS_TO_POLL && now_ns >= poll->shared_until_ns;
}

bool poll_begin(struct poll *poll, uint64_t now_ns, uint64_t deadline_ns)
{
    poll->gap_start_ns = poll->now_ns = now_ns;
    poll->until_ns = MIN(now_ns + poll->limit_ns, deadline_ns);
    return poll_is_wanted(poll, now_ns);
}

bool poll_continue(struct poll *poll)
{
    if (poll->now_ns >= poll->next_offer_ns) {
        if (offer_is_taken()) {
            poll->shared_until_ns = clock_now_ns() + SHARED_FOR_NS;
            return false;
        }
        poll->next_offer_ns = poll->now_ns + OFFER_EVERY_NS;
    }
    uint64_t now_ns = clock_now_ns();
    poll->total_ns += MIN(now_ns, poll->until_ns) - MIN(poll->now_ns, poll->until_ns);
    poll->now_ns = now_ns;
    return now_ns < poll->until_ns;
}

void poll_end_gap(struct poll *poll, uint64_t now_ns)
{
    if (now_ns - poll->gap_start_ns < poll->limit_ns)
        poll->short_gaps = MIN(poll->short_gaps + 1, SHORT_GAPS_MAX);
    else
        poll->short_gaps -= MIN(poll->short_gaps, LONG_GAP_WEIGHT);
}
