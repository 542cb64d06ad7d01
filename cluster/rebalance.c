#include "cluster/rebalance.h"

#include "cluster/balance.h"
#include "cluster/duty.h"
#include "cluster/text.h"
#include "proto/codec.h"
#include "reactor/coverage.h"
#include "reactor/seam.h"
#include "reactor/sim/random.h"

enum {
    /* More than volumes may take, and less than rebuilds may. */
    MAP_BYTES_FOR_REBALANCING = STORE_VALUE_BYTES_MAX / 16 * 14,
    PACKED_NEWCOMER_BYTES_MAX = 96,
};

bool rebalance_is_under_way(const struct cluster_map *map)
{
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (volume_is_rebalancing(&map->volumes[i]))
            return true;
    return false;
}

/* A layout lists newcomers by role, so one may cost as much as all. */
static uint32_t moves_with_room(const struct cluster_map *map)
{
    size_t widest = 1;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        widest = MAX(widest, map->volumes[i].spec.layout.members_count);
    size_t room_bytes =
        MAP_BYTES_FOR_REBALANCING - MIN(map_packed_bytes(map), MAP_BYTES_FOR_REBALANCING);
    return (uint32_t)MIN(room_bytes / (widest * PACKED_NEWCOMER_BYTES_MAX), REBALANCE_MOVES_MAX);
}

static void enact(const struct tenant *tenant, struct generator dice[2], struct cluster_map *draft,
                  struct map_volume *volume)
{
    for (uint32_t role = 0; role < tenant->members; role++) {
        if (tenant->seating.drives[role] == tenant->origin.drives[role])
            continue;
        struct layout_member newcomer = {
            .uuid = uuid_from_random(random_word(&dice[0]), random_word(&dice[1])),
            .drive = draft->drives[tenant->seating.drives[role]].uuid,
        };
        layout_set_newcomer(&volume->spec.layout, role, &newcomer);
        volume->rebalancing |= bit_of(role);
    }
    if (volume->rebalancing == 0) {
        volume->home = tenant->home;
        return;
    }
    volume->next_home = tenant->home != volume->home ? tenant->home : 0;
    volume->spec.revision++;
}

static const struct map_node *node_that_cannot_own(const struct balance *balance)
{
    for (uint32_t i = 0; i < balance->map->nodes_count; i++) {
        const struct map_node *node = &balance->map->nodes[i];
        if (!balance->may_own[node->id] && duty_serves(balance->map, node->id))
            return node;
    }
    return NULL;
}

static void explain(const struct balance *balance, bool partial, struct problem *warning)
{
    const struct map_node *node = node_that_cannot_own(balance);
    if (balance->left_out != NULL)
        TEXT_SET(warning->text,
                 "%s is left as it is, as is any volume that lacks a member or is already moving "
                 "data; run this again once braid status shows them at rest",
                 balance->left_out->spec.name);
    else if (node != NULL && !outlook_staying(balance->outlook, node->id))
        TEXT_SET(warning->text, "%s is down, and is given nothing; start it, and run this again",
                 node->name);
    else if (node != NULL)
        TEXT_SET(warning->text,
                 "%s is given no volume to own, as some host, node or the store has no path to "
                 "it; connect them, and run this again",
                 node->name);
    else if (partial)
        TEXT_SET(warning->text, "this is as much as one run plans; run it again once it has ended");
}

bool rebalance_draft(const struct outlook *outlook, const struct uuid *seed,
                     struct cluster_map *draft, struct rebalance_report *report,
                     struct problem *warning, struct problem *problem)
{
    *report = (struct rebalance_report){.under_way = rebalance_is_under_way(draft)};
    if (report->under_way)
        return true;
    uint32_t moves_max = moves_with_room(draft);
    if (moves_max == 0)
        return refuse(problem, "the cluster map is as large as the store allows; let rebuilds end, "
                               "or delete a volume");
    struct balance *balance = balance_create(outlook);
    report->partial = !balance_members(balance, moves_max);
    report->partial |= !balance_homes(balance);
    explain(balance, report->partial, warning);

    struct generator dice[2];
    static_assert(sizeof(dice) == sizeof(*seed), "a UUID seeds two generators");
    memcpy(dice, seed, sizeof(dice));
    for (uint32_t i = 0; i < balance->tenants_count; i++) {
        const struct tenant *tenant = &balance->tenants[i];
        enact(tenant, dice, draft, &draft->volumes[tenant->volume - outlook->map->volumes]);
    }
    balance_destroy(balance);
    return true;
}

bool rebalance_stop(struct cluster_map *draft, struct problem *problem)
{
    if (!rebalance_is_under_way(draft))
        return refuse(problem, "no rebalance is under way; see braid status");
    for (uint32_t i = 0; i < draft->volumes_count; i++)
        rebalance_abandon(&draft->volumes[i]);
    return true;
}

void rebalance_advance(const struct cluster_map *draft, struct map_volume *volume,
                       uint32_t promoted)
{
    if ((volume->rebalancing & promoted) != 0)
        COVER("member rebalanced");
    volume->rebalancing &= ~promoted;
    if (volume->rebalancing != 0 || volume->next_home == 0)
        return;
    if (map_node(draft, volume->next_home) != NULL && duty_serves(draft, volume->next_home))
        volume->home = volume->next_home;
    volume->next_home = 0;
}

struct drive_usage *rebalance_usage_without(const struct cluster_map *map,
                                            const struct drive_usage *usage)
{
    struct drive_usage *rest = allocate(map->drives_count, sizeof(*rest));
    memcpy(rest, usage, map->drives_count * sizeof(*rest));
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        EACH_BIT (role, volume_exists(volume) ? volume->rebalancing : 0) {
            const struct map_drive *drive = map_member_drive(map, volume, newcomer_slot(role));
            rest[drive - map->drives].members--;
            rest[drive - map->drives].newcomers--;
            rest[drive - map->drives].segments -= drive_segments_for(drive, &volume->spec.layout);
        }
    }
    return rest;
}

static void list_members(const struct cluster_map *map, const struct map_volume *volume,
                         struct rebalance_report *report)
{
    EACH_BIT (role, volume->rebalancing) {
        if (report->members_count == REBALANCE_MOVES_MAX)
            return;
        struct rebalance_move *move = RECORD_APPEND(report, members);
        TEXT_SET(move->volume, "%s", volume->spec.name);
        map_drive_name(map, map_member_drive(map, volume, role), move->from);
        map_drive_name(map, map_member_drive(map, volume, newcomer_slot(role)), move->to);
        move->bytes = layout_share_bytes(&volume->spec.layout);
        report->bytes += move->bytes;
    }
}

void rebalance_list(const struct outlook *outlook, const struct cluster_map *map,
                    struct rebalance_report *report)
{
    bool may_own[NODES_MAX + 1] = {0};
    balance_find_owners(outlook, may_own);
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        if (!volume_is_shown(volume))
            continue;
        list_members(map, volume, report);
        uint16_t home = volume->next_home != 0 ? volume->next_home : volume->home;
        if (home == volume->owner || !may_own[home] || volume->spec.source.node[0] != '\0')
            continue;
        struct rebalance_move *move = RECORD_APPEND(report, owners);
        TEXT_SET(move->volume, "%s", volume->spec.name);
        TEXT_SET(move->from, "%s", map_node_name(map, volume->owner));
        TEXT_SET(move->to, "%s", map_node_name(map, home));
    }
}

void rebalance_preview(const struct outlook *outlook, struct admin_reply *reply)
{
    struct cluster_map draft;
    struct problem warning = {0};
    struct problem problem = {0};
    record_copy(cluster_map_schema(), &draft, outlook->map);
    if (rebalance_draft(outlook, &draft.uuid, &draft, &reply->rebalance, &warning, &problem))
        rebalance_list(outlook, &draft, &reply->rebalance);
    TEXT_SET(reply->warning, "%s", warning.text);
    TEXT_SET(reply->error, "%s", problem.text);
    record_free(cluster_map_schema(), &draft);
}
