/* A run that begins with an adoption. It ends before the episodes that expect owners to fail over.
 */
#include "tools/sim/author.h"

#define ADOPTED_WITHIN_NS (60 * SECOND_NS)

enum {
    STRIPES_MIN = 32,
    SOURCE_BYTES_MAX = 2 * 1024 * 1024,
    SLOW_COPY_MS = 10000,
};

void shape_pick_source(struct generator *dice, struct shape *shape)
{
    uint64_t roomy_bytes = MIN(STRIPES_MIN * shape->data * shape->chunk_bytes, SOURCE_BYTES_MAX);
    shape->volume_bytes = MAX(shape->volume_bytes, roomy_bytes - random_below(dice, 8) * 4 * KIB);
    shape->source_node =
        1 + (random_percent(dice, 50) ? 0 : random_below(dice, shape_filled_nodes(shape)));
    shape->source_flaws = PICK(dice, 0, 0, 1, 6);
}

static uint32_t source_node(const struct author *author)
{
    return (uint32_t)author->shape->source_node - 1;
}

static void lose_source_node(struct author *author)
{
    uint32_t node = source_node(author);
    enum action action = PICK(&author->dice, ACTION_CRASH, ACTION_CRASH, ACTION_POWER_OFF,
                              ACTION_BLACKOUT, ACTION_STOP);
    add(author, short_time_ns(author), action, action == ACTION_BLACKOUT ? 0 : node);
    add(author, any_time_ns(author) / 4, ACTION_RESTART, EVERY);
    wait_for(author, 0, CONDITION_SERVING, SERVING_AFTER_CRASH_NS);
}

/* Hosts wait meanwhile, and may give up their connections or lose their reservations. */
static void trouble_source(struct author *author)
{
    enum action action =
        PICK(&author->dice, ACTION_HANG_SOURCE, ACTION_BREAK_SOURCE, ACTION_SWAP_SOURCE);
    bool contended = random_percent(&author->dice, 35);
    if (contended)
        add(author, 0, ACTION_CONTEND, 0);
    add(author, short_time_ns(author), action, 0);
    uint64_t twist = random_below(&author->dice, 3);
    if (twist == 1)
        reset_connections(author);
    else if (twist == 2)
        interfere(author, 0, any_time_ns(author));
    add(author, random_percent(&author->dice, 10) ? 17 * SECOND_NS : any_time_ns(author),
        ACTION_MEND_SOURCE, 0);
    if (contended)
        add(author, short_time_ns(author), ACTION_CONCEDE, 0);
}

static void meet_any_fault(struct author *author)
{
    interfere(author, 0, short_time_ns(author));
    wait_for(author, 0, CONDITION_SERVING, SERVING_AFTER_CRASH_NS);
}

/* The first few wait for no repair, so they can strike while all background work is paused. */
static episode *const TROUBLES[] = {
    lose_source_node,  lose_source_node, trouble_source,     trouble_source,   meet_any_fault,
    meet_any_fault,    exhaust_buffers,  contend_for_volume, lose_map,         drain_node,
    shut_cluster_down, replace_drive,    lose_map_and_nodes, hang_up_on_owner,
};

enum {
    IMPATIENT_TROUBLES = 6
};

void adopt_amid_faults(struct author *author)
{
    while (random_percent(&author->dice, 60))
        TROUBLES[random_below(&author->dice, IMPATIENT_TROUBLES)](author);
    cap_repairs(author, SLOW_COPY_MS);
    set(author, 0, KEY_REBUILD_PAUSED, false);
    for (uint64_t left = random_between(&author->dice, 1, 3); left > 0; left--)
        TROUBLES[random_below(&author->dice, COUNT_OF(TROUBLES))](author);

    /* Unreadable blocks have to wait until the volume is whole. */
    bool degraded = author->shape->source_flaws > 0 && random_percent(&author->dice, 60);
    if (degraded)
        add(author, 0, ACTION_CRASH, another_node(author, source_node(author)));
    cap_repairs(author, 0);
    if (degraded)
        add(author, between_ms(author, 100, 1200), ACTION_RESTART, EVERY);
    if (random_percent(&author->dice, 70)) {
        wait_for(author, 0, CONDITION_RELEASED, SERVING_AFTER_CRASH_NS);
        interfere(author, 0, between_ms(author, 0, 6));
    }
    expect(author, 0, CONDITION_ADOPTED, ADOPTED_WITHIN_NS);
    if (random_percent(&author->dice, 50))
        grow_at_once(author);
}
