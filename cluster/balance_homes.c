/* Gives each node as many homes as the next, as far as rule 1 lets it. That moves no data. */
#include "cluster/balance.h"
#include "cluster/duty.h"

enum {
    WORK_MAX = 4000000 /* pairs of a volume and a node looked at: this runs on a reactor */
};

struct homing {
    struct balance *balance;
    uint64_t work;
    uint32_t homes[NODES_MAX + 1];
    bool stuck[NODES_MAX + 1]; /* no chain of volumes leads from it to a node with two fewer */

    /* Of one search for a chain: the nodes that it has reached, and by which volume's move. */
    uint32_t reached_count;
    uint16_t reached[NODES_MAX];
    struct tenant *by[NODES_MAX + 1];
};

static int compare_hosts(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static uint32_t count_hosts(const struct outlook *outlook)
{
    uint64_t *hosts = NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < outlook->map->nodes_count; i++) {
        const struct peer_report *report = outlook_report(outlook, outlook->map->nodes[i].id);
        if (report == NULL || report->hosts_count == 0)
            continue;
        hosts = reallocate(hosts, count + report->hosts_count, sizeof(*hosts));
        memcpy(hosts + count, report->hosts, report->hosts_count * sizeof(*hosts));
        count += report->hosts_count;
    }
    if (count > 0)
        qsort(hosts, count, sizeof(*hosts), compare_hosts);
    uint32_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        distinct += i == 0 || hosts[i] != hosts[i - 1];
    free(hosts);
    return distinct;
}

void balance_find_owners(const struct outlook *outlook, bool may_own[NODES_MAX + 1])
{
    uint32_t hosts = count_hosts(outlook);
    for (uint32_t i = 0; i < outlook->map->nodes_count; i++) {
        uint16_t node = outlook->map->nodes[i].id;
        const struct peer_report *report = &outlook->reports[node];
        may_own[node] = duty_serves(outlook->map, node) && outlook_staying(outlook, node) &&
                        !report->store_lost && !report->frontend_cut &&
                        report->hosts_count >= hosts && outlook_in_touch_with_all(outlook, node);
    }
}

static void rehome(struct homing *homing, struct tenant *tenant, uint16_t node)
{
    homing->homes[tenant->home]--;
    homing->homes[node]++;
    tenant->home = node;
}

static void mend_rule_1(struct homing *homing, struct tenant *tenant)
{
    const struct balance *balance = homing->balance;
    if (tenant->rooted || balance_is_clear_home(balance, tenant, &tenant->seating, tenant->home))
        return;
    uint16_t best = 0;
    for (uint32_t i = 0; i < balance->map->nodes_count; i++) {
        uint16_t node = balance->map->nodes[i].id;
        if ((best == 0 || homing->homes[node] < homing->homes[best]) &&
            balance_is_clear_home(balance, tenant, &tenant->seating, node))
            best = node;
    }
    if (best != 0)
        rehome(homing, tenant, best);
}

/* After mend_rule_1(), a home holds members only if every other one would. */
static void reach_by(struct homing *homing, struct tenant *tenant)
{
    const struct balance *balance = homing->balance;
    uint32_t held = balance_members_on(balance, tenant, &tenant->seating, tenant->home);
    for (uint32_t i = 0; i < balance->map->nodes_count; i++) {
        uint16_t node = balance->map->nodes[i].id;
        if (homing->by[node] != NULL || node == homing->reached[0] || !balance->may_own[node] ||
            balance_members_on(balance, tenant, &tenant->seating, node) > held)
            continue;
        homing->by[node] = tenant;
        homing->reached[homing->reached_count++] = node;
    }
    homing->work += balance->map->nodes_count;
}

/* Breadth first, so that the chain is short. Returns its end, or 0. */
static uint16_t find_chain(struct homing *homing, uint16_t start)
{
    struct balance *balance = homing->balance;
    memset(homing->by, 0, sizeof(homing->by));
    homing->reached[0] = start;
    homing->reached_count = 1;
    for (uint32_t next = 0; next < homing->reached_count && homing->work < WORK_MAX; next++) {
        for (uint32_t i = 0; i < balance->tenants_count; i++)
            if (balance->tenants[i].home == homing->reached[next] && !balance->tenants[i].rooted)
                reach_by(homing, &balance->tenants[i]);
        uint16_t end = start;
        for (uint32_t i = 0; i < homing->reached_count; i++)
            if (homing->homes[homing->reached[i]] < homing->homes[end])
                end = homing->reached[i];
        homing->work += balance->tenants_count + homing->reached_count;
        if (homing->homes[end] + 2 <= homing->homes[start])
            return end;
    }
    return 0;
}

/* Of the nodes that may have a home to give. 0 if there is none. */
static uint16_t busiest_node(const struct homing *homing)
{
    const struct balance *balance = homing->balance;
    uint16_t busiest = 0;
    uint32_t fewest = VOLUMES_MAX;
    for (uint32_t i = 0; i < balance->map->nodes_count; i++) {
        uint16_t node = balance->map->nodes[i].id;
        if (balance->may_own[node])
            fewest = MIN(fewest, homing->homes[node]);
        if (!homing->stuck[node] && homing->homes[node] > homing->homes[busiest])
            busiest = node;
    }
    return homing->homes[busiest] >= fewest + 2 ? busiest : 0;
}

bool balance_homes(struct balance *balance)
{
    struct homing homing = {.balance = balance};
    for (uint32_t i = 0; i < balance->map->volumes_count; i++)
        homing.homes[balance->map->volumes[i].home] += volume_is_shown(&balance->map->volumes[i]);
    for (uint32_t i = 0; i < balance->tenants_count; i++)
        mend_rule_1(&homing, &balance->tenants[i]);
    for (uint16_t start; homing.work < WORK_MAX && (start = busiest_node(&homing)) != 0;) {
        uint16_t node = find_chain(&homing, start);
        homing.stuck[start] = node == 0;
        while (node != 0 && node != start) {
            uint16_t from = homing.by[node]->home;
            rehome(&homing, homing.by[node], node);
            node = from;
        }
    }
    return homing.work < WORK_MAX;
}
