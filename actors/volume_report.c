/* Tells the node, and the log, how the volume is. */
#include "actors/volume_state.h"
#include "proto/codec.h"

#include <inttypes.h>

static bool has_served(const struct volume *volume)
{
    return volume->accessible && volume->wait == WAIT_NONE;
}

static enum volume_health health_of(const struct volume *volume)
{
    if (!has_served(volume))
        return VOLUME_OFFLINE;
    if (volume->reachable != all_members(volume))
        return VOLUME_DEGRADED;
    if (volume->served.current != all_members(volume))
        return VOLUME_REBUILDING;
    return volume->served.resync ? VOLUME_RESYNCING : VOLUME_ONLINE;
}

static enum member_health member_health_of(const struct volume *volume, uint32_t role)
{
    if ((volume->reachable & bit_of(role)) == 0)
        return volume->members[role].failed ? MEMBER_FAILED : MEMBER_MISSING;
    uint32_t current =
        has_served(volume) ? volume->served.current : ~state_stale_members(&volume->survey.latest);
    return (current & bit_of(role)) != 0 ? MEMBER_ONLINE : MEMBER_REBUILDING;
}

static void log_change(struct volume *volume, const struct volume_report *report)
{
    if (report->wait != volume->reported.wait && report->wait == WAIT_TOO_FEW)
        VOLUME_LOG(volume, LOG_LEVEL_ERROR, "waiting: fewer than %u current members answer",
                   volume->geometry.data);
    else if (report->wait != volume->reported.wait && report->wait == WAIT_TORN)
        VOLUME_LOG(volume, LOG_LEVEL_ERROR, "waiting for all %u members, as stripes may be torn",
                   volume->geometry.members);
    else if (report->health != volume->reported.health && report->health != VOLUME_OFFLINE)
        VOLUME_LOG(volume, LOG_LEVEL_INFO, "%s at epoch %" PRIu64,
                   volume_health_name(report->health), volume->epoch);
}

void volume_report_changes(struct volume *volume)
{
    /* In the midst of a recovery, `reachable` lists the members that are being tried. */
    if (volume->step == STEP_ATTACHING && volume->reported.accessible == volume->accessible &&
        volume->reported.census == volume->census.number)
        return;
    struct volume_report report = {
        .nsid = volume->spec.nsid,
        .health = health_of(volume),
        .wait = volume->wait,
        .accessible = volume->accessible,
        .created = !volume->creating,
        .epoch = volume->epoch,
        .census = volume->census.number,
        .losses = volume->census.losses,
        .torn_id = volume->wait == WAIT_TORN && volume->census.torn_stamp != 0
                       ? volume->census.torn_id
                       : 0,
    };
    EACH_BIT (role, all_members(volume))
        report.members[role] = member_health_of(volume, role);
    if (record_equal(volume_report_schema(), &report, &volume->reported))
        return;
    log_change(volume, &report);
    volume->reported = report;
    SEND_BODY(&volume->actor, view_of(&volume->actor)->node, volume_report, &report);
}
