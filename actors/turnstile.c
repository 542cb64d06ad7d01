#include "actors/turnstile.h"

static void age(struct turnstile *turnstile, uint64_t now_ns)
{
    uint32_t period = (uint32_t)(now_ns / TURNSTILE_PERIOD_NS);
    if (period == turnstile->period)
        return;
    turnstile->out[1] = period == turnstile->period + 1 ? turnstile->out[0] : 0;
    turnstile->out[0] = 0;
    turnstile->period = period;
}

static bool has_room(const struct turnstile *turnstile)
{
    return turnstile->out[0] + turnstile->out[1] < TURNSTILE_COMMANDS_MAX;
}

void turnstile_leave(struct turnstile *turnstile, struct turnstile_place *place)
{
    if (turnstile->line.first == &place->link)
        turnstile->called = false;
    list_remove(&place->link);
}

bool turnstile_pass(struct turnstile *turnstile, struct turnstile_place *place, uint64_t now_ns)
{
    age(turnstile, now_ns);
    bool is_next = turnstile->line.count == 0 || turnstile->line.first == &place->link;
    if (is_next && has_room(turnstile)) {
        turnstile_leave(turnstile, place);
        return true;
    }
    if (place->link.list == NULL)
        list_append(&turnstile->line, &place->link);
    return false;
}

actor_id turnstile_call(struct turnstile *turnstile)
{
    if (turnstile->line.count == 0 || turnstile->called || !has_room(turnstile))
        return 0;
    turnstile->called = true;
    return LIST_ITEM(turnstile->line.first, struct turnstile_place, link)->actor;
}

uint32_t turnstile_enter(struct turnstile *turnstile)
{
    turnstile->out[0]++;
    return turnstile->period;
}

void turnstile_exit(struct turnstile *turnstile, uint32_t ticket)
{
    uint32_t periods_ago = turnstile->period - ticket;
    if (periods_ago < COUNT_OF(turnstile->out))
        turnstile->out[periods_ago]--;
}
