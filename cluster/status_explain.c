/* A volume's reason and note: what is wrong or worth knowing, and what to do. */
#include "cluster/migration.h"
#include "cluster/quantity.h"
#include "cluster/rebuild.h"
#include "cluster/relocation.h"
#include "cluster/status_parts.h"

static void explain_too_few(struct volume_status *status)
{
    const char *fix = "bring the missing nodes or drives back";
    if (level_has_copies(status->raid))
        TEXT_SET(status->reason, "it needs a current copy of every column; %s", fix);
    else
        TEXT_SET(status->reason, "it needs %u current members of its %u; %s", status->data,
                 status->members_count, fix);
}

static void explain_offline(const struct outlook *outlook, const struct map_volume *volume,
                            struct volume_status *status)
{
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    enum volume_wait wait = report != NULL ? report->wait : WAIT_STARTING;
    if (objectives_pinned_node(outlook->map, volume) == volume->owner &&
        outlook->liveness[volume->owner] != LIVENESS_UP)
        TEXT_SET(status->reason, "only %s has its data, and is down; bring that node back",
                 status->owner);
    else if (wait == WAIT_TORN)
        TEXT_SET(status->reason,
                 "writes were cut short that only its missing member can make "
                 "whole; bring that member back, or see braid volume start %s",
                 status->name);
    else if (wait == WAIT_UNVERIFIED)
        TEXT_SET(status->reason,
                 "the map was recovered, and its missing members may have later data than the "
                 "rest; bring them back, or see braid volume start %s",
                 status->name);
    else if (wait == WAIT_OLD_MAP)
        TEXT_SET(status->reason, "its members are ahead of the map; run braid cluster recover");
    else if (wait == WAIT_TOO_FEW ||
             !roles_suffice(layout_grouping(&volume->spec.layout), status_online_roles(status)))
        explain_too_few(status);
    else if (wait == WAIT_STORE)
        TEXT_SET(status->reason,
                 "its missing members could serve alone, so %s must first record in the store that "
                 "they are stale; bring the store or those members back",
                 status->owner);
    else if (outlook->liveness[volume->owner] != LIVENESS_UP)
        TEXT_SET(status->reason, "its owner %s is down, and no node has taken over yet",
                 status->owner);
    else if (volume->phase == PHASE_CREATING)
        TEXT_SET(status->reason, "%s is creating it, which needs all of its drives", status->owner);
    else
        TEXT_SET(status->reason, "%s is taking it over", status->owner);
}

static const char *pace_of(const struct volume_status *status)
{
    static const char *const paces[] = {
        [HOLD_NONE] = "this needs no action",
        [HOLD_PAUSED] = "that is paused until braid cluster set rebuild-paused=false",
        [HOLD_QUEUED] = "less protected volumes go first",
    };
    return paces[status->hold];
}

static void explain_member(struct volume_status *status, const struct member_status *member)
{
    if (member->state == MEMBER_REBUILDING && member->newcomer[0] != '\0')
        TEXT_SET(status->reason, "its member on %s is being rebuilt on %s; %s", member->drive,
                 member->newcomer, pace_of(status));
    else if (member->state == MEMBER_REBUILDING)
        TEXT_SET(status->reason, "its member on %s is catching up; %s", member->drive,
                 pace_of(status));
    else if (member->newcomer[0] != '\0')
        TEXT_SET(status->reason,
                 "its member on %s is %s; it is rebuilt on %s as soon as %s reaches that",
                 member->drive, member_health_name(member->state), member->newcomer, status->owner);
    else
        TEXT_SET(status->reason, "its member on %s is %s; it catches up once that drive is back",
                 member->drive, member_health_name(member->state));
}

/* A member that nothing is being done about matters more than one that is being rebuilt. */
static void explain_reduced(struct volume_status *status)
{
    const struct member_status *worst = NULL;
    EACH_BIT (role, bits_below(status->members_count) & ~status_online_roles(status))
        if (worst == NULL || worst->state == MEMBER_REBUILDING)
            worst = &status->members[role];
    if (worst != NULL)
        explain_member(status, worst);
    else if (status->state != VOLUME_ONLINE)
        TEXT_SET(status->reason, "its redundancy is being restored; %s", pace_of(status));
}

#define ADD_NOTE(status, ...) TEXT_ADD((status)->note, __VA_ARGS__)

static void note_owner(const struct outlook *outlook, const struct map_volume *volume,
                       struct volume_status *status)
{
    uint32_t own = map_roles_on(outlook->map, volume, volume->owner);
    bool holds = own != 0;
    bool exposed = holds && own != bits_below(volume->spec.layout.members_count);
    const struct objectives *objectives = &volume->spec.objectives;
    const char *rule = holds ? "holds one of its members, against placement rule 1" : "stands in";
    if (holds && objectives->local_copy)
        rule = "reads from its own copy";
    const char *cost = exposed && status->raid != RAID_0 ? ", so its writes are journalled" : "";
    if (objectives_confine(objectives))
        ADD_NOTE(status, "it is confined to %s, and will not outlive that node",
                 objectives->confined_to);
    if (volume->owner != volume->home)
        ADD_NOTE(status, "its owner %s %s%s until it can go home to %s", status->owner, rule, cost,
                 status->home);
    else if (holds && !objectives_confine(objectives))
        ADD_NOTE(status, "its owner %s %s%s", status->owner, rule, cost);
}

static void note_atomic_unit(const struct outlook *outlook, const struct map_volume *volume,
                             struct volume_status *status)
{
    for (uint32_t role = 0; role < status->members_count; role++) {
        const struct map_drive *drive = map_member_drive(outlook->map, volume, role);
        if (drive->atomic_bytes >= status->block_bytes)
            continue;
        ADD_NOTE(status,
                 "its writes are always journalled, as a power cut can tear its blocks on %s, "
                 "which writes only %u bytes at once",
                 status->members[role].drive, drive->atomic_bytes);
        return;
    }
}

static void note_rebalance(const struct outlook *outlook, const struct map_volume *volume,
                           struct volume_status *status)
{
    if (volume->next_home != 0)
        ADD_NOTE(status, "it is being rebalanced, and then has %s as its home",
                 map_node_name(outlook->map, volume->next_home));
    else if (volume->rebalancing != 0)
        ADD_NOTE(status, "it is being rebalanced");
}

void status_explain(const struct outlook *outlook, const struct map_volume *volume,
                    struct volume_status *status)
{
    if (status->state == VOLUME_OFFLINE)
        explain_offline(outlook, volume, status);
    else
        explain_reduced(status);
    struct problem unmet;
    if (!objectives_are_met(outlook->map, volume, &volume->spec.objectives, &unmet))
        TEXT_SET(status->unmet_objective, "%s", unmet.text);
    note_owner(outlook, volume, status);
    note_atomic_unit(outlook, volume, status);
    note_rebalance(outlook, volume, status);
}

/* Replaces the advice in the reason of a volume that lacks this member. */
static void explain_obstacle(struct volume_status *status, const struct member_status *member,
                             enum rebuild_obstacle obstacle)
{
    char prospect[PROBLEM_BYTES];
    if (obstacle == REBUILD_WAITING)
        TEXT_SET(prospect, "it catches up if %s returns, or else is rebuilt elsewhere in %s",
                 member->node, SPAN_TEXT(status->rebuild_in_seconds));
    else if (obstacle == REBUILD_NO_ROOM)
        TEXT_SET(prospect,
                 "no other drive has room for it within the placement rules, so bring that "
                 "drive back or add one with braid drive add");
    else if (obstacle == REBUILD_NO_SOURCE)
        TEXT_SET(prospect, "too few other members are current to rebuild it from");
    else
        TEXT_SET(prospect, "its rebuild is about to start");
    TEXT_SET(status->reason, "its member on %s is %s; %s", member->drive,
             member_health_name(member->state), prospect);
}

static void forecast_members(const struct outlook *outlook, struct drive_usage *usage,
                             const struct map_volume *volume, uint64_t now_ns,
                             struct volume_status *status)
{
    for (uint32_t role = 0; status->state != VOLUME_OFFLINE && role < status->members_count;
         role++) {
        const struct member_status *member = &status->members[role];
        uint64_t left_ns = 0;
        enum rebuild_obstacle obstacle =
            rebuild_obstacle(outlook, usage, volume, role, now_ns, &left_ns);
        if (obstacle == REBUILD_WAITING)
            status->rebuild_in_seconds = howmany(left_ns, SECOND_NS);
        if (obstacle != REBUILD_NEEDLESS && member->state != MEMBER_ONLINE)
            explain_obstacle(status, member, obstacle);
        if (obstacle == REBUILD_NO_ROOM) {
            status->rebuild_lacks_room = true;
            return;
        }
    }
    status->rebuild_lacks_room = status->state == VOLUME_ONLINE &&
                                 !relocation_can_meet(&(struct relocation){outlook, usage}, volume);
}

void status_forecast(const struct outlook *outlook, struct drive_usage *usage,
                     const struct map_volume *volume, uint64_t now_ns, struct volume_status *status)
{
    forecast_members(outlook, usage, volume, now_ns, status);
    if (status->migration.state != MIGRATION_STALLED || status->state == VOLUME_OFFLINE)
        return;
    const struct map_volume *destination = migration_destination(outlook->map, volume);
    struct volume_status own;
    status_of_record(outlook, destination, &own);
    forecast_members(outlook, usage, destination, now_ns, &own);
    if (own.state != VOLUME_ONLINE)
        status_explain_destination(&own, status);
}
