#include "actors/credit.h"

#include "proto/limits.h"

#define NS_PS UINT64_C(1000)
#define SECOND_PS (SECOND_NS * NS_PS)

static uint64_t start_ns(uint64_t dealt_ns, uint64_t due_ns)
{
    return MAX(dealt_ns, due_ns - MIN(due_ns, CREDIT_ARREARS_NS));
}

uint64_t schedule_deal(struct schedule *schedule, const struct credit_wanted *wanted,
                       uint64_t now_ns)
{
    uint64_t due_ns = MAX(now_ns, MAX(schedule->commands_ns, schedule->bytes_ns));
    schedule->commands_ns = start_ns(schedule->commands_ns, due_ns) + wanted->commands_ns;
    schedule->bytes_ns = start_ns(schedule->bytes_ns, due_ns) + wanted->bytes_ns;
    return due_ns;
}

struct purse purse_empty(const struct volume_limits *limits)
{
    return (struct purse){.limits = *limits, .slice_ns = CREDIT_SLICE_MIN_NS};
}

static uint64_t price_ps(uint64_t units, uint64_t per_second)
{
    assert(units <= TRANSFER_BYTES_MAX);
    return per_second == 0 ? 0 : units * SECOND_PS / per_second;
}

bool purse_pay(struct purse *purse, uint32_t bytes)
{
    uint64_t commands_ps = price_ps(1, purse->limits.iops);
    uint64_t bytes_ps = price_ps(bytes, purse->limits.bytes_per_second);
    if (commands_ps > purse->commands_ps || bytes_ps > purse->bytes_ps)
        return false;
    purse->commands_ps -= commands_ps;
    purse->bytes_ps -= bytes_ps;
    return true;
}

void purse_refund(struct purse *purse, uint32_t bytes)
{
    purse->commands_ps += price_ps(1, purse->limits.iops);
    purse->bytes_ps += price_ps(bytes, purse->limits.bytes_per_second);
}

bool purse_is_low(const struct purse *purse)
{
    uint64_t low_ps = purse->slice_ns * NS_PS / 2;
    return (purse->limits.iops != 0 && purse->commands_ps < low_ps) ||
           (purse->limits.bytes_per_second != 0 && purse->bytes_ps < low_ps);
}

static uint64_t lacking_ns(const struct purse *purse, uint64_t units, uint64_t per_second,
                           uint64_t held_ps)
{
    uint64_t wanted_ps = price_ps(units, per_second) + purse->slice_ns * NS_PS;
    return per_second == 0 ? 0 : (wanted_ps - MIN(wanted_ps, held_ps)) / NS_PS;
}

struct credit_wanted purse_wants(const struct purse *purse, const uint32_t *waiting_bytes)
{
    const struct volume_limits *limits = &purse->limits;
    bool waits = waiting_bytes != NULL;
    return (struct credit_wanted){
        .limits = *limits,
        .commands_ns = lacking_ns(purse, waits, limits->iops, purse->commands_ps),
        .bytes_ns = lacking_ns(purse, waits ? *waiting_bytes : 0, limits->bytes_per_second,
                               purse->bytes_ps),
    };
}

void purse_grow_slice(struct purse *purse)
{
    purse->slice_ns = MIN(2 * purse->slice_ns, CREDIT_SLICE_MAX_NS);
}

void purse_shrink_slice(struct purse *purse)
{
    purse->slice_ns = MAX(purse->slice_ns / 2, CREDIT_SLICE_MIN_NS);
}

void purse_fill(struct purse *purse, const struct credit_wanted *credit)
{
    purse->commands_ps += credit->commands_ns * NS_PS;
    purse->bytes_ps += credit->bytes_ns * NS_PS;
}
