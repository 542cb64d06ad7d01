/*
 * A sixth node joins five: the result is balanced, and at most 1.2 times the least data has moved.
 * Both are judged from the maps before and after, with none of the planner's code.
 */
#include "cluster/placement.h"
#include "reactor/sim/random.h"
#include "tests/unit/least_moved.h"
#include "tests/unit/rebalance_rig.h"

#include <stdio.h>

#define RATIO_MAX 1.2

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
    bool mixed; /* its volumes differ in width */
    uint32_t offered;
    uint32_t clusters;
    uint32_t impossible;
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
    if (map->volumes[0].spec.layout.members_count <= 4 && !tally->mixed)
        ck_assert_uint_le(spread_of_homes(map), 1); /* rule 1 leaves wider ones no choice */
    if (least == INT64_MAX) {
        tally->impossible++;
    } else {
        double ratio = moved == least ? 1 : (double)moved / (double)least;
        ck_assert(is_balanced(map));
        ck_assert_msg(ratio >= 1 && ratio <= RATIO_MAX, "%u volumes on %u drives: %.3f",
                      map->volumes_count, map->drives_count, ratio);
        tally->clusters++;
        tally->sum += ratio;
        tally->worst = MAX(tally->worst, ratio);
    }
    ck_assert_uint_eq(rig_count_moves(fixture), 0);
    fixture_destroy(fixture);
}

/* Only every seventh cluster, unless BRAID_TEST_LONG is set. */
static void sample(struct fixture *fixture, int64_t (*least)(const struct cluster_map *),
                   struct tally *tally)
{
    if (tally->offered++ % 7 == 0 || getenv("BRAID_TEST_LONG") != NULL)
        judge(fixture, least(&fixture->map), tally);
    else
        fixture_destroy(fixture);
}

static void tell(const char *what, const struct tally *tally)
{
    ck_assert_uint_gt(tally->clusters, 4 * tally->impossible);
    printf("%s: %u clusters, mean %.3f, worst %.3f; %u more cannot be balanced\n", what,
           tally->clusters, tally->sum / tally->clusters, tally->worst, tally->impossible);
    fflush(stdout);
}

static const struct volume_create LEVELS[] = {
    {.level = RAID_5, .data = 3},
    {.level = RAID_5, .data = 2},
    {.level = RAID_5, .data = 4},
    {.level = RAID_6, .data = 2},
    {.level = RAID_1},
    {.level = RAID_10},
    {.level = RAID_0, .data = 3},
    {.level = RAID_6, .data = 4},
    {.level = RAID_EC, .data = 3},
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

/* With every drive at its share too, six would have to move. */
START_TEST(uneven_drives_cost_no_further_moves)
{
    struct fixture *fixture = grown_cluster(4, 6, LEVELS[0], 1, &(struct generator){0});
    struct tally tally = {0};
    judge(fixture, 4 * size_of(&fixture->map.volumes[0]), &tally);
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
                sample(fixture, lower_bound, &tally);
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
        sample(fixture, exact_least, &tally);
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
                struct fixture *fixture = grown_cluster(drives, COUNTS[i], LEVELS[level], 4, &dice);
                sample(fixture, lower_bound, &tally);
            }
    tell("many unequal volumes", &tally);
}

START_TEST(mixed_levels_and_drives_against_a_lower_bound)
{
    struct generator dice = {3};
    struct tally tally = {.mixed = true};
    for (uint32_t i = 0; i < 30; i++) {
        struct fixture *fixture = rig_create(NODES, 2 + i % 3);
        for (uint32_t n = 0; n < fixture->map.drives_count; n++)
            fixture->map.drives[n].segments = (uint32_t)random_between(&dice, 12000, 16384);
        for (uint64_t left = random_between(&dice, 20, 100); left > 0; left--)
            add_any_size(fixture, LEVELS[random_below(&dice, COUNT_OF(LEVELS))], 4, &dice);
        rig_join(fixture);
        sample(fixture, lower_bound, &tally);
    }
    tell("mixed levels, unequal drives", &tally);
}

START_TEST(the_most_volumes_against_a_lower_bound)
{
    struct tally tally = {0};
    uint32_t volumes = getenv("BRAID_TEST_LONG") != NULL ? VOLUMES_MAX : 200;
    struct fixture *fixture = grown_cluster(4, volumes, LEVELS[0], 2, &(struct generator){4});
    sample(fixture, lower_bound, &tally);
    tell("the most volumes", &tally);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_reference_cluster_moves_three_members);
    tcase_add_test(tests, uneven_drives_cost_no_further_moves);
    tcase_add_test(tests, equal_volumes_against_a_lower_bound);
    tcase_add_test(tests, few_unequal_volumes_against_the_optimum);
    tcase_add_test(tests, many_unequal_volumes_against_a_lower_bound);
    tcase_add_test(tests, mixed_levels_and_drives_against_a_lower_bound);
    tcase_add_test(tests, the_most_volumes_against_a_lower_bound);
}
