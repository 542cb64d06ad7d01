/* Which grains are copied next: those that hosts wait for, and then the rest at a rebuild's pace.
 */
#include "actors/adopter_state.h"
#include "reactor/coverage.h"

/* A shard has only so many questions out, so one that is stuck must make way for others. */
#define DEMAND_NS SECOND_NS

void demand_arrived(struct adopter *adopter, actor_id shard, const struct grains_wanted *run)
{
    uint32_t index = 0;
    struct demand *demand = slab_take(&adopter->demand_slots, &index);
    assert(demand != NULL && run->first + run->count <= adopter->plan.grains);
    *demand = (struct demand){
        .index = index, .shard = shard, .run = *run, .arrived_ns = adopter->actor.core->now_ns};
    list_append(&adopter->demands, &demand->link);
}

static uint32_t count_recorded(const struct adopter *adopter, const struct grains_wanted *run)
{
    uint32_t count = 0;
    while (count < run->count && isset(adopter->record.recorded, run->first + count))
        count++;
    return count;
}

/* Only for as long as the source stays away: nothing is stored that says so. */
static bool is_lost(const struct adopter *adopter, uint32_t grain)
{
    return adopter->source_given_up && adoption_lacks_source(adopter->reported.state) &&
           adopter->keeper.phase == KEEPER_STORING && isclr(adopter->record.copied, grain);
}

void demands_answer(struct adopter *adopter)
{
    LIST_EACH (demand, &adopter->demands, struct demand, link) {
        uint32_t count = count_recorded(adopter, &demand->run);
        bool lacks = count < demand->run.count;
        bool lost = lacks && is_lost(adopter, demand->run.first + count);
        if (lacks && !lost && adopter->actor.core->now_ns - demand->arrived_ns < DEMAND_NS)
            continue;
        SEND(&adopter->actor, demand->shard, grains_copied, .first = demand->run.first,
             .count = count, .next_is_lost = lost);
        list_remove(&demand->link);
        slab_give(&adopter->demand_slots, demand->index);
    }
}

static bool needs_copy(const struct adopter *adopter, uint32_t grain)
{
    if (isset(adopter->record.copied, grain) || isset(adopter->put_off, grain))
        return false;
    for (uint32_t i = 0; i < adopter->copies_allowed; i++)
        if (adopter->copies[i].step != GRAIN_IDLE && adopter->copies[i].grain == grain)
            return false;
    return true;
}

static struct grain_copy *idle_copy(struct adopter *adopter)
{
    for (uint32_t i = 0; i < adopter->copies_allowed; i++)
        if (adopter->copies[i].step == GRAIN_IDLE)
            return &adopter->copies[i];
    return NULL;
}

static void start_for_hosts(struct adopter *adopter, const struct grains_wanted *run)
{
    for (uint32_t grain = run->first; grain < run->first + run->count; grain++) {
        struct grain_copy *copy = idle_copy(adopter);
        if (copy == NULL)
            return;
        if (needs_copy(adopter, grain)) {
            COVER("grain copied for a waiting host");
            grain_copy_start(adopter, copy, grain, false);
        }
    }
}

/* Sets the timer if it is a matter of time. */
static bool pace_allows(struct adopter *adopter)
{
    uint64_t now_ns = adopter->actor.core->now_ns;
    pacer_set_limits(&adopter->pacer, adopter->pace.floor_bytes_per_second,
                     adopter->pace.cap_bytes_per_second);
    uint64_t due_ns = adopter->pace.held ? UINT64_MAX : pacer_due_ns(&adopter->pacer);
    if (due_ns > now_ns && due_ns != UINT64_MAX)
        timer_start(&adopter->actor, &adopter->pace_timer, due_ns - now_ns, TAG_PACE);
    return due_ns <= now_ns;
}

static void start_in_background(struct adopter *adopter)
{
    for (; adopter->next_grain < adopter->plan.grains; adopter->next_grain++) {
        if (!needs_copy(adopter, adopter->next_grain))
            continue;
        struct grain_copy *copy = idle_copy(adopter);
        if (copy == NULL || !pace_allows(adopter))
            return;
        grain_copy_start(adopter, copy, adopter->next_grain, true);
    }
}

void copies_start(struct adopter *adopter)
{
    if (adopter->keeper.phase != KEEPER_STORING || !adopter_may_send(adopter) ||
        !source_is_usable(adopter))
        return;
    LIST_EACH (demand, &adopter->demands, struct demand, link)
        start_for_hosts(adopter, &demand->run);
    start_in_background(adopter);
}

/* What a pass has had to leave out is left to the next. */
void copies_tick(struct adopter *adopter)
{
    adopter->cannot_spoil = adopter->any_put_off;
    if (adopter->any_put_off)
        memset(adopter->put_off, 0, howmany(adopter->plan.grains, NBBY));
    adopter->any_put_off = false;
    if (adopter->next_grain == adopter->plan.grains)
        adopter->next_grain = adopter->record.recorded_below;
}
