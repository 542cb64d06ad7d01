/* Scenarios from a seed: a cluster's shape, the kinds of fault that are on, and a few episodes. */
#include "tools/sim/author.h"

enum {
    KIND_ON_PERCENT = 50,
    EPISODES_MIN = 2,
    EPISODES_MAX = 4,
};

struct shape shape_from_seed(uint64_t seed)
{
    struct generator dice = {scramble(seed + 1)};
    struct shape shape = {.nodes = 5, .drives = 2, .hosts = 2, .volumes = 5, .data = 3};
    shape.cores = PICK(&dice, 1, 1, 1, 2, 0);
    /* Small volumes make for contention; larger ones have regions that a repair can leave out. */
    uint64_t pages_max = PICK(&dice, 100, 200, 200, 200, 300, 800);
    shape.bulk_percent = PICK(&dice, 3, 3, 5, 5, 10, 25);
    shape.volume_bytes = random_between(&dice, pages_max / 3, pages_max) * 4 * KIB;
    shape.chunk_bytes = (random_percent(&dice, 90) ? 16 : PICK(&dice, 32, 32, 64, 128)) * KIB;
    shape.block_bytes = PICK(&dice, 4096, 512);
    shape.journal = PICK(&dice, JOURNAL_AUTO, JOURNAL_AUTO, JOURNAL_AUTO, JOURNAL_ALWAYS);
    shape.depth = PICK(&dice, 4, 8, 16);
    shape.choppy_percent = PICK(&dice, 0, 0, 2, 20);
    shape.drift_ppm = PICK(&dice, 0, 500, 500, 50000);
    shape.digests = random_percent(&dice, 20);
    shape.through_codec = random_percent(&dice, 5);
    return shape;
}

/* Most clusters are small, as more seeds find more than larger ones do. */
static void pick_cluster(struct generator *dice, struct shape *shape)
{
    shape->data = random_percent(dice, 90) ? PICK(dice, 2, 2, 3) : PICK(dice, 4, 5, 7);
    shape->nodes = shape->data + PICK(dice, 2, 2, 2, 2, 3);
    shape->drives = PICK(dice, 1, 1, 1, 2);
    shape->hosts = PICK(dice, 1, 2, 2, 2, 3);
    shape->volumes = PICK(dice, 1, 1, 1, 1, 2, 2, 2, 3, 5);
}

typedef void episode(struct author *author);

/* A kind that seldom has its full effect is listed twice. */
static episode *const KINDS[] = {
    bounce_node,           pause_node,
    lose_all_nodes,        lose_two_nodes,
    lose_degraded_owner,   storm,
    exhaust_buffers,       move_volume,
    create_and_delete,     reset_connections,
    cut_network,           lose_store,
    depose_owner,          leave_owner_one_member,
    delay_writes,          hang_drive,
    break_drive,           hamper_drive,
    spoil_chunks,          harm_one_copy,
    ruin_member,           spoil_while_degraded,
    spoil_before_failover, spoil_torn_stripes,
    spoil_torn_stripes,    force_start,
    cut_back_end,          hang_up_on_owner,
};

/* With fewer kinds to draw from, a run more often meets the same one twice. */
static uint32_t switch_kinds_on(struct generator *dice, episode **kinds)
{
    uint32_t count = 0;
    kinds[count++] = storm;
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (random_percent(dice, KIND_ON_PERCENT))
            kinds[count++] = KINDS[i];
    return count;
}

void scenario_generate(struct scenario *scenario, uint64_t seed)
{
    *scenario = (struct scenario){.shape = shape_from_seed(seed)};
    struct author author = {scenario, &scenario->shape, {scramble(~seed)}, .settled = true};
    pick_cluster(&author.dice, &scenario->shape);
    episode *kinds[1 + COUNT_OF(KINDS)];
    uint32_t kind_count = switch_kinds_on(&author.dice, kinds);

    fail_over(&author);
    for (uint64_t left = random_between(&author.dice, EPISODES_MIN, EPISODES_MAX); left > 0;
         left--) {
        kinds[random_below(&author.dice, kind_count)](&author);
        /* Otherwise the next episode strikes while the cluster is still recovering. */
        if (random_percent(&author.dice, 40))
            expect_home(&author);
    }
}
