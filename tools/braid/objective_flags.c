#include "tools/braid/objective_flags.h"

#include "cluster/objectives.h"
#include "cluster/text.h"

static bool lifts(const char *text)
{
    return strcmp(text, "any") == 0 || strcmp(text, "none") == 0;
}

bool tier_take(char tier[TIER_BYTES], const char *text, struct problem *problem)
{
    text_set(tier, TIER_BYTES, "%s", text);
    return tier_check(text, problem);
}

static bool add_tier(struct objectives *objectives, const char *tier, struct problem *problem)
{
    for (uint32_t i = 0; i < objectives->tiers_count; i++)
        if (strcmp(objectives->tiers[i], tier) == 0)
            return true;
    if (objectives->tiers_count == TIERS_MAX)
        return refuse(problem, "that is too many tiers; name at most %d, or write any", TIERS_MAX);
    return tier_take(objectives->tiers[objectives->tiers_count++], tier, problem);
}

bool objective_parse_tiers(const char *list, struct objectives *objectives, struct problem *problem)
{
    memset(objectives->tiers, 0, sizeof(objectives->tiers));
    objectives->tiers_count = 0;
    for (const char *at = lifts(list) ? NULL : list; at != NULL;) {
        size_t length = strcspn(at, ",");
        if (length == 0)
            return refuse(problem, "a tier's name is missing; write a list like 0,1, or any");
        char tier[2 * TIER_BYTES];
        TEXT_SET(tier, "%.*s", (int)length, at);
        if (!add_tier(objectives, tier, problem))
            return false;
        at = at[length] == ',' ? at + length + 1 : NULL;
    }
    return true;
}

bool objective_parse_confinement(const char *node, struct objectives *objectives,
                                 struct problem *problem)
{
    if (node[0] == '\0')
        return refuse(problem, "the node to confine it to is missing; name one, or write none");
    TEXT_SET(objectives->confined_to, "%s", lifts(node) ? "" : node);
    return name_check("node", node, problem);
}

bool objective_flags_take(const struct invocation *call, struct objectives *objectives,
                          struct problem *problem)
{
    const char *tiers = option_text(call, "tier");
    const char *node = option_text(call, "confine-to");
    objectives->local_copy |= option_given(call, "local-copy");
    return (tiers == NULL || objective_parse_tiers(tiers, objectives, problem)) &&
           (node == NULL || objective_parse_confinement(node, objectives, problem));
}
