#include "cluster/placement.h"

#include "cluster/placement_parts.h"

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

uint32_t placement_chosen_on(const struct placement *plan, uint16_t node)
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
        {placement_chosen_on(plan, a->node), placement_chosen_on(plan, b->node)},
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
bool placement_pick_drives(struct placement *plan, uint16_t owner)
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

/* After placement_pick_drives() failed. */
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

static bool place(struct placement *plan, struct map_volume *volume, struct problem *problem)
{
    const struct map_node *owner = NULL;
    bool listed = plan->request->drives_count > 0;
    const struct objectives *objectives = &plan->spec->objectives;
    if (!objectives_check(plan->map, objectives, &plan->spec->layout, problem) ||
        !placement_find_named_owner(plan, &owner, problem))
        return false;
    if (listed && !take_drives(plan, problem))
        return false;
    if (!listed && !placement_pick_drives(plan, 0)) {
        refuse_too_few(plan, problem);
        if (objectives_exist(objectives))
            refuse(problem, "within its objectives (%s), %s", OBJECTIVES_TEXT(objectives),
                   problem->text);
        return false;
    }
    if (owner == NULL)
        owner = placement_pick_owner(plan);
    if (!placement_settle_owner(plan, owner, problem))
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
