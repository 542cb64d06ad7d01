#include "cluster/hardware.h"
#include "cluster/status_parts.h"

#include <inttypes.h>

static void judge_volumes(struct cluster_status *status, enum cluster_health health)
{
    for (uint32_t i = 0; i < status->volumes_count; i++) {
        const struct volume_status *volume = &status->volumes[i];
        if (volume->state != VOLUME_ONLINE &&
            (volume->state == VOLUME_OFFLINE) == (health == HEALTH_CRITICAL))
            ADD_REASON(status, health, "volume %s is %s: %s", volume->name,
                       volume_health_name(volume->state), volume->reason);
    }
}

static void judge_node(const struct outlook *outlook, const struct node_status *node,
                       struct cluster_status *status)
{
    const struct peer_report *report = outlook_report(outlook, node->id);
    if (status_judge_duty(outlook, node, status))
        return;
    if (outlook->liveness[node->id] == LIVENESS_UNKNOWN)
        ADD_REASON(status, HEALTH_WARNING, "%s has not been heard from yet", node->name);
    else if (report == NULL)
        ADD_REASON(status, HEALTH_WARNING, "%s is down; start its braidd, or check its network",
                   node->name);
    else if (report->leaving)
        ADD_REASON(status, HEALTH_WARNING, "%s is stopping", node->name);
    else if (node->id == outlook->self && outlook->store_problem[0] != '\0')
        ADD_REASON(status, HEALTH_WARNING, "failovers and changes wait on %s: %s", node->name,
                   outlook->store_problem);
    else if (report->store_lost)
        ADD_REASON(status, HEALTH_WARNING, "%s cannot read the store; see its log", node->name);
    else if (report->store_write_error_number != 0)
        ADD_REASON(status, HEALTH_WARNING,
                   "failovers and changes wait, as %s cannot write the store: %s", node->name,
                   strerror(report->store_write_error_number));
}

static void judge_contents(const struct volume_status *volume, struct cluster_status *status)
{
    uint64_t mismatches = scrub_unrepaired(&volume->scrub);
    if (volume->rebuild_lacks_room && volume->state == VOLUME_ONLINE &&
        volume->unmet_objective[0] != '\0')
        ADD_REASON(status, HEALTH_WARNING,
                   "volume %s misses its objectives, as %s, and no drive within them has room; add "
                   "one with braid drive add, or see braid volume set",
                   volume->name, volume->unmet_objective);
    else if (volume->rebuild_lacks_room && volume->state == VOLUME_ONLINE)
        ADD_REASON(status, HEALTH_WARNING,
                   "volume %s has a member to move, but no drive has room for it within the "
                   "placement rules; add one with braid drive add",
                   volume->name);
    if (volume->migration.state == MIGRATION_STALLED && volume->state != VOLUME_OFFLINE)
        ADD_REASON(status, HEALTH_WARNING, "the migration of volume %s stands still, as %s",
                   volume->name, volume->migration.reason);
    if (volume->adoption > ADOPTION_WIPED && volume->state == VOLUME_ONLINE)
        ADD_REASON(status, HEALTH_WARNING, "volume %s is not fully adopted: %s", volume->name,
                   volume->reason);
    if (volume->has_bad_blocks)
        ADD_REASON(status, HEALTH_WARNING,
                   "volume %s has blocks that cannot be read until they are rewritten; see "
                   "braid volume bad-blocks",
                   volume->name);
    if (mismatches > 0)
        ADD_REASON(status, HEALTH_WARNING,
                   "volume %s has %" PRIu64 " %s that its scrub could not mend; see braid volume "
                   "show %s",
                   volume->name, mismatches, mismatches == 1 ? "mismatch" : "mismatches",
                   volume->name);
}

static void judge_drive(const struct drive_status *drive, struct cluster_status *status)
{
    char warning[PROBLEM_BYTES];
    hardware_describe_warning(drive->vitals.critical_warning, warning);
    if (drive->state != DRIVE_OK)
        ADD_REASON(status, HEALTH_WARNING, "drive %s %s", drive->name, drive->reason);
    else if (warning[0] != '\0')
        ADD_REASON(status, HEALTH_WARNING, "drive %s %s; check it, or use braid drive replace",
                   drive->name, warning);
}

/* The worst comes first. A node that is down stands for its drives. */
void status_judge(const struct outlook *outlook, struct cluster_status *status)
{
    judge_volumes(status, HEALTH_CRITICAL);
    status_judge_services(status);
    for (uint32_t i = 0; i < status->nodes_count; i++)
        judge_node(outlook, &status->nodes[i], status);
    status_judge_links(outlook, status);
    for (uint32_t i = 0; i < status->drives_count; i++) {
        const struct drive_status *drive = &status->drives[i];
        uint16_t node = map_node_named(outlook->map, drive->node)->id;
        if (outlook->liveness[node] == LIVENESS_UP)
            judge_drive(drive, status);
    }
    judge_volumes(status, HEALTH_WARNING);
    for (uint32_t i = 0; i < status->volumes_count; i++)
        judge_contents(&status->volumes[i], status);
    status_judge_filesystems(outlook, status);
}
