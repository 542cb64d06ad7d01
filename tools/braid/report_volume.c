#include "cluster/objectives.h"
#include "cluster/text.h"
#include "cluster/volume_limits.h"
#include "reactor/base.h"
#include "tools/braid/report.h"
#include "tools/braid/table.h"
#include "tools/units.h"

#include <inttypes.h>
#include <stdio.h>

static unsigned percent(uint64_t done_bytes, uint64_t total_bytes)
{
    return (unsigned)MIN(100.0 * (double)done_bytes / (double)MAX(total_bytes, 1), 100.0);
}

static const char *activity_text(const struct volume_status *volume)
{
    bool only_moves = volume->rebalancing && volume->state == VOLUME_ONLINE;
    return only_moves && volume->activity == ACTIVITY_REBUILD ? "rebalance"
                                                              : activity_name(volume->activity);
}

const char *progress_format(const struct volume_status *volume, char text[PHRASE_BYTES])
{
    size_t length =
        snprintf(text, PHRASE_BYTES, "%s %u%% (%s of %s)", activity_text(volume),
                 percent(volume->repair_done_bytes, volume->repair_total_bytes),
                 SIZE_TEXT(volume->repair_done_bytes), SIZE_TEXT(volume->repair_total_bytes));
    char *end = text + length;
    size_t room_bytes = PHRASE_BYTES - length;
    if (volume->hold == HOLD_PAUSED)
        snprintf(end, room_bytes, ", paused");
    else if (volume->hold == HOLD_QUEUED)
        snprintf(end, room_bytes, ", queued behind less protected volumes");
    else if (volume->repair_seconds_left > 0)
        snprintf(end, room_bytes, " at %s/s, %s left", SIZE_TEXT(volume->repair_bytes_per_second),
                 SPAN_TEXT(volume->repair_seconds_left));
    return text;
}

/* As `3+1`, or columns by copies as `2x2`. */
static const char *shape_format(enum raid_level raid, uint32_t data, uint32_t parity,
                                char text[PHRASE_BYTES])
{
    if (raid == RAID_1 || raid == RAID_10)
        snprintf(text, PHRASE_BYTES, "%ux%u", data, parity + 1);
    else
        snprintf(text, PHRASE_BYTES, "%u+%u", data, parity);
    return text;
}

/* Of a volume or a migration. */
#define SHAPE_TEXT(of) shape_format((of)->raid, (of)->data, (of)->parity, (char[PHRASE_BYTES]){0})

const char *migration_format(const struct migration_status *migration, char text[PROBLEM_BYTES])
{
    text_set(text, PROBLEM_BYTES, "migrating to RAID %s %s, %u%% (%s of %s)",
             raid_level_name(migration->raid), SHAPE_TEXT(migration),
             percent(migration->done_bytes, migration->move_bytes),
             SIZE_TEXT(migration->done_bytes), SIZE_TEXT(migration->move_bytes));
    if (migration->reason[0] != '\0')
        text_add(text, PROBLEM_BYTES, "%s", migration->reason);
    else if (migration->seconds_left > 0)
        text_add(text, PROBLEM_BYTES, "%s left", SPAN_TEXT(migration->seconds_left));
    return text;
}

/* A repair matters more than the migration that waits for it. */
static void add_work(struct table *table, const struct volume_status *volume)
{
    struct migration_status brief = volume->migration;
    if (brief.reason[0] != '\0')
        TEXT_SET(brief.reason, "%s", migration_state_name(brief.state));
    if (volume->activity != ACTIVITY_NONE && volume->activity != ACTIVITY_MIGRATE)
        table_cell(table, "%s", PROGRESS_TEXT(volume));
    else if (is_migrating(volume))
        table_cell(table, "%s", MIGRATION_TEXT(&brief));
    else
        table_cell(table, "%s",
                   volume_limits_exist(&volume->limits) ? LIMITS_TEXT(&volume->limits) : "");
}

static void add_volume(struct table *table, const struct volume_status *volume)
{
    uint32_t online = 0;
    for (uint32_t role = 0; role < volume->members_count; role++)
        online += volume->members[role].state == MEMBER_ONLINE;

    table_cell(table, "%s", volume->name);
    table_cell(table, "%u", volume->nsid);
    table_cell(table, "%s", SIZE_TEXT(volume->size_bytes));
    table_cell(table, "%s%s %s", volume->raid == RAID_EC ? "" : "raid",
               raid_level_name(volume->raid), SHAPE_TEXT(volume));
    table_cell(table, "%s", volume_health_name(volume->state));
    table_cell(table, "%u/%u", online, volume->members_count);
    table_cell(table, "%u", volume->failures_tolerated);
    if (strcmp(volume->owner, volume->home) != 0)
        table_cell(table, "%s (home is %s)", volume->owner, volume->home);
    else if (objectives_confine(&volume->objectives))
        table_cell(table, "%s (confined)", volume->owner);
    else
        table_cell(table, "%s", volume->owner);
    add_work(table, volume);
}

void report_volumes(const struct cluster_status *status)
{
    static const char *const headings[] = {"VOLUME",   ">NSID",     ">SIZE", "LAYOUT", "STATE",
                                           ">MEMBERS", ">CAN LOSE", "OWNER", "",       NULL};
    if (status->volumes_count == 0) {
        puts("There are no volumes. Make one with: braid volume create NAME --size SIZE");
        return;
    }
    struct table table = table_start(headings);
    for (uint32_t i = 0; i < status->volumes_count; i++)
        add_volume(&table, &status->volumes[i]);
    table_print(&table);
}

static void report_members(const struct member_status *members, uint32_t count, bool planned)
{
    const char *const headings[] = {">ROLE", "DRIVE", planned ? "" : "STATE", "", NULL};
    struct table table = table_start(headings);
    for (uint32_t role = 0; role < count; role++) {
        const struct member_status *member = &members[role];
        table_cell(&table, "%u", role);
        table_cell(&table, "%s", member->drive);
        table_cell(&table, "%s", planned ? "" : member_health_name(member->state));
        table_cell(&table, "%s%s", member->newcomer[0] != '\0' ? "going to " : "",
                   member->newcomer);
    }
    table_print(&table);
}

void report_migration(const struct migration_status *migration)
{
    bool planned = migration->state == MIGRATION_PLANNED;
    if (!planned)
        report_line("progress", "%s", MIGRATION_TEXT(migration));
    report_line("to", "RAID %s, %s, %s chunks, %s per member", raid_level_name(migration->raid),
                SHAPE_TEXT(migration), SIZE_TEXT(migration->chunk_bytes),
                SIZE_TEXT(migration->member_bytes));
    report_line("", "home %s, failure domain %s, objectives: %s", migration->home,
                failure_domain_name(migration->failure_domain),
                OBJECTIVES_TEXT(&migration->objectives));
    report_line("space", "%s on the new members' drives; the old members' is freed at the end",
                SIZE_TEXT(migration->space_bytes));
    report_line("to move", "at most %s, as space that was never written is skipped",
                SIZE_TEXT(migration->move_bytes - migration->done_bytes));
    putchar('\n');
    report_members(migration->members, migration->members_count, planned);
}

void report_scrub(const struct volume_status *volume)
{
    const struct scrub_record *scrub = &volume->scrub;
    if (scrub->serial == 0) {
        report_line("scrub", "none yet");
        return;
    }
    const char *stage = scrub_is_complete(&volume->scrub) ? "finished " : "stopped ";
    report_line("scrub",
                "%s%s; mismatches: %" PRIu64 ", repaired: %" PRIu64
                ", unreadable blocks rewritten: %" PRIu64,
                scrub->running ? "running" : stage,
                scrub->running ? "" : DATE_TEXT(scrub->ended_unix_s), scrub->mismatches,
                scrub->repaired, scrub->rewritten);
    for (uint32_t i = 0; i < scrub->ranges_count; i++)
        report_line(i == 0 ? "mismatch" : "", "within the %" PRIu64 " bytes at offset %" PRIu64,
                    scrub->ranges[i].length_bytes, scrub->ranges[i].offset_bytes);
    for (uint32_t i = 0; i < scrub->earlier_ranges_count; i++)
        report_line(i == 0 ? "earlier" : "",
                    "a mismatch within the %" PRIu64 " bytes at offset %" PRIu64,
                    scrub->earlier_ranges[i].length_bytes, scrub->earlier_ranges[i].offset_bytes);
    if (volume->parity == 0)
        report_line("", "RAID 0 has nothing to compare, so its scrub finds only read errors");
    if (scrub->ranges_count == SCRUB_RANGES_MAX)
        report_line("", "only %d ranges are kept, so the last may span sound data too",
                    SCRUB_RANGES_MAX);
}

static void report_reservation(const struct reservation_status *reservation)
{
    char id[UUID_TEXT_BYTES];
    if (reservation->registered == 0)
        return;
    report_line("reserved", "%s; registered hosts: %u",
                reservation->type == RESERVATION_NONE ? "no"
                                                      : reservation_type_name(reservation->type),
                reservation->registered);
    for (uint32_t i = 0; i < reservation->registrants_count; i++) {
        const struct registrant_status *registrant = &reservation->registrants[i];
        report_line("", "host %s, key %s%s", uuid_format(&registrant->host_id, id), registrant->key,
                    registrant->holds ? ", holds it" : "");
    }
    if (reservation->registered > reservation->registrants_count)
        report_line("", "and more, which `nvme resv-report --eds` lists on any host");
}

static void report_condition(const struct volume_status *volume)
{
    char uuid[UUID_TEXT_BYTES];
    report_line("state", "%s; members that it can still lose: %u",
                volume_health_name(volume->state), volume->failures_tolerated);
    if (volume->reason[0] != '\0')
        report_line("reason", "%s", volume->reason);
    if (volume->activity != ACTIVITY_NONE && volume->activity != ACTIVITY_MIGRATE)
        report_line("progress", "%s", PROGRESS_TEXT(volume));
    report_scrub(volume);
    report_reservation(&volume->reservation);
    report_line("owner", "%s at epoch %" PRIu64 "; home is %s", volume->owner, volume->epoch,
                volume->home);
    report_line("identity", "namespace %u, uuid %s", volume->nsid,
                uuid_format(&volume->uuid, uuid));
}

void report_volume(const struct volume_status *volume, bool planned)
{
    report_line("volume", "%s", volume->name);
    if (planned)
        report_line("owner", "%s", volume->owner);
    else
        report_condition(volume);
    report_line("size", "%s in blocks of %u bytes", SIZE_TEXT(volume->size_bytes),
                volume->block_bytes);
    if (volume->target_size_bytes > volume->size_bytes)
        report_line("", "growing to %s", SIZE_TEXT(volume->target_size_bytes));
    report_line("layout", "RAID %s, %s, %s chunks, %s per member", raid_level_name(volume->raid),
                SHAPE_TEXT(volume), SIZE_TEXT(volume->chunk_bytes),
                SIZE_TEXT(volume->member_bytes));
    report_line("policy", "journal %s, failure domain %s%s", journal_mode_name(volume->journal),
                failure_domain_name(volume->failure_domain),
                volume->protected ? ", protected" : "");
    if (volume_limits_exist(&volume->limits))
        report_line("limits", "%s", LIMITS_TEXT(&volume->limits));
    if (objectives_exist(&volume->objectives))
        report_line("belongs", "%s", OBJECTIVES_TEXT(&volume->objectives));
    if (volume->unmet_objective[0] != '\0')
        report_line("", "not met: %s", volume->unmet_objective);
    if (volume->source.node[0] != '\0')
        report_line("source", "%s:%s", volume->source.node, volume->source.path);
    if (volume->filesystem[0] != '\0')
        report_line("fs", "%s", volume->filesystem);
    if (volume->note[0] != '\0')
        report_line("note", "%s", volume->note);
    putchar('\n');
    report_members(volume->members, volume->members_count, planned);
    if (is_migrating(volume)) {
        putchar('\n');
        report_migration(&volume->migration);
    }
}
