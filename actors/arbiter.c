#include "actors/arbiter.h"

#include "actors/fairness.h"

struct petition {
    struct list_link link;
    uint32_t index;
    actor_id from;
    struct load_report report;
};

struct arbiter {
    struct actor *agent;
    uint64_t timer_tag;
    struct timer timer;
    struct slab slots;
    struct list petitions; /* of this round: at most one from each core for each volume */
    struct fairness fairness;
};

struct arbiter *arbiter_create(struct actor *agent, uint64_t timer_tag)
{
    struct arbiter *arbiter = allocate(1, sizeof(*arbiter));
    arbiter->agent = agent;
    arbiter->timer_tag = timer_tag;
    slab_init(&arbiter->slots, sizeof(struct petition), CORES_MAX * VOLUMES_MAX);
    return arbiter;
}

void arbiter_destroy(struct arbiter *arbiter)
{
    fairness_destroy(&arbiter->fairness);
    slab_destroy(&arbiter->slots);
    free(arbiter);
}

/* A round ends half way between two ticks, by when the reports are in and the answers are in time.
 */
static void await_end(struct arbiter *arbiter)
{
    uint64_t past_ns = (arbiter->agent->core->now_ns + FAIRNESS_ROUND_NS / 2) % FAIRNESS_ROUND_NS;
    if (!timer_running(&arbiter->timer))
        timer_start(arbiter->agent, &arbiter->timer, FAIRNESS_ROUND_NS - past_ns,
                    arbiter->timer_tag);
}

void arbiter_take_report(struct arbiter *arbiter, actor_id from, const struct load_report *report)
{
    uint32_t index = 0;
    struct petition *petition = slab_take(&arbiter->slots, &index);
    assert(petition != NULL);
    *petition = (struct petition){.index = index, .from = from, .report = *report};
    list_append(&arbiter->petitions, &petition->link);
    fairness_note(&arbiter->fairness, report);
    await_end(arbiter);
}

void arbiter_end_round(struct arbiter *arbiter)
{
    fairness_end_round(&arbiter->fairness, arbiter->agent->core->now_ns);
    LIST_EACH (petition, &arbiter->petitions, struct petition, link) {
        struct window_set answer = fairness_answer(&arbiter->fairness, &petition->report);
        SEND_BODY(arbiter->agent, petition->from, window_set, &answer);
        list_remove(&petition->link);
        slab_give(&arbiter->slots, petition->index);
    }
    if (arbiter->fairness.active.count > 0)
        await_end(arbiter);
}

void arbiter_forget(struct arbiter *arbiter, uint32_t nsid)
{
    fairness_forget(&arbiter->fairness, nsid);
}
