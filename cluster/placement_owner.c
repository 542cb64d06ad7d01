/* A new volume's owner, and how it bears on the choice of drives. */
#include "cluster/placement_parts.h"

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
    return inside == bits_below(plan->count) &&
           placement_chosen_on(plan, owner) == plan->grouping.groups;
}

/* It holds no member, under rule 1, or else just the local copies. */
static bool suits_as_owner(struct placement *plan, uint16_t owner)
{
    if (plan->request->drives_count == 0)
        return placement_pick_drives(plan, owner);
    return plan->spec->objectives.local_copy ? has_local_copies(plan, owner)
                                             : placement_chosen_on(plan, owner) == 0;
}

const struct map_node *placement_pick_owner(struct placement *plan)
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
    const struct map_node *other = placement_pick_owner(plan);
    if (failure_domain_of(plan->spec) != DOMAIN_DRIVE && suits_as_owner(plan, other->id))
        return refuse(problem,
                      "owner %s breaks rule 1 (the owner holds no member); give --owner %s, or "
                      "leave it out",
                      owner->name, other->name);
    return plan->request->drives_count > 0 || placement_pick_drives(plan, 0);
}

bool placement_settle_owner(struct placement *plan, const struct map_node *owner,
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

bool placement_find_named_owner(const struct placement *plan, const struct map_node **owner,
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
