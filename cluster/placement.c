#include "cluster/placement.h"

#include <inttypes.h>
#include <stdio.h>

enum fitness {
    FIT,
    UNFIT_HEALTH,
    UNFIT_RACK,
    UNFIT_SECTOR,
    UNFIT_MEMBERS,
    UNFIT_SPACE,
    FITNESS_COUNT,
};

struct placement {
    const struct outlook *outlook;
    const struct cluster_map *map;
    const struct volume_spec *spec;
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

static enum fitness fitness_of(const struct placement *plan, const struct map_drive *drive)
{
    if (!outlook_staying(plan->outlook, drive->node) ||
        outlook_drive_health(plan->outlook, drive) != DRIVE_OK)
        return UNFIT_HEALTH;
    if (plan->spec->failure_domain == DOMAIN_RACK &&
        map_node(plan->map, drive->node)->rack[0] == '\0')
        return UNFIT_RACK;
    if (drive->sector_bytes > plan->spec->block_bytes)
        return UNFIT_SECTOR;
    if (usage_of(plan, drive)->members >= DRIVE_MEMBERS_MAX)
        return UNFIT_MEMBERS;
    uint64_t segments = drive_segments_for(drive, &plan->spec->layout);
    return usage_of(plan, drive)->segments + segments > drive->segments ? UNFIT_SPACE : FIT;
}

static bool refuse_unfit(const struct placement *plan, enum fitness fitness, const char *subject,
                         struct problem *problem)
{
    static const char *const texts[] = {
        [UNFIT_HEALTH] = "is faulty or on a node that is down; bring it back (see braid status)",
        [UNFIT_RACK] = "is on a node with no rack; set rack in that node's braid.conf",
        [UNFIT_SECTOR] = "has sectors larger than the blocks; use --block-size 4096",
        [UNFIT_MEMBERS] = "holds as many members as a drive can; delete a volume or add drives",
    };
    if (fitness != UNFIT_SPACE)
        return refuse(problem, "%s %s", subject, texts[fitness]);
    return refuse(problem,
                  "%s has too little free space for a member of %" PRIu64
                  " MiB; give a smaller --size, delete a volume or add drives",
                  subject, howmany(layout_member_bytes(&plan->spec->layout), MIB));
}

static bool same_domain(const struct placement *plan, const struct map_drive *a,
                        const struct map_drive *b)
{
    if (plan->spec->failure_domain == DOMAIN_RACK)
        return strcmp(map_node(plan->map, a->node)->rack, map_node(plan->map, b->node)->rack) == 0;
    return plan->spec->failure_domain == DOMAIN_NODE ? a->node == b->node : a == b;
}

static bool is_chosen(const struct placement *plan, const struct map_drive *drive)
{
    for (uint32_t i = 0; i < plan->count; i++)
        if (plan->chosen[i] == drive)
            return true;
    return false;
}

static bool domain_is_full(const struct placement *plan, const struct map_drive *drive)
{
    uint32_t members = 0;
    for (uint32_t i = 0; i < plan->count; i++)
        members += same_domain(plan, plan->chosen[i], drive);
    return members >= plan->spec->layout.parity;
}

static uint32_t chosen_on(const struct placement *plan, uint16_t node)
{
    uint32_t members = 0;
    for (uint32_t i = 0; i < plan->count; i++)
        members += plan->chosen[i]->node == node;
    return members;
}

/* Spreads this volume over nodes, then all volumes over drives and nodes. */
static bool is_better_drive(const struct placement *plan, const struct map_drive *a,
                            const struct map_drive *b)
{
    const uint64_t costs[][2] = {
        {chosen_on(plan, a->node), chosen_on(plan, b->node)},
        {usage_of(plan, a)->members, usage_of(plan, b)->members},
        {plan->node_members[a->node], plan->node_members[b->node]},
        {drive_free_bytes(b, usage_of(plan, b)), drive_free_bytes(a, usage_of(plan, a))},
    };
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        if (costs[i][0] != costs[i][1])
            return costs[i][0] < costs[i][1];
    char a_name[DRIVE_NAME_BYTES];
    char b_name[DRIVE_NAME_BYTES];
    return strverscmp(map_drive_name(plan->map, a, a_name), map_drive_name(plan->map, b, b_name)) <
           0;
}

/* The rules only cap domains, so picking greedily finds a placement whenever there is one. */
static bool pick_drives(struct placement *plan, uint16_t node_to_avoid)
{
    for (plan->count = 0; plan->count < plan->spec->layout.members_count; plan->count++) {
        const struct map_drive *best = NULL;
        for (uint32_t i = 0; i < plan->map->drives_count; i++) {
            const struct map_drive *drive = &plan->map->drives[i];
            if (drive->node != node_to_avoid && fitness_of(plan, drive) == FIT &&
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

/* After pick_drives() failed: blames the commonest flaw among drives that would have helped. */
static bool refuse_too_few(const struct placement *plan, const char *rule, struct problem *problem)
{
    uint32_t counts[FITNESS_COUNT] = {0};
    enum fitness commonest = FIT;
    const struct map_drive *example = NULL;
    for (uint32_t i = 0; i < plan->map->drives_count; i++) {
        const struct map_drive *drive = &plan->map->drives[i];
        enum fitness fitness = fitness_of(plan, drive);
        if (fitness != FIT && !domain_is_full(plan, drive) &&
            ++counts[fitness] > counts[commonest]) {
            commonest = fitness;
            example = drive;
        }
    }
    if (example == NULL)
        return refuse(problem, "%s; add a %s, lower --data%s", rule,
                      failure_domain_name(plan->spec->failure_domain),
                      plan->spec->failure_domain == DOMAIN_DRIVE
                          ? ""
                          : ", or accept the risk with --failure-domain drive");
    char name[DRIVE_NAME_BYTES];
    refuse_unfit(plan, commonest, map_drive_name(plan->map, example, name), problem);
    return refuse(problem, "%s: %s", plan->count == 0 ? "no drive can take a member" : rule,
                  problem->text);
}

static bool refuse_rule_2(const struct placement *plan, struct problem *problem)
{
    const struct layout *layout = &plan->spec->layout;
    struct problem rule;
    refuse(&rule, "rule 2 (no %s holds more than %u of the members) leaves room for %u of %u+%u",
           failure_domain_name(plan->spec->failure_domain), layout->parity, plan->count,
           layout->data, layout->parity);
    return refuse_too_few(plan, rule.text, problem);
}

static const struct map_drive *find_drive(const struct cluster_map *map, const char *full_name)
{
    char name[DRIVE_NAME_BYTES];
    for (uint32_t i = 0; i < map->drives_count; i++)
        if (strcmp(map_drive_name(map, &map->drives[i], name), full_name) == 0)
            return &map->drives[i];
    return NULL;
}

static bool take_drive(struct placement *plan, const char *name, struct problem *problem)
{
    const struct map_drive *drive = find_drive(plan->map, name);
    const char *domain = failure_domain_name(plan->spec->failure_domain);
    if (drive == NULL)
        return refuse(problem, "there is no drive '%s'; give NODE:NAME as in braid drive list",
                      name);
    if (is_chosen(plan, drive))
        return refuse(problem, "--drives lists %s twice; give each member its own drive", name);
    if (fitness_of(plan, drive) != FIT)
        return refuse_unfit(plan, fitness_of(plan, drive), name, problem);
    if (domain_is_full(plan, drive))
        return refuse(problem,
                      "%s breaks rule 2 (no %s holds more than %u of the members); pick a drive in "
                      "another %s, or accept the risk with --failure-domain drive",
                      name, domain, plan->spec->layout.parity, domain);
    plan->chosen[plan->count++] = drive;
    return true;
}

static bool take_drives(struct placement *plan, const struct volume_create *request,
                        struct problem *problem)
{
    const struct layout *layout = &plan->spec->layout;
    if (request->drives_count != layout->members_count)
        return refuse(problem, "--drives lists %u drives for %u+%u; list %u, or change --data",
                      request->drives_count, layout->data, layout->parity, layout->members_count);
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

static bool meets_rule_1(struct placement *plan, const struct volume_create *request,
                         uint16_t owner)
{
    return request->drives_count > 0 ? chosen_on(plan, owner) == 0 : pick_drives(plan, owner);
}

static const struct map_node *pick_owner(struct placement *plan,
                                         const struct volume_create *request)
{
    const struct map_node *best = NULL;
    bool best_meets_rule = false;
    for (uint32_t i = 0; i < plan->map->nodes_count; i++) {
        const struct map_node *node = &plan->map->nodes[i];
        if (!outlook_staying(plan->outlook, node->id))
            continue;
        bool better = best == NULL || is_better_owner(plan, node, best);
        if (best_meets_rule && !better)
            continue;
        bool meets_rule = meets_rule_1(plan, request, node->id);
        if (meets_rule || (better && !best_meets_rule)) {
            best = node;
            best_meets_rule = meets_rule;
        }
    }
    return best;
}

static bool apply_rule_1(struct placement *plan, const struct volume_create *request,
                         const struct map_node *owner, struct problem *problem)
{
    if (meets_rule_1(plan, request, owner->id))
        return true;
    if (plan->spec->failure_domain == DOMAIN_DRIVE)
        return request->drives_count > 0 || pick_drives(plan, 0);
    if (request->drives_count > 0)
        return refuse(problem,
                      "owner %s breaks rule 1 (the owner holds no member); give --owner a live "
                      "node that has none of the --drives",
                      owner->name);
    struct problem rule;
    refuse(&rule, "rule 1 (the owner holds no member) leaves room for %u of %u+%u beside %s",
           plan->count, plan->spec->layout.data, plan->spec->layout.parity, owner->name);
    return refuse_too_few(plan, rule.text, problem);
}

static bool place(struct placement *plan, const struct volume_create *request,
                  struct map_volume *volume, struct problem *problem)
{
    const struct map_node *owner = NULL;
    if (request->owner[0] != '\0') {
        owner = placement_owner_named(plan->outlook, request->owner, problem);
        if (owner == NULL)
            return false;
    }
    if (request->drives_count > 0 && !take_drives(plan, request, problem))
        return false;
    if (request->drives_count == 0 && !pick_drives(plan, 0))
        return refuse_rule_2(plan, problem);
    if (owner == NULL)
        owner = pick_owner(plan, request);
    assert(owner != NULL); /* a chosen drive's node is a candidate */
    if (!apply_rule_1(plan, request, owner, problem))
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
    struct placement plan = {
        .outlook = outlook, .map = map, .spec = &volume->spec, .usage = map_usage(map)};
    for (uint32_t i = 0; i < map->drives_count; i++)
        plan.node_members[map->drives[i].node] += plan.usage[i].members;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        plan.node_homes[map->volumes[i].home] += volume_exists(&map->volumes[i]);
    bool placed = place(&plan, request, volume, problem);
    free(plan.usage);
    return placed;
}

const struct map_node *placement_owner_named(const struct outlook *outlook, const char *name,
                                             struct problem *problem)
{
    const struct map_node *node = map_node_named(outlook->map, name);
    if (node == NULL)
        refuse(problem, "there is no node '%s'; see braid node list", name);
    else if (!outlook_staying(outlook, node->id))
        refuse(problem, "%s is down or stopping; start it, or choose another node", name);
    else if (outlook->reports[node->id].store_lost && node->id != outlook->self)
        refuse(problem, "%s cannot read the store; see its log, or choose another node", name);
    else
        return node;
    return NULL;
}
