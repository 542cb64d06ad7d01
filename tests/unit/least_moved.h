/* The least data that would balance six nodes, found without any of the planner's code. */
#pragma once

#include "cluster/map.h"
#include "reactor/base.h"
#include "tests/unit/unit.h"

enum {
    NODES = 6,
    BINS_MAX = NODES * 8,
    SEARCHED_VOLUMES_MAX = 8,
    PACKED_VOLUMES_MAX = 12,
    POURED_VOLUMES_MAX = 20,
};

/* The nodes, or the drives, with the loads that are less than an average member off their shares.
 */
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

static inline int64_t bound_without_rules(const struct cluster_map *map)
{
    struct level nodes = measure(map, true);
    struct level drives = measure(map, false);
    return MAX(bound_of(&nodes), bound_of(&drives));
}

static inline bool is_balanced(const struct cluster_map *map)
{
    return bound_without_rules(map) == 0;
}

/*
 * The bytes of each volume flow through nodes to drives, and cost 1 unless they end
 * where they are. The cheapest flow may split members, so it is a lower bound; with members of one
 * size it need not.
 */
struct network {
    uint32_t count;
    struct pipe {
        uint32_t from;
        uint32_t to;
        int64_t room;
        int64_t cost;
    } pipes[2 * (POURED_VOLUMES_MAX + 2) * (BINS_MAX + NODES + 1)]; /* each beside its reverse */
};

enum {
    SOURCE,
    SINK,
    FIRST_NODE,
    FIRST_DRIVE = FIRST_NODE + NODES,
    FIRST_VOLUME = FIRST_DRIVE + BINS_MAX, /* each is followed by its part on each node */
    JOINTS = FIRST_VOLUME + POURED_VOLUMES_MAX * (1 + NODES),
    REWARD = 1000, /* for each byte up to a bin's least, which so is filled first */
};

static inline void lay(struct network *network, struct pipe pipe)
{
    network->pipes[network->count++] = pipe;
    network->pipes[network->count++] = (struct pipe){pipe.to, pipe.from, 0, -pipe.cost};
}

/* Returns the reward for filling it. */
static inline int64_t lay_bin(struct network *network, uint32_t from, uint32_t to,
                              const struct level *level, uint32_t bin)
{
    lay(network, (struct pipe){from, to, level->least[bin], -REWARD});
    lay(network, (struct pipe){from, to, level->most[bin] - level->least[bin], 0});
    return REWARD * level->least[bin];
}

/* A move may not raise this: the volume would outlive fewer nodes. */
static inline uint32_t most_on_one_node(const struct cluster_map *map,
                                        const struct map_volume *volume)
{
    uint32_t most = 0;
    for (uint32_t node = 1; node <= NODES; node++)
        most = MAX(most, count_bits(map_roles_on(map, volume, (uint16_t)node)));
    return most;
}

static inline void lay_volume(struct network *network, const struct cluster_map *map,
                              uint32_t index)
{
    const struct map_volume *volume = &map->volumes[index];
    const struct layout *layout = &volume->spec.layout;
    int64_t size = size_of(volume);
    int64_t per_node = most_on_one_node(map, volume);
    uint32_t joint = FIRST_VOLUME + index * (1 + NODES);
    lay(network, (struct pipe){SOURCE, joint, size * layout->members_count, 0});
    for (uint32_t node = 1; node <= NODES; node++)
        lay(network, (struct pipe){joint, joint + node, size * per_node, 0});
    for (uint32_t i = 0; i < map->drives_count; i++)
        lay(network, (struct pipe){joint + map->drives[i].node, FIRST_DRIVE + i, size,
                                   map_slot_on(volume, &map->drives[i]) == SLOTS_MAX});
}

/* Fills the cheapest path, found by Bellman and Ford's method. False if none is left. */
static inline bool pour(struct network *network, int64_t *total_cost)
{
    int64_t costs[JOINTS];
    uint32_t by[JOINTS] = {0};
    for (uint32_t i = 0; i < JOINTS; i++)
        costs[i] = i == SOURCE ? 0 : INT64_MAX;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < network->count; i++) {
            const struct pipe *pipe = &network->pipes[i];
            if (pipe->room == 0 || costs[pipe->from] == INT64_MAX ||
                costs[pipe->from] + pipe->cost >= costs[pipe->to])
                continue;
            costs[pipe->to] = costs[pipe->from] + pipe->cost;
            by[pipe->to] = i;
            changed = true;
        }
    }
    if (costs[SINK] == INT64_MAX)
        return false;
    int64_t bytes = INT64_MAX;
    for (uint32_t at = SINK; at != SOURCE; at = network->pipes[by[at]].from)
        bytes = MIN(bytes, network->pipes[by[at]].room);
    for (uint32_t at = SINK; at != SOURCE; at = network->pipes[by[at]].from) {
        network->pipes[by[at]].room -= bytes;
        network->pipes[by[at] ^ 1].room += bytes;
    }
    *total_cost += bytes * costs[SINK];
    return true;
}

static inline int64_t bound_by_flow(const struct cluster_map *map)
{
    struct level nodes = measure(map, true);
    struct level drives = measure(map, false);
    struct network *network = allocate(1, sizeof(*network));
    int64_t cost = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        lay_volume(network, map, i);
    for (uint32_t i = 0; i < drives.count; i++)
        cost += lay_bin(network, FIRST_DRIVE + i, FIRST_NODE + map->drives[i].node - 1, &drives, i);
    for (uint32_t i = 0; i < NODES; i++)
        cost += lay_bin(network, FIRST_NODE + i, SINK, &nodes, i);
    while (pour(network, &cost))
        continue;
    free(network);
    return cost;
}

/* Each drive by itself takes the cheapest set of whole members that balances it. */
static inline int64_t bound_by_packing(const struct cluster_map *map)
{
    struct level drives = measure(map, false);
    int64_t total = 0;
    for (uint32_t i = 0; i < drives.count; i++) {
        int64_t cheapest = INT64_MAX / BINS_MAX;
        for (uint32_t volumes = 0; volumes < 1U << map->volumes_count; volumes++) {
            int64_t load = 0;
            int64_t cost = 0;
            EACH_BIT (index, volumes) {
                const struct map_volume *volume = &map->volumes[index];
                load += size_of(volume);
                cost += map_slot_on(volume, &map->drives[i]) == SLOTS_MAX ? size_of(volume) : 0;
            }
            if (load >= drives.least[i] && load <= drives.most[i])
                cheapest = MIN(cheapest, cost);
        }
        total += cheapest;
    }
    return total;
}

/* The highest of those that are quick to find. */
static inline int64_t lower_bound(const struct cluster_map *map)
{
    if (map->volumes_count > POURED_VOLUMES_MAX)
        return bound_without_rules(map);
    int64_t by_flow = bound_by_flow(map);
    int64_t by_packing = map->volumes_count <= PACKED_VOLUMES_MAX ? bound_by_packing(map) : 0;
    return MAX(by_flow, by_packing);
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
