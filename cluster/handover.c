#include "cluster/handover.h"

#include "cluster/duty.h"
#include "cluster/objectives.h"

void handover_begin(struct handover *handover, const struct outlook *outlook, uint16_t from)
{
    *handover = (struct handover){.outlook = outlook, .from = from};
    for (uint32_t i = 0; i < outlook->map->volumes_count; i++)
        handover->loads[outlook->map->volumes[i].owner] +=
            volume_is_shown(&outlook->map->volumes[i]);
}

static bool can_serve(const struct handover *handover, uint16_t node,
                      const struct map_volume *volume, const struct member_sites *sites,
                      uint32_t usable_roles)
{
    const struct outlook *outlook = handover->outlook;
    uint16_t pinned = objectives_pinned_node(outlook->map, volume);
    return node != handover->from && (pinned == 0 || node == pinned) &&
           duty_serves(outlook->map, node) && outlook_staying(outlook, node) &&
           !outlook->reports[node].store_lost &&
           roles_suffice(layout_grouping(&volume->spec.layout),
                         roles_in(outlook_reach_of_sites(outlook, node, sites)) & usable_roles);
}

static bool has_host(const struct peer_report *report, uint64_t host)
{
    for (uint32_t i = 0; i < report->hosts_count; i++)
        if (report->hosts[i] == host)
            return true;
    return false;
}

static bool check_hosts(const struct outlook *outlook, uint16_t from, uint16_t to,
                        struct problem *problem)
{
    const struct peer_report *owner = &outlook->reports[from];
    for (uint32_t i = 0; i < owner->hosts_count; i++) {
        if (has_host(&outlook->reports[to], owner->hosts[i]))
            continue;
        const char *name = outlook_host_name(outlook, owner->hosts[i]);
        return refuse(problem, "%s%s has no path to %s; connect it there",
                      name != NULL ? "host " : "a connected host", name != NULL ? name : "",
                      map_node(outlook->map, to)->name);
    }
    return true;
}

/* The lowest goes first, as in a failover. */
static uint64_t precedence(const struct handover *handover, uint16_t node,
                           const struct map_volume *volume, const struct member_sites *sites)
{
    uint64_t away = node != volume->home;
    uint64_t unsuited = sites_have_holder_on(sites, node) != volume->spec.objectives.local_copy;
    return away << 33 | unsuited << 32 | (uint64_t)handover->loads[node] << 16 | node;
}

uint16_t handover_pick(struct handover *handover, const struct map_volume *volume,
                       uint32_t usable_roles, struct problem *problem)
{
    const struct outlook *outlook = handover->outlook;
    struct problem lack = {"no other node in service reaches enough of its members; see braid "
                           "status"};
    struct member_sites sites = outlook_sites(outlook, volume);
    uint64_t best = UINT64_MAX;
    for (uint32_t i = 0; i < outlook->map->nodes_count; i++) {
        uint16_t node = outlook->map->nodes[i].id;
        uint64_t rank = precedence(handover, node, volume, &sites);
        if (rank < best && can_serve(handover, node, volume, &sites, usable_roles) &&
            check_hosts(outlook, volume->owner, node, &lack))
            best = rank;
    }
    if (best == UINT64_MAX) {
        refuse(problem, "no node can take volume %s over: %s", volume->spec.name, lack.text);
        return 0;
    }
    handover->loads[(uint16_t)best]++;
    return (uint16_t)best;
}
