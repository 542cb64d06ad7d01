/* Volumes, their members, and where those lie. */
#include "tools/doctor/checks.h"

#include <inttypes.h>

static void check_member(const struct patient *patient, const struct volume_status *volume,
                         const struct member_status *member, struct check_result *result)
{
    const struct node_status *node = patient_node(patient, member->node);
    if (member->state == MEMBER_REBUILDING || member->newcomer[0] != '\0')
        FIND_WARNING(result,
                     "%s's member on %s is being rebuilt; braid volume wait --all awaits it",
                     volume->name, member->drive);
    else if (node != NULL && node->state == NODE_DRAINED)
        FIND_WARNING(result, "%s does without its member on %s; run: braid node resume %s",
                     volume->name, member->drive, member->node);
    else if (node != NULL && !node->running)
        FIND_FAILURE(result, "%s lacks its member on %s; start braidd on %s", volume->name,
                     member->drive, member->node);
    else
        FIND_FAILURE(result,
                     "%s's member on %s is %s; see braid drive show %s, and if that is ok, the "
                     "back end between %s and %s",
                     volume->name, member->drive, member_health_name(member->state), member->drive,
                     volume->owner, member->node);
}

void check_members(struct patient *patient, struct check_result *result)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < patient->status.volumes_count; i++) {
        const struct volume_status *volume = &patient->status.volumes[i];
        count += volume->members_count;
        for (uint32_t role = 0; role < volume->members_count; role++)
            if (volume->members[role].state != MEMBER_ONLINE)
                check_member(patient, volume, &volume->members[role], result);
    }
    PASS(result, "all %u are online", count);
}

static void check_volume(const struct volume_status *volume, struct check_result *result)
{
    if (volume->state != VOLUME_ONLINE)
        find(result, volume->state == VOLUME_OFFLINE ? VERDICT_FAILURE : VERDICT_WARNING,
             "%s is %s: %s", volume->name, volume_health_name(volume->state), volume->reason);
    if (volume->rebuild_lacks_room && volume->state == VOLUME_ONLINE)
        FIND_WARNING(result, "%s has a member to move, and no drive has room; see braid drive add",
                     volume->name);
    if (volume->migration.state == MIGRATION_STALLED && volume->state != VOLUME_OFFLINE)
        FIND_WARNING(result, "the migration of %s stands still, as %s", volume->name,
                     volume->migration.reason);
    if (volume->has_bad_blocks)
        FIND_FAILURE(result,
                     "%s has blocks that cannot be read; rewrite those that this lists: braid "
                     "volume bad-blocks %s",
                     volume->name, volume->name);
    if (scrub_unrepaired(&volume->scrub) > 0)
        FIND_FAILURE(result,
                     "%s's members disagree in %" PRIu64 " rows; check the ranges of braid volume "
                     "show %s, and then run: braid volume scrub %s --repair",
                     volume->name, scrub_unrepaired(&volume->scrub), volume->name, volume->name);
}

void check_volumes(struct patient *patient, struct check_result *result)
{
    const struct cluster_status *status = &patient->status;
    if (status->settings.rebuild_paused)
        FIND_WARNING(result, "rebuilds are paused; run: braid cluster set rebuild-paused=false");
    for (uint32_t i = 0; i < status->volumes_count; i++)
        check_volume(&status->volumes[i], result);
    PASS(result, "all %u are online", status->volumes_count);
}

static uint32_t roles_on(const struct volume_status *volume, const char *node)
{
    uint32_t roles = 0;
    for (uint32_t role = 0; role < volume->members_count; role++)
        if (strcmp(volume->members[role].node, node) == 0)
            roles |= bit_of(role);
    return roles;
}

/* A node without which the volume cannot serve, or NULL. */
static const char *vital_node(const struct volume_status *volume)
{
    struct grouping grouping = layout_grouping(&(struct layout){
        .level = volume->raid,
        .data = volume->data,
        .parity = volume->parity,
        .members_count = volume->members_count,
    });
    for (uint32_t role = 0; volume->raid != RAID_0 && role < volume->members_count; role++) {
        const char *node = volume->members[role].node;
        if (!roles_suffice(grouping, bits_below(volume->members_count) & ~roles_on(volume, node)))
            return node;
    }
    return NULL;
}

static void check_place(const struct volume_status *volume, struct check_result *result)
{
    const char *vital = vital_node(volume);
    if (vital != NULL)
        FIND_WARNING(result,
                     "%s cannot serve without %s; unless that is meant, move members to other "
                     "nodes with braid drive replace",
                     volume->name, vital);
    else if (strcmp(volume->owner, volume->home) != 0)
        FIND_WARNING(result,
                     "%s is on %s, away from its home; it returns once %s is up, and every host "
                     "is connected to it",
                     volume->name, volume->owner, volume->home);
    else if (volume->raid != RAID_0 && roles_on(volume, volume->owner) != 0)
        FIND_WARNING(result,
                     "%s's owner %s holds one of its members, so its writes are journalled; if a "
                     "node holds none, run: braid volume move %s --to NODE",
                     volume->name, volume->owner, volume->name);
}

void check_placement(struct patient *patient, struct check_result *result)
{
    for (uint32_t i = 0; i < patient->status.volumes_count; i++)
        check_place(&patient->status.volumes[i], result);
    PASS(result, "every volume is at home, and keeps the rules");
}
