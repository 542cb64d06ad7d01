#include "tools/braid/report.h"

#include "tools/braid/table.h"
#include "tools/units.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void report_line(const char *label, const char *format, ...)
{
    printf("%9s%s ", label, label[0] != '\0' ? ":" : " ");
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

static void add_addresses(struct table *table, const struct node_status *node)
{
    char text[NODE_ADDRESSES_MAX * ADDRESS_BYTES] = "";
    size_t length = 0;
    for (uint32_t i = 0; i < node->listen_count; i++)
        length += snprintf(text + length, sizeof(text) - length, "%s%s", i > 0 ? " " : "",
                           node->listen[i]);
    table_cell(table, "%s", text);
}

void report_nodes(const struct cluster_status *status)
{
    static const char *const headings[] = {"NODE",   "STATE",  ">DRIVES", ">VOLUMES",
                                           ">HOSTS", "LISTEN", NULL};
    struct table table = table_start(headings);
    for (uint32_t i = 0; i < status->nodes_count; i++) {
        const struct node_status *node = &status->nodes[i];
        table_cell(&table, "%s", node->name);
        table_cell(&table, "%s", node_state_name(node->state));
        table_cell(&table, "%u", node->drives);
        table_cell(&table, "%u", node->volumes);
        table_cell(&table, "%u", node->hosts);
        add_addresses(&table, node);
    }
    table_print(&table);
}

void report_drives(const struct cluster_status *status)
{
    static const char *const headings[] = {"DRIVE",    "STATE", ">SIZE", ">FREE",
                                           ">MEMBERS", "",      NULL};
    struct table table = table_start(headings);
    for (uint32_t i = 0; i < status->drives_count; i++) {
        const struct drive_status *drive = &status->drives[i];
        table_cell(&table, "%s", drive->name);
        table_cell(&table, "%s", drive_health_name(drive->state));
        table_cell(&table, "%s", SIZE_TEXT(drive->size_bytes));
        table_cell(&table, "%s", SIZE_TEXT(drive->free_bytes));
        table_cell(&table, "%u", drive->members);
        table_cell(&table, "%s", drive->reason);
    }
    table_print(&table);
}

static unsigned repair_percent(const struct volume_status *volume)
{
    return (unsigned)(100.0 * (double)volume->repair_done_bytes /
                      (double)volume->repair_total_bytes);
}

static void add_volume(struct table *table, const struct volume_status *volume)
{
    uint32_t online = 0;
    for (uint32_t role = 0; role < volume->members_count; role++)
        online += volume->members[role].state == MEMBER_ONLINE;

    table_cell(table, "%s", volume->name);
    table_cell(table, "%u", volume->nsid);
    table_cell(table, "%s", SIZE_TEXT(volume->size_bytes));
    table_cell(table, "raid%s %u+%u", raid_level_name(volume->raid), volume->data, volume->parity);
    if (volume->repair_total_bytes > 0)
        table_cell(table, "%s %u%%", volume_health_name(volume->state), repair_percent(volume));
    else
        table_cell(table, "%s", volume_health_name(volume->state));
    table_cell(table, "%u/%u", online, volume->members_count);
    if (strcmp(volume->owner, volume->home) != 0)
        table_cell(table, "%s (home is %s)", volume->owner, volume->home);
    else
        table_cell(table, "%s", volume->owner);
}

void report_volumes(const struct cluster_status *status)
{
    static const char *const headings[] = {"VOLUME", ">NSID",    ">SIZE", "LAYOUT",
                                           "STATE",  ">MEMBERS", "OWNER", NULL};
    if (status->volumes_count == 0) {
        puts("There are no volumes. Make one with: braid volume create NAME --size SIZE");
        return;
    }
    struct table table = table_start(headings);
    for (uint32_t i = 0; i < status->volumes_count; i++)
        add_volume(&table, &status->volumes[i]);
    table_print(&table);
}

static void report_members(const struct volume_status *volume, bool planned)
{
    const char *const headings[] = {">ROLE", "DRIVE", planned ? "" : "STATE", NULL};
    struct table table = table_start(headings);
    for (uint32_t role = 0; role < volume->members_count; role++) {
        table_cell(&table, "%u", role);
        table_cell(&table, "%s", volume->members[role].drive);
        table_cell(&table, "%s", planned ? "" : member_health_name(volume->members[role].state));
    }
    table_print(&table);
}

static void report_condition(const struct volume_status *volume)
{
    char uuid[UUID_TEXT_BYTES];
    report_line("state", "%s; members that it can still lose: %u",
                volume_health_name(volume->state), volume->failures_tolerated);
    if (volume->reason[0] != '\0')
        report_line("reason", "%s", volume->reason);
    if (volume->repair_total_bytes > 0)
        report_line("repair", "%s of %s, %u%%", SIZE_TEXT(volume->repair_done_bytes),
                    SIZE_TEXT(volume->repair_total_bytes), repair_percent(volume));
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
    report_line("layout", "RAID %s, %u+%u, %s chunks, %s per member", raid_level_name(volume->raid),
                volume->data, volume->parity, SIZE_TEXT(volume->chunk_bytes),
                SIZE_TEXT(volume->member_bytes));
    report_line("policy", "journal %s, failure domain %s", journal_mode_name(volume->journal),
                failure_domain_name(volume->failure_domain));
    if (volume->note[0] != '\0')
        report_line("note", "%s", volume->note);
    putchar('\n');
    report_members(volume, planned);
}
