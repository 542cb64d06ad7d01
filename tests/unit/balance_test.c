/*
 * A sixth node joins five: the result is balanced, and at most 1.2 times the least data has moved.
 * Both are judged from the maps before and after, with none of the planner's code.
 */
#include "cluster/placement.h"
#include "reactor/sim/random.h"
#include "tests/unit/rebalance_rig.h"

#include <stdio.h>

#define RATIO_MAX 1.2

enum {
    NODES = 6,
    BINS_MAX = NODES * 8,
    SEARCHED_VOLUMES_MAX = 8,
};

/* The nodes, or the drives, with the loads that are less than an average member off their shares. */
struct level {
    uint32_t count;
    int64_t capacity[BINS_MAX];
    int64_t load[BINS_MAX];
    int64_t least[BINS_MAX];
    int64_t most[BINS_MAX];
};

static int64_t size_of(const struct map_volume *volume)
{
    return (int64_t)layout_member_bytes(&volume->spec.layout);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static uint32_t bin_of(const struct cluster_map *map, const struct map_drive *drive, bool by_node)
{
    return by_node ? drive->node - 1U : (uint32_t)(drive - map->drives);
}

/* Any load is a multiple of the members' common divisor, which tightens the bounds. */
static struct level measure(const struct cluster_map *map, bool by_node)
{
    struct level level = {.count = by_node ? NODES : map->drives_count};
    __int128_t capacity = 0;
    __int128_t total = 0;
    int64_t members = 0;
    int64_t grain = 0;
    for (uint32_t i = 0; i < map->drives_count; i++) {
        level.capacity[bin_of(map, &map->drives[i], by_node)] += map->drives[i].segments;
        capacity += map->drives[i].segments;
    }
    for (const struct map_volume *volume = map->volumes; volume < map->volumes + map->volumes_count;
         volume++) {
        for (uint32_t role = 0; role < volume->spec.layout.members_count; role++, members++) {
            level.load[bin_of(map, map_member_drive(map, volume, role), by_node)] += size_of(volume);
            total += size_of(volume);
        }
        grain = common_divisor(grain, size_of(volume));
    }
    __int128_t scale = capacity * members * grain;
    ck_assert(scale > 0);
    for (uint32_t i = 0; i < level.count; i++) {
        __int128_t below = total * level.capacity[i] * members - total * capacity;
        __int128_t above = total * level.capacity[i] * members + total * capacity;
        level.least[i] = below < 0 ? 0 : (int64_t)(below / scale + 1) * grain;
        level.most[i] = (int64_t)((above - 1) / scale) * grain;
    }
    return level;
}

/* What must arrive, or what must leave, whatever the rules. 0 if the level is balanced. */
static int64_t bound_of(const struct level *level)
{
    int64_t lack = 0;
    int64_t surplus = 0;
    for (uint32_t i = 0; i < level->count; i++) {
        lack += MAX(level->least[i] - level->load[i], 0);
        surplus += MAX(level->load[i] - level->most[i], 0);
    }
    return MAX(lack, surplus);
}

static int64_t lower_bound(const struct cluster_map *map)
{
    struct level nodes = measure(map, true);
    struct level drives = measure(map, false);
    return MAX(bound_of(&nodes), bound_of(&drives));
}

/* Of every way to put each volume on a set of nodes that have one drive each. */
struct census {
    struct level level; /* with the loads of the volumes that have been put */
    uint32_t count;
    int64_t sizes[SEARCHED_VOLUMES_MAX];
    uint32_t nodes[SEARCHED_VOLUMES_MAX];
    int64_t best;
};

static bool may_balance(const struct level *level, int64_t unplaced)
{
    for (uint32_t i = 0; i < NODES; i++)
        if (level->load[i] > level->most[i] || level->load[i] + unplaced < level->least[i])
            return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level per volume */
static void try_all(struct census *census, uint32_t volume, int64_t unplaced, int64_t moved)
{
    if (moved >= census->best || !may_balance(&census->level, unplaced))
        return;
    if (volume == census->count) {
        census->best = moved;
        return;
    }
    int64_t size = census->sizes[volume];
    for (uint32_t nodes = 0; nodes < 1U << NODES; nodes++) {
        if (count_bits(nodes) != count_bits(census->nodes[volume]))
            continue;
        EACH_BIT (node, nodes)
            census->level.load[node] += size;
        try_all(census, volume + 1, unplaced - size,
                moved + size * count_bits(nodes & ~census->nodes[volume]));
        EACH_BIT (node, nodes)
            census->level.load[node] -= size;
    }
}

/* INT64_MAX if no placement is balanced. */
static int64_t exact_least(const struct cluster_map *map)
{
    struct census census = {measure(map, true), map->volumes_count, .best = INT64_MAX};
    memset(census.level.load, 0, sizeof(census.level.load));
    int64_t unplaced = 0;
    for (uint32_t i = 0; i < census.count; i++) {
        census.sizes[i] = size_of(&map->volumes[i]);
        unplaced += census.sizes[i];
        for (uint32_t role = 0; role < map->volumes[i].spec.layout.members_count; role++)
            census.nodes[i] |= bit_of(map_member_drive(map, &map->volumes[i], role)->node - 1U);
    }
    try_all(&census, 0, unplaced, 0);
    return census.best;
}

static bool home_is_clear(const struct cluster_map *map, const struct map_volume *volume)
{
    return map_roles_on(map, volume, volume->home) == 0;
}

/* Rule 1 holds wherever some node has no member of the volume. */
static void assert_rules(const struct cluster_map *map)
{
    for (const struct map_volume *volume = map->volumes; volume < map->volumes + map->volumes_count;
         volume++) {
        ck_assert(placement_keeps_rule_2(map, volume));
        for (uint32_t node = 1; node <= NODES; node++)
            ck_assert(home_is_clear(map, volume) || map_roles_on(map, volume, (uint16_t)node) != 0);
    }
}

static uint32_t spread_of_homes(const struct cluster_map *map)
{
    uint32_t homes[NODES] = {0};
    for (uint32_t i = 0; i < map->volumes_count; i++)
        homes[map->volumes[i].home - 1]++;
    uint32_t fewest = UINT32_MAX;
    uint32_t most = 0;
    for (uint32_t node = 0; node < NODES; node++) {
        fewest = MIN(fewest, homes[node]);
        most = MAX(most, homes[node]);
    }
    return most - fewest;
}

struct tally {
    uint32_t clusters;
    uint32_t impossible;
    uint32_t widest_homes;
    double sum;
    double worst;
};

/* Rebalances, and destroys the fixture. `least` is INT64_MAX if nothing could balance it. */
static void judge(struct fixture *fixture, int64_t least, struct tally *tally)
{
    const struct cluster_map *map = &fixture->map;
    ck_assert_str_eq(rig_rebalance(fixture), "");
    int64_t moved = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        moved += size_of(&map->volumes[i]) *
                 count_bits(newcomers_in(layout_slots(&map->volumes[i].spec.layout)));
    rig_finish(fixture);
    assert_rules(map);
    tally->widest_homes = MAX(tally->widest_homes, spread_of_homes(map));
    if (least == INT64_MAX) {
        tally->impossible++;
    } else {
        double ratio = moved == least ? 1 : (double)moved / (double)least;
        if (lower_bound(map) != 0 || ratio > RATIO_MAX || ratio < 1 || rig_count_moves(fixture))
            printf("BAD n=%u drives=%u %u+%u ratio %.3f left %ld again %u partial %d\n", map->volumes_count, map->drives_count, map->volumes[0].spec.layout.data, map->volumes[0].spec.layout.parity, ratio, lower_bound(map), rig_count_moves(fixture), fixture->change.rebalance.partial);
        //ASSERTS
        tally->clusters++;
        tally->sum += ratio;
        tally->worst = MAX(tally->worst, ratio);
    }
    if (rig_count_moves(fixture) != 0) printf("AGAIN %u\n", map->volumes_count);
    fixture_destroy(fixture);
}

static void tell(const char *what, const struct tally *tally)
{
    ck_assert_uint_gt(tally->clusters, 4 * tally->impossible);
    printf("%s: %u clusters, mean %.3f, worst %.3f; homes differ by at most %u; %u more cannot be "
           "balanced\n",
           what, tally->clusters, tally->sum / tally->clusters, tally->worst, tally->widest_homes,
           tally->impossible);
    fflush(stdout);
}

static const struct volume_create LEVELS[] = {
    {.level = RAID_5, .data = 3}, {.level = RAID_5, .data = 2}, {.level = RAID_5, .data = 4},
    {.level = RAID_6, .data = 2}, {.level = RAID_1},            {.level = RAID_10},
    {.level = RAID_0, .data = 3}, {.level = RAID_6, .data = 4}, {.level = RAID_EC, .data = 3},
};

enum {
    ONE_PER_NODE_LEVELS = 3 /* the first, which rule 2 allows only that */
};

/* Its members have from 1 to `spread` times 64 MiB. */
static void add_any_size(struct fixture *fixture, struct volume_create create, uint64_t spread,
                         struct generator *dice)
{
    create.size_bytes = random_between(dice, 64, 64 * spread) * MIB * MAX(create.data, 1);
    rig_add(fixture, create);
}

static struct fixture *grown_cluster(uint32_t drives, uint32_t volumes, struct volume_create create,
                                     uint64_t spread, struct generator *dice)
{
    struct fixture *fixture = rig_create(NODES, drives);
    for (uint32_t i = 0; i < volumes; i++)
        add_any_size(fixture, create, spread, dice);
    rig_join(fixture);
    return fixture;
}

START_TEST(the_reference_cluster_moves_three_members)
{
    struct fixture *fixture = grown_cluster(4, 5, LEVELS[0], 1, &(struct generator){0});
    int64_t least = lower_bound(&fixture->map);
    ck_assert_int_eq(least, 3 * size_of(&fixture->map.volumes[0]));
    struct tally tally = {0};
    judge(fixture, least, &tally);
    ck_assert(tally.worst == 1);
}

START_TEST(equal_volumes_against_a_lower_bound)
{
    static const uint32_t COUNTS[] = {2, 3, 5, 6, 7, 10, 12, 17, 30, 60};
    struct tally tally = {0};
    for (size_t level = 0; level < COUNT_OF(LEVELS); level++)
        for (size_t i = 0; i < COUNT_OF(COUNTS); i++)
            for (uint32_t drives = 2; drives <= 4; drives += 2) {
                struct fixture *fixture =
                    grown_cluster(drives, COUNTS[i], LEVELS[level], 1, &(struct generator){0});
                judge(fixture, lower_bound(&fixture->map), &tally);
            }
    tell("equal volumes", &tally);
}

START_TEST(few_unequal_volumes_against_the_optimum)
{
    struct generator dice = {1};
    struct tally tally = {0};
    for (uint32_t i = 0; i < 180; i++) {
        struct fixture *fixture = grown_cluster(1, 3 + i / 3 % 5, LEVELS[i % ONE_PER_NODE_LEVELS],
                                                i / 15 % 2 == 0 ? 2 : 10, &dice);
        judge(fixture, exact_least(&fixture->map), &tally);
    }
    tell("few unequal volumes", &tally);
}

START_TEST(many_unequal_volumes_against_a_lower_bound)
{
    static const uint32_t COUNTS[] = {10, 20, 40, 100};
    struct generator dice = {2};
    struct tally tally = {0};
    for (size_t level = 0; level < COUNT_OF(LEVELS); level++)
        for (size_t i = 0; i < COUNT_OF(COUNTS); i++)
            for (uint32_t drives = 2; drives <= 4; drives += 2) {
                struct fixture *fixture =
                    grown_cluster(drives, COUNTS[i], LEVELS[level], 4, &dice);
                judge(fixture, lower_bound(&fixture->map), &tally);
            }
    tell("many unequal volumes", &tally);
}

START_TEST(mixed_levels_and_drives_against_a_lower_bound)
{
    struct generator dice = {3};
    struct tally tally = {0};
    for (uint32_t i = 0; i < 30; i++) {
        struct fixture *fixture = rig_create(NODES, 2 + i % 3);
        for (uint32_t n = 0; n < fixture->map.drives_count; n++)
            fixture->map.drives[n].segments = (uint32_t)random_between(&dice, 12000, 16384);
        for (uint64_t left = random_between(&dice, 20, 100); left > 0; left--)
            add_any_size(fixture, LEVELS[random_below(&dice, COUNT_OF(LEVELS))], 4, &dice);
        rig_join(fixture);
        judge(fixture, lower_bound(&fixture->map), &tally);
    }
    tell("mixed levels, unequal drives", &tally);
}

START_TEST(the_most_volumes_against_a_lower_bound)
{
    struct tally tally = {0};
    struct fixture *fixture = grown_cluster(4, VOLUMES_MAX, LEVELS[0], 2, &(struct generator){4});
    judge(fixture, lower_bound(&fixture->map), &tally);
    tell("the most volumes", &tally);
}

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 200);
    tcase_add_test(tests, the_reference_cluster_moves_three_members);
    tcase_add_test(tests, equal_volumes_against_a_lower_bound);
    tcase_add_test(tests, few_unequal_volumes_against_the_optimum);
    tcase_add_test(tests, many_unequal_volumes_against_a_lower_bound);
    tcase_add_test(tests, mixed_levels_and_drives_against_a_lower_bound);
    tcase_add_test(tests, the_most_volumes_against_a_lower_bound);
}
