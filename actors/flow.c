#include "actors/flow.h"

#define TERMS_LIFE_NS (10 * FAIRNESS_ROUND_NS)
#define REST_MAX_NS (500 * MILLISECOND_NS)

enum {
    LAST_RESORT_PARTS = 24, /* of a command: with a smaller window, any that may harm go together */
    SPELL_COMMANDS_MAX = 16,
    STAGES_PER_COMMAND = 3, /* network, core and drive: it is in the way at one at a time */
};

/* Before every change. What waits for its limit is no load on anybody. */
static void measure(struct flow *flow, uint64_t now_ns)
{
    uint64_t elapsed_ns = MIN(now_ns - flow->measured_ns, 2 * FAIRNESS_ROUND_NS);
    flow->measured_ns = now_ns;
    flow->load.flying += flow->flying_cost * elapsed_ns;
    flow->load.wanted +=
        (flow->flying_cost + (flow->lacks_credit ? 0 : flow->line_cost)) * elapsed_ns;
}

void flow_set_limits(struct flow *flow, const struct volume_limits *limits)
{
    if (!limits_agree(limits, &flow->purse.limits))
        flow->purse = purse_empty(limits);
    flow->purse.limits.share = limits->share;
}

void flow_set_terms(struct flow *flow, const struct window_set *terms, uint64_t now_ns)
{
    flow->terms = *terms;
    flow->terms_until_ns = now_ns + TERMS_LIFE_NS;
}

static uint64_t window_of(const struct flow *flow, uint64_t now_ns)
{
    return now_ns < flow->terms_until_ns ? flow->terms.window : WINDOW_OPEN;
}

/* A window of a tenth of a command is work for a tenth of the time. */
static uint64_t rest_ends_ns(const struct spell *spell, uint64_t window)
{
    if (spell->cost <= window)
        return 0;
    uint64_t took_ns = MIN(spell->ended_ns - spell->began_ns, REST_MAX_NS);
    return spell->ended_ns + MIN(took_ns * (spell->cost - window) / window, REST_MAX_NS);
}

/*
 * Where even a single command disturbs, several go together, so as to do it less often.
 * But no more than one rest can make up for, to judge by the last spell.
 */
static struct spell next_spell(const struct flow *flow, uint64_t cost, uint64_t window,
                               uint64_t now_ns)
{
    const struct spell *last = &flow->spell;
    struct spell spell = {.began_ns = now_ns, .cost = cost};
    if (cost <= window)
        return spell;
    uint64_t each_ns = MAX((last->ended_ns - last->began_ns) / MAX(last->commands, 1), 1);
    uint64_t affordable = REST_MAX_NS / each_ns / (cost / window);
    uint64_t in_the_way_ns =
        cost / window < LAST_RESORT_PARTS ? each_ns / STAGES_PER_COMMAND : each_ns;
    if (in_the_way_ns > flow->terms.harmless_ns)
        spell.commands_max = MIN(affordable, SPELL_COMMANDS_MAX);
    return spell;
}

static bool has_room(const struct flow *flow, uint64_t cost, uint64_t now_ns)
{
    uint64_t window = window_of(flow, now_ns);
    if (window == 0)
        return false;
    if (flow->flying_cost == 0)
        return now_ns >= rest_ends_ns(&flow->spell, window);
    if (flow->spell.cost > window)
        return flow->spell.commands < flow->spell.commands_max;
    return flow->flying_cost + cost <= window;
}

static bool take_off(struct flow *flow, struct admission *admission, uint64_t now_ns)
{
    uint64_t cost = command_cost(admission->bytes);
    bool fits = has_room(flow, cost, now_ns);
    flow->lacks_credit =
        fits && limits_apply(&flow->purse.limits) && !purse_pay(&flow->purse, admission->bytes);
    if (!fits || flow->lacks_credit)
        return false;
    if (flow->flying_cost == 0)
        flow->spell = next_spell(flow, cost, window_of(flow, now_ns), now_ns);
    flow->spell.commands++;
    flow->flying_cost += cost;
    admission->flying = true;
    admission->since_ns = now_ns;
    return true;
}

bool flow_enter(struct flow *flow, struct admission *admission, uint64_t now_ns)
{
    measure(flow, now_ns);
    admission->flow = flow;
    if (flow->line.count == 0 && take_off(flow, admission, now_ns))
        return true;
    admission->since_ns = now_ns;
    list_append(&flow->line, &admission->link);
    flow->line_cost += command_cost(admission->bytes);
    return false;
}

static void leave_line(struct flow *flow, struct admission *admission)
{
    list_remove(&admission->link);
    flow->line_cost -= command_cost(admission->bytes);
}

struct admission *flow_next(struct flow *flow, uint64_t now_ns)
{
    struct admission *first = flow_first(flow);
    if (first == NULL)
        return NULL;
    measure(flow, now_ns);
    if (!take_off(flow, first, now_ns))
        return NULL;
    leave_line(flow, first);
    return first;
}

static void count_latency(struct latency_tally *tally, uint64_t latency_ns, uint64_t late_ns)
{
    if (tally->commands++ < TAIL_COMMANDS)
        tally->tail_ns = MAX(tally->tail_ns, latency_ns);
    tally->total_ns += latency_ns;
    tally->late += late_ns != 0 && latency_ns > late_ns;
}

static void land(struct flow *flow, struct admission *admission, uint64_t now_ns)
{
    uint64_t cost = command_cost(admission->bytes);
    uint64_t took_ns = now_ns - admission->since_ns + admission->unseen_ns;
    uint64_t latency_ns = comparable_latency_ns(took_ns, admission->bytes);
    admission->flying = false;
    flow->landed_cost += cost;
    flow->load.done += cost;
    if (admission->operation == VOLUME_READ)
        count_latency(&flow->load.reads, latency_ns, flow->terms.late_read_ns);
    else if (admission->operation == VOLUME_WRITE)
        count_latency(&flow->load.writes, latency_ns, flow->terms.late_write_ns);
}

void flow_leave(struct flow *flow, struct admission *admission, uint64_t now_ns)
{
    measure(flow, now_ns);
    admission->flow = NULL;
    if (admission->flying)
        land(flow, admission, now_ns);
    else
        leave_line(flow, admission);
}

void flow_settle(struct flow *flow, uint64_t now_ns)
{
    if (flow->landed_cost == 0)
        return;
    measure(flow, now_ns);
    flow->flying_cost -= flow->landed_cost;
    flow->landed_cost = 0;
    flow->spell.ended_ns = now_ns;
}

uint64_t flow_rests_until_ns(const struct flow *flow, uint64_t now_ns)
{
    uint64_t window = window_of(flow, now_ns);
    bool rests =
        flow->line.count > 0 && !flow->lacks_credit && flow->flying_cost == 0 && window != 0;
    return rests ? MAX(rest_ends_ns(&flow->spell, window), now_ns) : UINT64_MAX;
}

struct load_report flow_take_load(struct flow *flow, uint64_t now_ns)
{
    measure(flow, now_ns);
    struct load_report load = flow->load;
    load.share = flow->purse.limits.share;
    flow->load = (struct load_report){0};
    return load;
}
