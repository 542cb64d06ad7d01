/* The least data that would balance six nodes, found without any of the planner's code. */
#pragma once

#include "cluster/map.h"
#include "reactor/base.h"
#include "tests/unit/unit.h"

enum {
    NODES = 6,
    BINS_MAX = NODES * 8,
    SEARCHED_VOLUMES_MAX = 8,
};

/* The nodes, with the loads that are less than an average member off their shares; or the drives,
 * and two. */
struct level {
    uint32_t count;
    int64_t capacity[BINS_MAX];
    int64_t load[BINS_MAX];
    int64_t least[BINS_MAX];
    int64_t most[BINS_MAX];
};

static inline int64_t size_of(const struct map_volume *volume)
{
    return (int64_t)layout_member_bytes(&volume->spec.layout);
}

static inline int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static inline uint32_t bin_of(const struct cluster_map *map, const struct map_drive *drive,
                              bool by_node)
{
    return by_node ? drive->node - 1U : (uint32_t)(drive - map->drives);
}

/* Any load is a multiple of the members' common divisor, which tightens the bounds. */
static inline struct level measure(const struct cluster_map *map, bool by_node)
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
            level.load[bin_of(map, map_member_drive(map, volume, role), by_node)] +=
                size_of(volume);
            total += size_of(volume);
        }
        grain = common_divisor(grain, size_of(volume));
    }
    __int128_t scale = capacity * members * grain;
    __int128_t leeway = total * capacity * (by_node ? 1 : 2);
    ck_assert(scale > 0);
    for (uint32_t i = 0; i < level.count; i++) {
        __int128_t below = total * level.capacity[i] * members - leeway;
        __int128_t above = total * level.capacity[i] * members + leeway;
        level.least[i] = below < 0 ? 0 : (int64_t)(below / scale + 1) * grain;
        level.most[i] = (int64_t)((above - 1) / scale) * grain;
    }
    return level;
}

/* What must arrive, or what must leave, whatever the rules. 0 if the level is balanced. */
static inline int64_t bound_of(const struct level *level)
{
    int64_t lack = 0;
    int64_t surplus = 0;
    for (uint32_t i = 0; i < level->count; i++) {
        lack += MAX(level->least[i] - level->load[i], 0);
        surplus += MAX(level->load[i] - level->most[i], 0);
    }
    return MAX(lack, surplus);
}

/* What the nodes alone need, if members could be split and no rule held. */
static inline int64_t lower_bound(const struct cluster_map *map)
{
    struct level nodes = measure(map, true);
    return bound_of(&nodes);
}

static inline bool is_balanced(const struct cluster_map *map)
{
    struct level drives = measure(map, false);
    return lower_bound(map) == 0 && bound_of(&drives) == 0;
}

/* Of every way to put each volume on a set of nodes that have one drive each. */
struct census {
    struct level level; /* with the loads of the volumes that have been put */
    uint32_t count;
    int64_t sizes[SEARCHED_VOLUMES_MAX];
    uint32_t nodes[SEARCHED_VOLUMES_MAX];
    int64_t best;
};

static inline bool may_balance(const struct level *level, int64_t unplaced)
{
    for (uint32_t i = 0; i < NODES; i++)
        if (level->load[i] > level->most[i] || level->load[i] + unplaced < level->least[i])
            return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level per volume */
static inline void try_all(struct census *census, uint32_t volume, int64_t unplaced, int64_t moved)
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
static inline int64_t exact_least(const struct cluster_map *map)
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
