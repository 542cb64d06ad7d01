/* Begins and cancels migrations. Their owners carry them out: see cluster/migration.h. */
#include "cluster/change_parts.h"
#include "cluster/filesystems.h"
#include "cluster/migration.h"
#include "cluster/migration_goal.h"
#include "cluster/objectives.h"
#include "cluster/placement.h"
#include "cluster/quantity.h"
#include "cluster/rebalance.h"
#include "cluster/text.h"
#include "proto/codec.h"

#define WARN(edit, ...) TEXT_ADD((edit)->change->warning.text, __VA_ARGS__)

static bool check_ready(const struct edit *edit, const struct map_volume *volume)
{
    const char *name = volume->spec.name;
    if (!edit_check_created(edit, volume) || !edit_check_settled(edit, volume))
        return false;
    if (volume->spec.source.size_bytes != 0)
        return refuse(edit->problem,
                      "%s is still being copied from its source; see braid volume show %s", name,
                      name);
    bool growing = volume->visible_bytes < volume->spec.size_bytes;
    edit->change->refusal_may_pass = growing || migration_keeps_old(edit->draft, volume);
    return !edit->change->refusal_may_pass ||
           refuse(edit->problem, "%s is %s; try again once it is online, and see braid status",
                  name, growing ? "still growing" : "ending its last migration");
}

/* A home that was not asked for stays if the placement rules let it. */
static bool plan_destination(const struct edit *edit, const struct map_volume *volume,
                             const struct volume_create *goal, struct map_volume *planned)
{
    if (goal->owner[0] == '\0' && goal->objectives.confined_to[0] == '\0') {
        struct volume_create at_home = *goal;
        TEXT_SET(at_home.owner, "%s", map_node(edit->draft, volume->home)->name);
        if (edit_plan_volume(edit, &at_home, planned))
            return true;
        if (goal->objectives.local_copy)
            return false;
    }
    return edit_plan_volume(edit, goal, planned);
}

static uint32_t domain_rank(enum failure_domain domain)
{
    return domain == DOMAIN_DRIVE ? 0 : domain == DOMAIN_NODE ? 1 : 2;
}

static void warn_if_weaker(const struct edit *edit, const struct volume_spec *was,
                           const struct volume_spec *next)
{
    const char *node = next->objectives.confined_to;
    if (next->layout.parity < was->layout.parity)
        WARN(edit, "%s will be less protected: it can lose %u of its members, not %u", was->name,
             next->layout.parity, was->layout.parity);
    if (node[0] != '\0' && was->objectives.confined_to[0] == '\0')
        WARN(edit, "%s will not outlive %s", was->name, node);
    else if (domain_rank(failure_domain_of(next)) < domain_rank(failure_domain_of(was)))
        WARN(edit, "%s may no longer outlive the loss of a %s", was->name,
             failure_domain_name(was->failure_domain));
}

static void warn_of_filesystem(const struct edit *edit, const struct volume_spec *was,
                               const struct volume_spec *next)
{
    const struct filesystem *fs = map_filesystem_on(edit->draft, &was->uuid);
    uint64_t stripe_bytes = layout_stripe_bytes(&was->layout);
    if (fs != NULL && next->objectives.confined_to[0] != '\0')
        WARN(edit, "file system %s will stop on every node while %s is down", fs->spec.name,
             next->objectives.confined_to);
    if (fs != NULL && stripe_bytes % layout_stripe_bytes(&next->layout) != 0)
        WARN(edit, "file system %s is aligned to stripes of %s, and may write more slowly",
             fs->spec.name, SIZE_TEXT(stripe_bytes));
}

static void warn_of_effects(const struct edit *edit, const struct map_volume *volume,
                            const struct volume_spec *next)
{
    warn_if_weaker(edit, &volume->spec, next);
    warn_of_filesystem(edit, &volume->spec, next);
}

static bool begin(const struct edit *edit, struct map_volume *volume,
                  const struct volume_create *goal)
{
    struct map_volume planned;
    if (!plan_destination(edit, volume, goal, &planned))
        return refuse(edit->problem, "the new layout of %s cannot be made beside the old: %s",
                      volume->spec.name, edit->problem->text);
    warn_of_effects(edit, volume, &planned.spec);
    if (planned.home != volume->home && goal->owner[0] == '\0')
        WARN(edit, "its home will be %s", map_node(edit->draft, planned.home)->name);
    if (!outlook_serving(edit->outlook, volume))
        WARN(edit, "it is offline, and migrates once it is back");
    migration_begin(edit->draft, volume, &planned);
    return edit_admit_volume(edit, &planned);
}

/* The members stay where they are, and the owner goes to a new home as it would after a failover.
 */
static bool record_goal(const struct edit *edit, struct map_volume *volume,
                        const struct volume_create *goal)
{
    const char *home = migration_goal_home(goal);
    if (home[0] != '\0' && strcmp(home, map_node(edit->draft, volume->home)->name) != 0) {
        const struct map_node *node = placement_owner_named(edit->outlook, home, edit->problem);
        if (node == NULL)
            return false;
        volume->home = node->id;
    }
    struct volume_spec next = volume->spec;
    next.objectives = goal->objectives;
    next.failure_domain = goal->failure_domain;
    if (record_equal(volume_spec_schema(), &next, &volume->spec))
        return true;
    warn_of_effects(edit, volume, &next);
    next.revision++;
    volume->spec = next;
    return true;
}

/* Whether a goal that the members meet says anything new about where the volume belongs. */
static bool bears_on_place(const struct map_volume *volume, const struct volume_create *goal)
{
    return goal->owner[0] != '\0' || goal->drives_count > 0 ||
           goal->failure_domain != volume->spec.failure_domain ||
           !record_equal(objectives_schema(), &goal->objectives, &volume->spec.objectives);
}

bool edit_migrate(const struct edit *edit, struct map_volume *volume,
                  const struct volume_migrate *request)
{
    struct volume_create goal;
    if (!check_ready(edit, volume))
        return false;
    migration_goal(edit->draft, volume, request, &goal, &edit->change->warning);
    struct volume_spec next = {0};
    if (!plan_spec(&goal, &next, edit->problem) ||
        !objectives_check(edit->draft, &goal.objectives, &next.layout, edit->problem))
        return false;
    bool is_met = migration_goal_is_met(edit->draft, volume, &goal, &next.layout);
    if (volume_is_rebalancing(volume) && (!is_met || bears_on_place(volume, &goal))) {
        WARN(edit, "%s gives up its part in the rebalance", volume->spec.name);
        rebalance_abandon(volume);
    }
    volume->spec.revision += volume->spec.journal != goal.journal;
    volume->spec.journal = goal.journal;
    return is_met ? record_goal(edit, volume, &goal) : begin(edit, volume, &goal);
}

bool change_migrate(const struct edit *edit)
{
    const struct volume_migrate *request = &edit->request->migrate;
    struct map_volume *volume = edit_volume(edit, request->to.name);
    if (volume == NULL)
        return false;
    if (!request->cancel)
        return edit_migrate(edit, volume, request);
    if (uuid_is_zero(&volume->spec.destination))
        return refuse(edit->problem, "%s is not migrating; see braid volume show %s",
                      volume->spec.name, volume->spec.name);
    migration_cancel(edit->draft, volume);
    return true;
}

bool edit_check_settled(const struct edit *edit, const struct map_volume *volume)
{
    return uuid_is_zero(&volume->spec.destination) ||
           refuse(edit->problem,
                  "%s is migrating; run braid volume migrate %s with --wait or --cancel first",
                  volume->spec.name, volume->spec.name);
}

bool refuse_for_destination(const struct edit *edit, const struct map_volume *destination,
                            const char *needed)
{
    return refuse(edit->problem,
                  "volume %s is migrating to a layout that needs %s; run braid volume migrate %s "
                  "with --wait or --cancel first",
                  destination->spec.name, needed, destination->spec.name);
}
