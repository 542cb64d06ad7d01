#include "cluster/placement.h"

#include "cluster/fitness.h"

struct placement {
    const struct outlook *outlook;
    const struct cluster_map *map;
    const struct volume_create *request;
    const struct volume_spec *spec;
    struct grouping grouping;
    struct drive_usage *usage;
    uint32_t node_members[NODES_MAX + 1];
    uint32_t node_homes[NODES_MAX + 1];
    uint32_t count;
    const struct map_drive *chosen[MEMBERS_MAX];
};

static const struct drive_usage *usage_of(const struct placement *plan,
                                          const struct map_drive *drive)
{
    return &plan->usage[drive - plan->map->drives];
}

static enum fitness judge(const struct placement *plan, const struct map_drive *drive)
{
    return drive->spare ? UNFIT_SPARE
                        : fitness_of(plan->outlook, plan->spec, drive, usage_of(plan, drive));
}

static bool is_chosen(const struct placement *plan, const struct map_drive *drive)
{
    for (uint32_t i = 0; i < plan->count; i++)
        if (plan->chosen[i] == drive)
            return true;
    return false;
}

/* A bit per chosen drive that shares a failure domain with this one. */
static uint32_t chosen_beside(const struct placement *plan, const struct map_drive *drive)
{
    uint32_t chosen = 0;
    for (uint32_t i = 0; i < plan->count; i++)
        if (same_domain(plan->map, failure_domain_of(plan->spec), plan->chosen[i], drive))
            chosen |= bit_of(i);
    return chosen;
}

/* The same for the target of a network drive. */
static uint32_t chosen_on_target(const struct placement *plan, const struct map_drive *drive)
{
    uint32_t chosen = 0;
    for (uint32_t i = 0; drive->remote.host != 0 && i < plan->count; i++)
        if (same_target(failure_domain_of(plan->spec), plan->chosen[i], drive))
            chosen |= bit_of(i);
    return chosen;
}

/* Of all groups together: see deal_roles(). */
static bool domain_is_full(const struct placement *plan, const struct map_drive *drive)
{
    return MAX(count_bits(chosen_beside(plan, drive)), count_bits(chosen_on_target(plan, drive))) >=
           plan->grouping.groups * domain_members_max(&plan->spec->layout);
}

static uint32_t chosen_on(const struct placement *plan, uint16_t node)
{
    uint32_t members = 0;
    for (uint32_t i = 0; i < plan->count; i++)
        members += plan->chosen[i]->node == node;
    return members;
}

/* Spreads this volume over domains and nodes, then all volumes over drives and nodes. */
static bool is_better_drive(const struct placement *plan, const struct map_drive *a,
                            const struct map_drive *b)
{
    const uint64_t costs[][2] = {
        {count_bits(chosen_beside(plan, a)), count_bits(chosen_beside(plan, b))},
        {count_bits(chosen_on_target(plan, a)), count_bits(chosen_on_target(plan, b))},
        {chosen_on(plan, a->node), chosen_on(plan, b->node)},
        {usage_of(plan, a)->members, usage_of(plan, b)->members},
        {plan->node_members[a->node], plan->node_members[b->node]},
        {drive_free_bytes(b, usage_of(plan, b)), drive_free_bytes(a, usage_of(plan, a))},
    };
    return is_cheaper_drive(plan->map, a, b, costs, COUNT_OF(costs));
}

/* The local copies are picked first, and nothing else is picked on the owner. */
static bool suits_turn(const struct placement *plan, const struct map_drive *drive, uint16_t owner)
{
    if (owner != 0 && plan->spec->objectives.local_copy && plan->count < plan->grouping.groups)
        return drive_is_inside(drive, owner);
    return drive->node != owner;
}

/*
 * The rules only cap domains, so picking greedily finds a placement whenever there is one. Targets
 * cut across domains, and with them it may miss one, which --drives can then give. With an
 * `owner` of 0, any node will do.
 */
static bool pick_drives(struct placement *plan, uint16_t owner)
{
    for (plan->count = 0; plan->count < plan->spec->layout.members_count; plan->count++) {
        const struct map_drive *best = NULL;
        for (uint32_t i = 0; i < plan->map->drives_count; i++) {
            const struct map_drive *drive = &plan->map->drives[i];
            if (suits_turn(plan, drive, owner) && judge(plan, drive) == FIT &&
                !is_chosen(plan, drive) && !domain_is_full(plan, drive) &&
                (best == NULL || is_better_drive(plan, drive, best)))
                best = drive;
        }
        if (best == NULL)
            return false;
        plan->chosen[plan->count] = best;
    }
    return true;
}

/* Deals the picked drives to the groups in turn, domain by domain, so each group keeps rule 2. */
static void deal_roles(struct placement *plan)
{
    const struct grouping grouping = plan->grouping;
    const struct map_drive *by_role[MEMBERS_MAX] = {NULL};
    uint32_t turn = 0;
    for (uint32_t left = bits_below(plan->count); left != 0;) {
        uint32_t domain = chosen_beside(plan, plan->chosen[first_bit(left)]);
        EACH_BIT (i, domain) {
            by_role[turn % grouping.groups * grouping.members + turn / grouping.groups] =
                plan->chosen[i];
            turn++;
        }
        left &= ~domain;
    }
    memcpy(plan->chosen, by_role, sizeof(by_role));
}

/* The roles whose group has too many members in their domain, or on their target. */
static uint32_t crowded_roles(const struct placement *plan)
{
    uint32_t roles = 0;
    for (uint32_t role = 0; role < plan->count; role++) {
        uint32_t group = group_of(plan->grouping, role);
        if (MAX(count_bits(chosen_beside(plan, plan->chosen[role]) & group),
                count_bits(chosen_on_target(plan, plan->chosen[role]) & group)) >
            domain_members_max(&plan->spec->layout))
            roles |= bit_of(role);
    }
    return roles;
}

static void swap_roles(struct placement *plan, uint32_t a, uint32_t b)
{
    const struct map_drive *drive = plan->chosen[a];
    plan->chosen[a] = plan->chosen[b];
    plan->chosen[b] = drive;
}

/* Having been picked first, they were dealt first. */
static bool is_local_copy(const struct placement *plan, uint32_t role)
{
    return plan->spec->objectives.local_copy && role % plan->grouping.members == 0;
}

static bool swap_for_the_better(struct placement *plan, uint32_t crowded)
{
    EACH_BIT (role, crowded)
        for (uint32_t other = 0; other < plan->count; other++) {
            if (is_local_copy(plan, role) || is_local_copy(plan, other))
                continue;
            swap_roles(plan, role, other);
            if (count_bits(crowded_roles(plan)) < count_bits(crowded))
                return true;
            swap_roles(plan, role, other);
        }
    return false;
}

/* Dealing knows nothing of targets. */
static bool part_targets(struct placement *plan, struct problem *problem)
{
    for (uint32_t crowded; (crowded = crowded_roles(plan)) != 0;)
        if (!swap_for_the_better(plan, crowded))
            return refuse(
                problem,
                "no placement was found in which every NVMe-oF target keeps rule 2; give --drives");
    return true;
}

/* Among the drives that would have helped, one with the commonest flaw; or NULL. */
static const struct map_drive *typical_unfit_drive(const struct placement *plan)
{
    uint32_t counts[FITNESS_COUNT] = {0};
    enum fitness commonest = FIT;
    const struct map_drive *example = NULL;
    for (uint32_t i = 0; i < plan->map->drives_count; i++) {
        const struct map_drive *drive = &plan->map->drives[i];
        enum fitness fitness = judge(plan, drive);
        if (fitness > UNFIT_TIER && !domain_is_full(plan, drive) &&
            ++counts[fitness] > counts[commonest]) {
            commonest = fitness;
            example = drive;
        }
    }
    return example;
}

static bool could_take_more(const struct placement *plan)
{
    for (uint32_t i = 0; i < plan->map->drives_count; i++)
        if (!is_chosen(plan, &plan->map->drives[i]) && judge(plan, &plan->map->drives[i]) == FIT)
            return true;
    return false;
}

static bool is_limited_by_target(const struct placement *plan)
{
    for (uint32_t i = 0; i < plan->map->drives_count; i++) {
        const struct map_drive *drive = &plan->map->drives[i];
        if (!is_chosen(plan, drive) && judge(plan, drive) == FIT &&
            count_bits(chosen_on_target(plan, drive)) > count_bits(chosen_beside(plan, drive)))
            return true;
    }
    return false;
}

/* After pick_drives() failed. */
static bool refuse_too_few(const struct placement *plan, struct problem *problem)
{
    const struct layout *layout = &plan->spec->layout;
    const char *domain =
        is_limited_by_target(plan) ? "target" : failure_domain_name(failure_domain_of(plan->spec));
    bool ruled_out = could_take_more(plan);
    struct problem cause;
    if (ruled_out)
        refuse(&cause,
               "rule 2 (no %s holds more than %u of the members%s) leaves room for %u of %u",
               domain, layout->parity, plan->grouping.groups > 1 ? " of a mirror" : "", plan->count,
               layout->members_count);
    else
        refuse(&cause, "it needs %u drives, and %u can take a member", layout->members_count,
               plan->count);

    const struct map_drive *example = typical_unfit_drive(plan);
    const char *fewer = layout->level == RAID_1 ? "--parity" : "--data";
    if (example != NULL) {
        refuse_unfit(plan->map, plan->spec, example, judge(plan, example), problem);
        return refuse(problem, "%s: %s",
                      plan->count == 0 ? "no drive can take a member" : cause.text, problem->text);
    }
    if (!ruled_out)
        return refuse(problem, "%s; add drives, or lower %s", cause.text, fewer);
    return refuse(problem, "%s; add a %s, lower %s, or accept the risk with --failure-domain drive",
                  cause.text, domain, fewer);
}

static bool take_drive(struct placement *plan, const char *name, struct problem *problem)
{
    const struct map_drive *drive = map_find_drive(plan->map, name, problem);
    if (drive == NULL)
        return false;
    if (is_chosen(plan, drive))
        return refuse(problem, "--drives lists %s twice; give each member its own drive", name);
    if (judge(plan, drive) != FIT)
        return refuse_unfit(plan->map, plan->spec, drive, judge(plan, drive), problem);
    uint32_t group = group_of(plan->grouping, plan->count);
    uint32_t most = domain_members_max(&plan->spec->layout);
    bool domain_full = count_bits(chosen_beside(plan, drive) & group) >= most;
    if (domain_full || count_bits(chosen_on_target(plan, drive) & group) >= most) {
        refuse_unfit(plan->map, plan->spec, drive, domain_full ? UNFIT_DOMAIN : UNFIT_TARGET,
                     problem);
        return refuse(problem, "%s, or accept the risk with --failure-domain drive", problem->text);
    }
    plan->chosen[plan->count++] = drive;
    return true;
}

static bool take_drives(struct placement *plan, struct problem *problem)
{
    const struct volume_create *request = plan->request;
    uint32_t needed = plan->spec->layout.members_count;
    if (request->drives_count != needed)
        return refuse(problem,
                      "--drives lists %u drives for %u members; list %u, or change --data or "
                      "--parity",
                      request->drives_count, needed, needed);
    for (uint32_t i = 0; i < request->drives_count; i++)
        if (!take_drive(plan, request->drives[i], problem))
            return false;
    return true;
}

static bool is_better_owner(const struct placement *plan, const struct map_node *a,
                            const struct map_node *b)
{
    if (plan->node_homes[a->id] != plan->node_homes[b->id])
        return plan->node_homes[a->id] < plan->node_homes[b->id];
    return strverscmp(a->name, b->name) < 0;
}

static bool has_local_copies(const struct placement *plan, uint16_t owner)
{
    uint32_t inside = 0;
    for (uint32_t role = 0; role < plan->count; role++)
        if (drive_is_inside(plan->chosen[role], owner))
            inside |= group_of(plan->grouping, role);
    return inside == bits_below(plan->count) && chosen_on(plan, owner) == plan->grouping.groups;
}

/* It holds no member, under rule 1, or else just the local copies. */
static bool suits_as_owner(struct placement *plan, uint16_t owner)
{
    if (plan->request->drives_count == 0)
        return pick_drives(plan, owner);
    return plan->spec->objectives.local_copy ? has_local_copies(plan, owner)
                                             : chosen_on(plan, owner) == 0;
}

static const struct map_node *pick_owner(struct placement *plan)
{
    const struct map_node *best = NULL;
    bool best_suits = false;
    for (uint32_t i = 0; i < plan->map->nodes_count; i++) {
        const struct map_node *node = &plan->map->nodes[i];
        if (node->duty.order != NODE_ORDER_SERVE || !outlook_staying(plan->outlook, node->id))
            continue;
        bool better = best == NULL || is_better_owner(plan, node, best);
        if (best_suits && !better)
            continue;
        bool suits = suits_as_owner(plan, node->id);
        if (suits || (better && !best_suits)) {
            best = node;
            best_suits = suits;
        }
    }
    assert(best != NULL); /* a chosen drive's node is a candidate */
    return best;
}

/* The rule gives way if no owner at all could meet it. */
static bool apply_rule_1(struct placement *plan, const struct map_node *owner,
                         struct problem *problem)
{
    if (suits_as_owner(plan, owner->id))
        return true;
    const struct map_node *other = pick_owner(plan);
    if (failure_domain_of(plan->spec) != DOMAIN_DRIVE && suits_as_owner(plan, other->id))
        return refuse(problem,
                      "owner %s breaks rule 1 (the owner holds no member); give --owner %s, or "
                      "leave it out",
                      owner->name, other->name);
    return plan->request->drives_count > 0 || pick_drives(plan, 0);
}

static bool settle_owner(struct placement *plan, const struct map_node *owner,
                         struct problem *problem)
{
    const struct objectives *objectives = &plan->spec->objectives;
    if (!objectives->local_copy)
        return objectives_confine(objectives) || apply_rule_1(plan, owner, problem);
    if (suits_as_owner(plan, owner->id))
        return true;
    if (plan->request->drives_count > 0)
        return refuse(problem, "--drives does not give each mirror one copy inside its owner and "
                               "the rest on other nodes; list other drives, or leave it out");
    if (plan->count < plan->grouping.groups)
        return refuse(problem,
                      "the local copy needs %u of %s's own drives, and %u can take a member; "
                      "choose another --owner or --tier, or add drives",
                      plan->grouping.groups, owner->name, plan->count);
    return refuse(problem,
                  "too few drives outside %s can take the remote copies; add drives or tiers",
                  owner->name);
}

/* Leaves `owner` as it is if nothing names one. */
static bool find_named_owner(const struct placement *plan, const struct map_node **owner,
                             struct problem *problem)
{
    const char *asked = plan->request->owner;
    const char *confined_to = plan->spec->objectives.confined_to;
    if (asked[0] != '\0' && confined_to[0] != '\0' && strcmp(asked, confined_to) != 0)
        return refuse(problem,
                      "a volume confined to %s cannot have %s as its owner; leave out --owner",
                      confined_to, asked);
    const char *name = asked[0] != '\0' ? asked : confined_to;
    return name[0] == '\0' ||
           (*owner = placement_owner_named(plan->outlook, name, problem)) != NULL;
}

static bool place(struct placement *plan, struct map_volume *volume, struct problem *problem)
{
    const struct map_node *owner = NULL;
    bool listed = plan->request->drives_count > 0;
    const struct objectives *objectives = &plan->spec->objectives;
    if (!objectives_check(plan->map, objectives, &plan->spec->layout, problem) ||
        !find_named_owner(plan, &owner, problem))
        return false;
    if (listed && !take_drives(plan, problem))
        return false;
    if (!listed && !pick_drives(plan, 0)) {
        refuse_too_few(plan, problem);
        if (objectives_exist(objectives))
            refuse(problem, "within its objectives (%s), %s", OBJECTIVES_TEXT(objectives),
                   problem->text);
        return false;
    }
    if (owner == NULL)
        owner = pick_owner(plan);
    if (!settle_owner(plan, owner, problem))
        return false;
    if (!listed)
        deal_roles(plan);
    if (!listed && !part_targets(plan, problem))
        return false;

    volume->owner = volume->home = owner->id;
    for (uint32_t role = 0; role < plan->count; role++)
        volume->spec.layout.members[role].drive = plan->chosen[role]->uuid;
    return true;
}

bool placement_choose(const struct outlook *outlook, const struct volume_create *request,
                      struct map_volume *volume, struct problem *problem)
{
    const struct cluster_map *map = outlook->map;
    struct placement plan = {.outlook = outlook,
                             .map = map,
                             .request = request,
                             .spec = &volume->spec,
                             .grouping = layout_grouping(&volume->spec.layout),
                             .usage = map_usage(map)};
    for (uint32_t i = 0; i < map->drives_count; i++)
        plan.node_members[map->drives[i].node] += plan.usage[i].members;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        plan.node_homes[map->volumes[i].home] += volume_is_shown(&map->volumes[i]);
    bool placed = place(&plan, volume, problem);
    free(plan.usage);
    return placed;
}

bool placement_keeps_rule_2(const struct cluster_map *map, const struct map_volume *volume)
{
    const struct layout *layout = &volume->spec.layout;
    struct placement plan = {
        .map = map, .spec = &volume->spec, .grouping = layout_grouping(layout)};
    for (; plan.count < layout->members_count; plan.count++)
        plan.chosen[plan.count] = map_member_drive(map, volume, plan.count);
    return crowded_roles(&plan) == 0;
}

const struct map_node *placement_owner_named(const struct outlook *outlook, const char *name,
                                             struct problem *problem)
{
    const struct map_node *node = map_node_named(outlook->map, name);
    if (node == NULL)
        refuse(problem, "there is no node '%s'; see braid node list", name);
    else if (node->duty.order != NODE_ORDER_SERVE)
        refuse(problem, "%s is drained or being removed; resume it, or choose another node", name);
    else if (!outlook_staying(outlook, node->id))
        refuse(problem, "%s is down or stopping; start it, or choose another node", name);
    else if (outlook->reports[node->id].store_lost && node->id != outlook->self)
        refuse(problem, "%s cannot read the store; see its log, or choose another node", name);
    else
        return node;
    return NULL;
}
