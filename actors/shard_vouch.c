/*
 * A deposed owner may still reach a member that its successor could not fence. So a read is
 * answered only when enough members to overlap every possible takeover have answered calls made
 * after it arrived. Under load the calls of other requests do that, and it costs nothing.
 */
#include "actors/shard_state.h"

static uint32_t readable_group(const struct shard *shard, uint32_t role)
{
    return group_of(shard->geometry.grouping, role) & shard->access.readable;
}

static uint32_t members_before(const uint64_t *clocks, uint32_t members, uint64_t clock)
{
    EACH_BIT (role, members)
        if (clocks[role] >= clock)
            members &= ~bit_of(role);
    return members;
}

/* A takeover fences enough members of every group, so one group that is too few without some will
 * do. */
static bool leaves_too_few(const struct shard *shard, uint32_t others)
{
    return count_bits(others) < shard->geometry.grouping.data;
}

static void review_group(struct shard *shard, uint32_t group)
{
    EACH_BIT (role, group) {
        uint64_t clock = shard->vouched[role];
        if (clock > shard->vouched_clock &&
            leaves_too_few(shard, members_before(shard->vouched, group, clock)))
            shard->vouched_clock = clock;
    }
}

void vouch_received(struct shard *shard, uint32_t role, uint64_t clock)
{
    if (clock <= shard->vouched[role])
        return;
    uint64_t before = shard->vouched_clock;
    shard->vouched[role] = clock;
    review_group(shard, readable_group(shard, role));
    if (shard->vouched_clock > before)
        requests_release_vouched(shard);
}

void vouches_review(struct shard *shard)
{
    memcpy(shard->asked, shard->vouched, sizeof(shard->asked));
    for (uint32_t role = 0; role < shard->geometry.members;
         role += shard->geometry.grouping.members)
        review_group(shard, readable_group(shard, role));
    requests_release_vouched(shard);
}

void vouches_ask(struct shard *shard, uint64_t clock)
{
    uint32_t unasked = UINT32_MAX;
    for (uint32_t role = 0; role < shard->geometry.members;
         role += shard->geometry.grouping.members) {
        uint32_t in_group = members_before(shard->asked, readable_group(shard, role), clock);
        unasked = count_bits(in_group) <= count_bits(unasked) ? in_group : unasked;
    }
    for (; !leaves_too_few(shard, unasked); unasked &= unasked - 1)
        shard_call(shard, (struct call){.purpose = CALL_VOUCH, .slot = first_bit(unasked)},
                   (struct member_command){.opcode = MEMBER_VOUCH});
}
