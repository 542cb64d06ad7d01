/*
 * While a volume is being adopted, a request that touches a grain which is not known to be copied
 * is held here, and the adopter is asked for that grain. The request then goes back to its path to
 * be submitted anew, so one whose host has given up on it meanwhile is never executed.
 */
#include "actors/shard_state.h"
#include "reactor/coverage.h"

enum {
    QUESTIONS_MAX = 32,
    GRAINS_PER_QUESTION = 8, /* so that a large discard takes turns with the rest */
};

void grain_gate_close(struct shard *shard, const struct shard_gate *order)
{
    shard->gate = (struct grain_gate){.adopter = order->adopter,
                                      .grain_bytes = order->grain_bytes,
                                      .grains = order->grains,
                                      .copied = allocate(howmany(order->grains, NBBY), 1)};
}

/* The volume may have grown before the shard has heard that all is copied. */
static bool is_copied(const struct grain_gate *gate, uint64_t grain)
{
    return grain < gate->copied_below || grain >= gate->grains || isset(gate->copied, grain);
}

/* Moves the request's cursor to the first grain that it lacks. False if there is none. */
static bool find_lack(struct shard *shard, struct shard_request *request)
{
    const struct grain_gate *gate = &shard->gate;
    do {
        while (request->cursor_bytes < request->end_bytes) {
            uint64_t grain = request->cursor_bytes / gate->grain_bytes;
            if (!is_copied(gate, grain))
                return true;
            request->cursor_bytes = (grain + 1) * gate->grain_bytes;
        }
    } while (request_next_range(shard, request));
    request->cursor_bytes = request->end_bytes = request->next_range = 0;
    return false;
}

static uint32_t awaited_grain(const struct grain_gate *gate, const struct shard_request *request)
{
    return (uint32_t)(request->cursor_bytes / gate->grain_bytes);
}

static void ask(struct shard *shard, struct shard_request *request)
{
    struct grain_gate *gate = &shard->gate;
    uint32_t first = awaited_grain(gate, request);
    uint64_t end = MIN(howmany(request->end_bytes, gate->grain_bytes), gate->grains);
    SEND(&shard->actor, gate->adopter, grains_wanted, .first = first,
         .count = (uint32_t)MIN(end - first, GRAINS_PER_QUESTION));
    gate->questions++;
    list_append(&gate->asking, &request->link);
}

/* It is counted when it comes again. */
static void hand_back(struct shard *shard, struct shard_request *request)
{
    assert(!request->fenced);
    SEND(&shard->actor, request->from, io_done, .tag = request->body.tag,
         .status = STATUS_RESUBMIT);
    request->changes_blocks = false;
    slab_give(&shard->requests, request->index);
}

static void advance(struct shard *shard)
{
    struct grain_gate *gate = &shard->gate;
    while (gate->queued.count > 0 && gate->questions < QUESTIONS_MAX) {
        struct shard_request *request =
            LIST_ITEM(list_pop(&gate->queued), struct shard_request, link);
        if (find_lack(shard, request))
            ask(shard, request);
        else
            hand_back(shard, request);
    }
}

bool grain_gate_holds(struct shard *shard, struct shard_request *request)
{
    struct grain_gate *gate = &shard->gate;
    if (gate->copied_below == gate->grains || request->is_verdict || !find_lack(shard, request))
        return false;
    list_append(&gate->queued, &request->link);
    advance(shard);
    return true;
}

static void fail(struct shard *shard, struct shard_request *request)
{
    request->status = request->changes_blocks ? STATUS_WRITE_FAULT : STATUS_READ_ERROR;
    request_answer(shard, request);
}

/* An adopter that is stuck answers with less than it was asked for. */
void grain_gate_on_answer(struct shard *shard, const struct grains_copied *answer)
{
    struct grain_gate *gate = &shard->gate;
    gate->questions--;
    for (uint32_t i = 0; i < answer->count; i++)
        setbit(gate->copied, answer->first + i);
    LIST_EACH (request, &gate->asking, struct shard_request, link) {
        if (awaited_grain(gate, request) != answer->first)
            continue;
        list_remove(&request->link);
        if (!find_lack(shard, request))
            hand_back(shard, request);
        else if (answer->next_is_lost &&
                 awaited_grain(gate, request) == answer->first + answer->count)
            fail(shard, request);
        else
            list_append(&gate->queued, &request->link);
    }
    advance(shard);
}

static void turn_away(struct shard *shard, struct list *requests, uint64_t arrived_before_ns)
{
    LIST_EACH (request, requests, struct shard_request, link) {
        if (request->fenced)
            COVER("preempted host's write dropped at the gate");
        else if (request->arrived_ns >= arrived_before_ns)
            continue;
        request->status = request->fenced ? NVME_SC_CMD_ABORTED_PREMEPT : STATUS_INACCESSIBLE;
        request_answer(shard, request);
    }
}

void grain_gate_turn_away(struct shard *shard, uint64_t arrived_before_ns)
{
    turn_away(shard, &shard->gate.asking, arrived_before_ns);
    turn_away(shard, &shard->gate.queued, arrived_before_ns);
}

void grain_gate_on_tick(struct shard *shard, uint32_t copied_below)
{
    uint64_t now_ns = shard->actor.core->now_ns;
    shard->gate.copied_below = MIN(copied_below, shard->gate.grains);
    grain_gate_turn_away(shard, now_ns - MIN(now_ns, PATIENCE_NS));
}
