#include "cluster/failover.h"

#include "cluster/duty.h"
#include "cluster/objectives.h"

#define LAPSE_NS (100 * MILLISECOND_NS)
#define HEALING_NS (2 * SECOND_NS)

void failover_begin(struct failover_round *round, const struct outlook *outlook, uint64_t now_ns)
{
    *round = (struct failover_round){.outlook = outlook, .now_ns = now_ns};
    for (uint32_t i = 0; i < outlook->map->volumes_count; i++)
        if (volume_is_shown(&outlook->map->volumes[i]))
            round->loads[outlook->map->volumes[i].owner]++;
}

/* Only the members know which of a role's two holds it. */
static bool may_suffice(const struct map_volume *volume, slot_set slots)
{
    return roles_suffice(layout_grouping(&volume->spec.layout), roles_in(slots));
}

static bool could_own(const struct outlook *outlook, uint16_t node, const struct map_volume *volume,
                      const struct member_sites *sites, uint32_t members_min)
{
    uint16_t pinned = objectives_pinned_node(outlook->map, volume);
    if (node == volume->owner || (pinned != 0 && node != pinned) ||
        !outlook_staying(outlook, node) || outlook->reports[node].store_lost)
        return false;
    slot_set reach = outlook_reach_of_sites(outlook, node, sites);
    return count_bits(reach) >= members_min && may_suffice(volume, reach);
}

static bool can_own(const struct outlook *outlook, uint16_t node, const struct map_volume *volume,
                    const struct member_sites *sites, uint32_t members_min)
{
    return duty_serves(outlook->map, node) && could_own(outlook, node, volume, sites, members_min);
}

/*
 * The lowest goes first: the home, then nodes that hold no member, then the least loaded. Those
 * that hosts do not reach go last. For a local copy, it is better to hold a member.
 */
static uint64_t precedence(const struct failover_round *round, uint16_t node,
                           const struct map_volume *volume, const struct member_sites *sites)
{
    uint64_t away = node != volume->home;
    uint64_t unsuited = sites_have_holder_on(sites, node) != volume->spec.objectives.local_copy;
    uint64_t cut = round->outlook->reports[node].frontend_cut;
    return cut << 34 | away << 33 | unsuited << 32 | (uint64_t)round->loads[node] << 16 | node;
}

struct succession {
    uint16_t first; /* or 0 */
    bool includes_self;
    uint32_t own_rank;
};

/* Among the nodes that have that order. */
static struct succession rank_successors(struct failover_round *round,
                                         const struct map_volume *volume, uint32_t members_min,
                                         enum node_order order)
{
    const struct outlook *outlook = round->outlook;
    struct member_sites sites = outlook_sites(outlook, volume);
    struct succession line = {0};
    if (count_bits(sites.offered) < members_min || !may_suffice(volume, sites.offered))
        return line;
    uint64_t own = precedence(round, outlook->self, volume, &sites);
    uint64_t best = UINT64_MAX;
    for (uint32_t i = 0; i < outlook->map->nodes_count; i++) {
        uint16_t node = outlook->map->nodes[i].id;
        uint64_t theirs = precedence(round, node, volume, &sites);
        if (theirs > MAX(own, best) || outlook->map->nodes[i].duty.order != order ||
            !could_own(outlook, node, volume, &sites, members_min))
            continue;
        line.includes_self |= node == outlook->self;
        line.own_rank += theirs < own;
        if (theirs < best) {
            best = theirs;
            line.first = node;
        }
    }
    round->loads[line.first]++;
    return line;
}

/* A move, with its wait in place of a time. */
struct wish {
    enum move_reason reason;
    uint16_t to;
    uint64_t wait_ns;
};

static struct wish succeed(struct failover_round *round, const struct map_volume *volume,
                           enum move_reason reason, uint64_t wait_ns, uint32_t members_min)
{
    struct succession line = rank_successors(round, volume, members_min, NODE_ORDER_SERVE);
    /* Rather than leave the volume offline, a drained node that still runs steps in. */
    if (line.first == 0 && members_min == 0)
        line = rank_successors(round, volume, 0, NODE_ORDER_DRAIN);
    if (volume->owner == round->outlook->self && line.first != 0)
        return (struct wish){reason, line.first, wait_ns};
    if (line.includes_self)
        return (struct wish){reason, round->outlook->self, wait_ns + line.own_rank * RANK_WAIT_NS};
    return (struct wish){.reason = MOVE_NONE};
}

/* It cannot start the volume, or cannot record the stamp that the volume waits for. */
static bool owner_lacks_store(const struct outlook *outlook, const struct map_volume *volume)
{
    const struct peer_report *owner = &outlook->reports[volume->owner];
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    if (report == NULL)
        return owner->store_lost;
    return report->wait == WAIT_STORE &&
           (owner->store_lost || owner->store_write_error_number != 0);
}

/*
 * Such an owner reaches all that any node does. That spares a look at the members of each volume
 * that is starting, which at times is every one.
 */
static bool is_well_connected(struct failover_round *round, uint16_t owner)
{
    if (round->connections[owner] == CONNECTIONS_UNKNOWN)
        round->connections[owner] =
            outlook_in_touch_with_all(round->outlook, owner) ? CONNECTIONS_WHOLE : CONNECTIONS_CUT;
    return round->connections[owner] == CONNECTIONS_WHOLE;
}

/*
 * A successor must surely reach enough members, and more than the owner possibly does if those are
 * enough too. So a volume that nobody can serve comes to rest, however the nodes' outlooks differ.
 * The owner gets the first chance to hand over.
 */
static struct wish relieve(struct failover_round *round, const struct map_volume *volume)
{
    const struct outlook *outlook = round->outlook;
    if (is_well_connected(round, volume->owner) && !owner_lacks_store(outlook, volume))
        return (struct wish){.reason = MOVE_NONE};
    slot_set reach = outlook_reach_at_most(outlook, volume->owner, volume);
    bool hopeless = owner_lacks_store(outlook, volume) || !may_suffice(volume, reach);
    uint32_t members_min = hopeless ? 0 : count_bits(reach) + 1;
    uint64_t wait_ns = volume->owner == outlook->self ? STUCK_WAIT_NS : STUCK_WAIT_NS + SECOND_NS;
    return succeed(round, volume, MOVE_OWNER_STUCK, wait_ns, members_min);
}

static bool has_host(const struct peer_report *report, uint64_t host)
{
    for (uint32_t i = 0; i < report->hosts_count; i++)
        if (report->hosts[i] == host)
            return true;
    return false;
}

static bool home_is_ready(const struct outlook *outlook, const struct map_volume *volume)
{
    if (volume->home == volume->owner)
        return false;
    struct member_sites sites = outlook_sites(outlook, volume);
    if (!can_own(outlook, volume->home, volume, &sites, 0) ||
        outlook->reports[volume->home].frontend_cut ||
        !outlook_hears(outlook, volume->home, volume->owner))
        return false;
    slot_set reach = outlook_reach(outlook, volume->owner, volume);
    if ((reach & ~outlook_reach(outlook, volume->home, volume)) != 0)
        return false;
    const struct peer_report *owner = &outlook->reports[volume->owner];
    for (uint32_t i = 0; i < owner->hosts_count; i++)
        if (!has_host(&outlook->reports[volume->home], owner->hosts[i]))
            return false;
    return true;
}

/* Of the nodes that would serve the hosts better: the most hosts, and then the most members. */
static struct wish follow_hosts(struct failover_round *round, const struct map_volume *volume,
                                const struct move_memory *memory)
{
    const struct outlook *outlook = round->outlook;
    uint64_t since_ns = volume->stranding_epoch == volume->epoch ? memory->epoch_ns : 0;
    struct wish wish = {.reason = MOVE_NONE};
    uint64_t best = UINT64_MAX;
    struct member_sites sites = outlook_sites(outlook, volume);
    for (uint32_t i = 0; i < outlook->map->nodes_count; i++) {
        uint16_t node = outlook->map->nodes[i].id;
        if (!can_own(outlook, node, volume, &sites, 0) ||
            !host_roll_prefers(outlook, node, volume->spec.nsid, since_ns, round->now_ns))
            continue;
        uint64_t hosts_short = NODE_HOSTS_MAX - outlook->reports[node].hosts_count;
        uint64_t members_short = SLOTS_MAX - count_bits(outlook_reach(outlook, node, volume));
        uint64_t rank =
            hosts_short << 48 | members_short << 40 | precedence(round, node, volume, &sites);
        if (rank < best)
            wish = (struct wish){MOVE_OWNER_UNREACHED, node, 0};
        best = MIN(best, rank);
    }
    round->loads[wish.to]++;
    return wish;
}

/* A member more is not worth the hosts, who would only draw the volume back. */
static struct wish regain_members(struct failover_round *round, const struct map_volume *volume)
{
    struct wish wish = relieve(round, volume);
    return round->outlook->reports[wish.to].frontend_cut ? (struct wish){.reason = MOVE_NONE}
                                                         : wish;
}

static bool is_cut_from_member(const struct outlook *outlook, const struct map_volume *volume)
{
    if (outlook->reports[volume->owner].cut_from_count == 0)
        return false;
    EACH_BIT (slot, layout_slots(&volume->spec.layout)) {
        uint16_t holder = map_member_drive(outlook->map, volume, slot)->node;
        if (outlook_staying(outlook, holder) && outlook_cut_from(outlook, volume->owner, holder))
            return true;
    }
    return false;
}

/*
 * Across a split, each side takes the other for dead, and the members of a mirror can suffice on
 * both. Only a majority then insists on the volume, so that it comes to rest.
 */
static uint64_t wait_for_silent_owner(const struct outlook *outlook,
                                      const struct move_memory *memory)
{
    uint32_t nodes = outlook->map->nodes_count;
    uint32_t side = 0;
    for (uint32_t i = 0; i < nodes; i++)
        side += outlook_hears(outlook, outlook->map->nodes[i].id, outlook->self);
    if (memory->contested)
        return 2 * side > nodes ? RECLAIM_WAIT_NS : CONCEDE_WAIT_NS;
    return 2 * side < nodes ? OUTNUMBERED_WAIT_NS : 0;
}

static struct wish step_back(struct failover_round *round, const struct map_volume *volume)
{
    uint16_t to = rank_successors(round, volume, 0, NODE_ORDER_SERVE).first;
    return to != 0 && !round->outlook->reports[to].frontend_cut
               ? (struct wish){MOVE_OWNER_DRAINED, to, FAILBACK_WAIT_NS}
               : (struct wish){.reason = MOVE_NONE};
}

static struct wish wish_for(struct failover_round *round, const struct map_volume *volume,
                            const struct move_memory *memory)
{
    const struct outlook *outlook = round->outlook;
    const struct wish none = {.reason = MOVE_NONE};
    if (!outlook_staying(outlook, outlook->self) || outlook->reports[outlook->self].store_lost)
        return none;
    if (outlook_agreed_down(outlook, volume->owner))
        return succeed(round, volume, MOVE_OWNER_DOWN, wait_for_silent_owner(outlook, memory), 0);
    if (outlook->liveness[volume->owner] != LIVENESS_UP)
        return none;
    if (outlook->reports[volume->owner].leaving)
        return outlook_running(outlook, volume->owner, volume) != NULL
                   ? none
                   : succeed(round, volume, MOVE_OWNER_LEAVING, LEAVE_WAIT_NS, 0);
    if (!outlook_serving(outlook, volume))
        return relieve(round, volume);
    if (volume->owner == outlook->self && !duty_serves(outlook->map, outlook->self))
        return step_back(round, volume);
    if (volume->owner == outlook->self && outlook->reports[outlook->self].frontend_cut) {
        struct wish wish = follow_hosts(round, volume, memory);
        if (wish.reason != MOVE_NONE)
            return wish;
    }
    if (volume->owner == outlook->self && home_is_ready(outlook, volume))
        return (struct wish){MOVE_HOME, volume->home, memory->failback_wait_ns};
    if (volume->owner == outlook->self && is_cut_from_member(outlook, volume))
        return regain_members(round, volume);
    return none;
}

static void note_owner(const struct outlook *outlook, const struct map_volume *volume,
                       struct move_memory *memory)
{
    bool seized = memory->owner != 0 && outlook->liveness[memory->owner] == LIVENESS_UP &&
                  volume->owner != memory->owner && volume->handed_over_by == 0;
    memory->contested =
        (memory->contested || seized) && outlook->liveness[volume->owner] == LIVENESS_DOWN;
    memory->owner = volume->owner;
}

/* A volume that comes back soon after it was sent home stays for longer each time. */
static void note_epoch(const struct failover_round *round, const struct map_volume *volume,
                       struct move_memory *memory)
{
    memory->epoch = volume->epoch;
    memory->epoch_ns = round->now_ns;
    memory->reason = MOVE_NONE;
    if (volume->owner != round->outlook->self)
        return;
    bool flapped = memory->failback_ns != 0 && round->now_ns - memory->failback_ns < FLAP_WINDOW_NS;
    memory->failback_wait_ns =
        flapped ? MIN(2 * memory->failback_wait_ns, FAILBACK_WAIT_MAX_NS) : FAILBACK_WAIT_NS;
}

/*
 * A host that connects to one node after another interrupts a reason for a moment, which does not
 * restart its wait. If an owner has long been down and a takeover only now becomes possible, the
 * network is healing or the cluster is starting, and the owner may be about to follow.
 */
static void note_reason(const struct failover_round *round, const struct map_volume *volume,
                        enum move_reason reason, struct move_memory *memory)
{
    uint64_t now_ns = round->now_ns;
    bool lapsed = memory->lapsed_ns != 0 && now_ns - memory->lapsed_ns > LAPSE_NS;
    memory->lapsed_ns = 0;
    if (reason == memory->reason && !lapsed)
        return;
    bool healing = reason == MOVE_OWNER_DOWN &&
                   now_ns - round->outlook->liveness_since_ns[volume->owner] > HEALING_NS;
    memory->reason = reason;
    memory->since_ns = now_ns + (healing ? HEALING_NS : 0);
}

struct move failover_plan(struct failover_round *round, const struct map_volume *volume,
                          struct move_memory *memory)
{
    note_owner(round->outlook, volume, memory);
    if (memory->epoch != volume->epoch)
        note_epoch(round, volume, memory);
    struct wish wish = wish_for(round, volume, memory);
    if (wish.reason == MOVE_NONE) {
        if (memory->lapsed_ns == 0)
            memory->lapsed_ns = round->now_ns;
        return (struct move){.reason = MOVE_NONE};
    }
    note_reason(round, volume, wish.reason, memory);
    struct move move = {wish.reason, wish.to, memory->since_ns + wish.wait_ns};
    if (move.reason == MOVE_HOME && move.due_ns <= round->now_ns)
        memory->failback_ns = round->now_ns;
    return move;
}
