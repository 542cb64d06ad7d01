#include "actors/throttle.h"

#include "actors/arbiter.h"
#include "proto/nvme.h"
#include "reactor/coverage.h"

#include <string.h>

#define COMPANY_LINGERS_NS (10 * FAIRNESS_ROUND_NS)

/* The other tags are namespace ids. */
enum {
    TICK_TAG = VOLUMES_MAX + 1,
    ROUND_TAG,
    TURN_TAG,
};

enum credit_step {
    CREDIT_NOT_ASKED,
    CREDIT_ASKED,
    CREDIT_NOT_DUE,
};

struct account {
    struct flow flow;
    uint32_t nsid;
    struct list_link link; /* among the active */
    struct list_link unsettled;
    struct timer timer; /* for the end of a rest, or for credit to fall due */
    enum credit_step credit_step;
    struct credit_granted grant;
    bool reported;            /* and not yet answered */
    struct schedule schedule; /* if this core keeps the volume's */
};

struct throttle {
    struct actor *agent;
    struct account *accounts[VOLUMES_MAX + 1]; /* by nsid, from their first use */
    struct list active;
    struct timer tick;

    uint64_t company_until_ns;
    struct turn {
        uint64_t began_ns;
        uint64_t last_took_ns; /* the one before it, or 0 if that was not timed */
        struct timer end;      /* due at once, so that the core does not sleep first */
        struct list unsettled; /* accounts with commands that have left in it */
    } turn;
    struct arbiter *arbiter; /* on core 0 */
};

/* On lines of its own, as the allocator could put another core's memory next to it. */
static void *allocate_apart(size_t bytes)
{
    void *memory = aligned_alloc(CACHE_LINE_BYTES, roundup(bytes, CACHE_LINE_BYTES));
    assert(memory != NULL);
    return memset(memory, 0, bytes);
}

struct throttle *throttle_create(struct actor *agent)
{
    struct throttle *throttle = allocate_apart(sizeof(*throttle));
    throttle->agent = agent;
    if (agent->core->index == 0)
        throttle->arbiter = arbiter_create(agent, ROUND_TAG);
    return throttle;
}

void throttle_destroy(struct throttle *throttle)
{
    for (uint32_t nsid = 1; nsid <= VOLUMES_MAX; nsid++)
        free(throttle->accounts[nsid]);
    if (throttle->arbiter != NULL)
        arbiter_destroy(throttle->arbiter);
    free(throttle);
}

static struct account *account_for(struct throttle *throttle, uint32_t nsid)
{
    assert(nsid >= 1 && nsid <= VOLUMES_MAX);
    if (throttle->accounts[nsid] == NULL) {
        throttle->accounts[nsid] = allocate_apart(sizeof(struct account));
        throttle->accounts[nsid]->nsid = nsid;
    }
    return throttle->accounts[nsid];
}

static void call(struct actor *actor, struct admission *admission, uint16_t refusal)
{
    struct usher *usher = admission->usher;
    admission->refusal = refusal;
    if (usher->calls.count == 0)
        SEND(actor, usher->path, path_turn, 0);
    list_append(&usher->calls, &admission->link);
}

static void ask_for_credit(struct actor *actor, struct account *account)
{
    const struct flow *flow = &account->flow;
    const struct admission *unpaid = flow->lacks_credit ? flow_first(flow) : NULL;
    if (account->credit_step != CREDIT_NOT_ASKED || (unpaid == NULL && !purse_is_low(&flow->purse)))
        return;
    struct credit_wanted wanted = purse_wants(&flow->purse, unpaid != NULL ? &unpaid->bytes : NULL);
    wanted.nsid = account->nsid;
    actor_id keeper = view_of(actor)->agents[account->nsid % actor->core->core_count];
    SEND_BODY(actor, keeper, credit_wanted, &wanted);
    account->credit_step = CREDIT_ASKED;
}

static void set_timer(struct actor *agent, struct account *account)
{
    uint64_t now_ns = agent->core->now_ns;
    uint64_t due_ns = flow_rests_until_ns(&account->flow, now_ns);
    if (account->credit_step == CREDIT_NOT_DUE)
        due_ns = MIN(due_ns, account->grant.due_ns);
    if (due_ns == UINT64_MAX)
        timer_stop(&account->timer);
    else if (!timer_running(&account->timer) || account->timer.due_ns != due_ns)
        timer_start(agent, &account->timer, due_ns - now_ns, account->nsid);
}

/* After anything that may let a command pass. */
static void advance(struct actor *actor, struct account *account)
{
    uint64_t now_ns = actor->core->now_ns;
    if (account->credit_step == CREDIT_NOT_DUE && now_ns >= account->grant.due_ns) {
        purse_fill(&account->flow.purse, &account->grant.credit);
        account->credit_step = CREDIT_NOT_ASKED;
    }
    for (struct admission *next; (next = flow_next(&account->flow, now_ns)) != NULL;)
        call(actor, next, STATUS_OK);
    if (account->link.list != NULL)
        ask_for_credit(actor, account);
    set_timer(view_of(actor)->throttle->agent, account);
}

/* All cores tick together, so that each round has one report from each. */
static void await_tick(struct throttle *throttle)
{
    uint64_t delay_ns = FAIRNESS_ROUND_NS - throttle->agent->core->now_ns % FAIRNESS_ROUND_NS;
    if (!timer_running(&throttle->tick))
        timer_start(throttle->agent, &throttle->tick, delay_ns, TICK_TAG);
}

static void begin_turn(struct actor *actor, struct turn *turn, bool last_was_timed)
{
    uint64_t now_ns = actor->core->now_ns;
    turn->last_took_ns = last_was_timed ? now_ns - turn->began_ns : 0;
    turn->began_ns = now_ns;
    timer_stop(&turn->end);
    LIST_EACH (account, &turn->unsettled, struct account, unsettled) {
        list_remove(&account->unsettled);
        flow_settle(&account->flow, now_ns);
        advance(actor, account);
    }
}

void throttle_note_turn(struct actor *actor)
{
    struct throttle *throttle = view_of(actor)->throttle;
    struct turn *turn = &throttle->turn;
    if (actor->core->now_ns != turn->began_ns)
        begin_turn(actor, turn, timer_running(&turn->end));
    if (actor->core->now_ns < throttle->company_until_ns && !timer_running(&turn->end))
        timer_start(throttle->agent, &turn->end, 0, TURN_TAG);
}

bool throttle_enter(struct actor *actor, uint32_t nsid, struct admission *admission)
{
    struct throttle *throttle = view_of(actor)->throttle;
    struct account *account = account_for(throttle, nsid);
    if (account->link.list == NULL) {
        list_append(&throttle->active, &account->link);
        await_tick(throttle);
    }
    admission->unseen_ns = throttle->turn.last_took_ns / 2;
    bool passes = flow_enter(&account->flow, admission, actor->core->now_ns);
    if (!passes && account->flow.lacks_credit)
        COVER("command waited for its volume's limit");
    else if (!passes)
        COVER("command waited for its volume's share");
    if (!passes || purse_is_low(&account->flow.purse))
        advance(actor, account);
    return passes;
}

void throttle_leave(struct actor *actor, struct admission *admission)
{
    struct turn *turn = &view_of(actor)->throttle->turn;
    struct flow *flow = admission->flow;
    if (flow != NULL)
        flow_leave(flow, admission, actor->core->now_ns);
    list_remove(&admission->link);
    if (flow == NULL)
        return;
    struct account *account = CONTAINER_OF(flow, struct account, flow);
    if (!timer_running(&turn->end))
        flow_settle(flow, actor->core->now_ns);
    else if (account->unsettled.list == NULL)
        list_append(&turn->unsettled, &account->unsettled);
    if (flow->line.count > 0)
        advance(actor, account);
}

void throttle_refuse(struct actor *actor, struct admission *admission, uint16_t status)
{
    if (admission->flying) /* it has just been called */
        return;
    flow_leave(admission->flow, admission, actor->core->now_ns);
    call(actor, admission, status);
}

void throttle_refund(struct admission *admission)
{
    if (admission->flying)
        purse_refund(&admission->flow->purse, admission->bytes);
}

void throttle_abort(struct actor *actor, uint32_t nsid, const struct reservations *reservations)
{
    struct account *account = account_for(view_of(actor)->throttle, nsid);
    LIST_EACH (admission, &account->flow.line, struct admission, link) {
        struct volume_request request = {.host = admission->host,
                                         .operation = admission->operation};
        if (!reservations_allow(reservations, &request)) {
            COVER("waiting command of a preempted host refused");
            throttle_refuse(actor, admission, STATUS_RESERVATION_CONFLICT);
        }
    }
    advance(actor, account);
}

static void turn_back_overdue(struct actor *agent, struct account *account)
{
    bool gone = view_of(agent)->namespaces[account->nsid].shard == 0;
    LIST_EACH (admission, &account->flow.line, struct admission, link) {
        if (gone || agent->core->now_ns - admission->since_ns >= admission->usher->patience_ns) {
            COVER("waiting command turned back");
            throttle_refuse(agent, admission, admission->usher->turn_back);
        }
    }
}

static void report(struct actor *agent, struct account *account)
{
    struct load_report load = flow_take_load(&account->flow, agent->core->now_ns);
    load.nsid = account->nsid;
    SEND_BODY(agent, view_of(agent)->agents[0], load_report, &load);
    account->reported = true;
}

static void tick(struct throttle *throttle)
{
    LIST_EACH (account, &throttle->active, struct account, link) {
        turn_back_overdue(throttle->agent, account);
        if (flow_is_idle(&account->flow))
            list_remove(&account->link);
        else if (!account->reported)
            report(throttle->agent, account);
        advance(throttle->agent, account);
    }
    if (throttle->active.count > 0)
        await_tick(throttle);
}

/* What was dealt out under other limits is void. The cores learn of new ones at different times. */
void throttle_on_namespace(struct throttle *throttle, const struct namespace_changed *change)
{
    struct account *account = account_for(throttle, change->nsid);
    if (!limits_agree(&change->limits, &account->flow.purse.limits)) {
        account->schedule = (struct schedule){0};
        if (account->credit_step == CREDIT_NOT_DUE)
            account->credit_step = CREDIT_NOT_ASKED;
    }
    flow_set_limits(&account->flow, &change->limits);
    if (change->size_bytes == 0 && throttle->arbiter != NULL)
        arbiter_forget(throttle->arbiter, change->nsid);
    advance(throttle->agent, account);
}

static void deal(struct throttle *throttle, actor_id from, const struct credit_wanted *wanted)
{
    struct actor *agent = throttle->agent;
    struct account *account = account_for(throttle, wanted->nsid);
    struct credit_granted grant = {.credit.nsid = wanted->nsid};
    if (limits_agree(&wanted->limits, &account->flow.purse.limits))
        grant = (struct credit_granted){
            *wanted, schedule_deal(&account->schedule, wanted, agent->core->now_ns)};
    SEND_BODY(agent, view_of(agent)->agents[actor_core_index(from)], credit_granted, &grant);
}

static void take_grant(struct throttle *throttle, const struct credit_granted *grant)
{
    struct account *account = account_for(throttle, grant->credit.nsid);
    struct flow *flow = &account->flow;
    assert(account->credit_step == CREDIT_ASKED);
    account->grant = *grant;
    account->credit_step = limits_agree(&grant->credit.limits, &flow->purse.limits)
                               ? CREDIT_NOT_DUE
                               : CREDIT_NOT_ASKED;
    if (grant->due_ns > throttle->agent->core->now_ns)
        purse_shrink_slice(&flow->purse);
    else if (flow->lacks_credit)
        purse_grow_slice(&flow->purse);
    advance(throttle->agent, account);
}

static void take_terms(struct throttle *throttle, const struct window_set *terms)
{
    struct account *account = account_for(throttle, terms->nsid);
    account->reported = false;
    if (terms->has_company)
        throttle->company_until_ns = throttle->agent->core->now_ns + COMPANY_LINGERS_NS;
    flow_set_terms(&account->flow, terms, throttle->agent->core->now_ns);
    advance(throttle->agent, account);
}

static void on_timer(struct throttle *throttle, uint64_t tag)
{
    if (tag == TICK_TAG)
        tick(throttle);
    else if (tag == TURN_TAG)
        begin_turn(throttle->agent, &throttle->turn, true);
    else if (tag == ROUND_TAG)
        arbiter_end_round(throttle->arbiter);
    else
        advance(throttle->agent, account_for(throttle, (uint32_t)tag));
}

void throttle_handle(struct throttle *throttle, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_credit_wanted:
        deal(throttle, message->from, BODY(message, credit_wanted));
        break;
    case MESSAGE_credit_granted:
        take_grant(throttle, BODY(message, credit_granted));
        break;
    case MESSAGE_load_report:
        arbiter_take_report(throttle->arbiter, message->from, BODY(message, load_report));
        break;
    case MESSAGE_window_set:
        take_terms(throttle, BODY(message, window_set));
        break;
    case EVENT_TIMER:
        on_timer(throttle, message_event(message)->tag);
        break;
    default:
        UNEXPECTED_MESSAGE();
    }
}
