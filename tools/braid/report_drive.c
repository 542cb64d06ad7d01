#include "cluster/hardware.h"
#include "cluster/text.h"
#include "proto/print.h"
#include "tools/braid/report.h"
#include "tools/braid/table.h"
#include "tools/units.h"

#include <inttypes.h>
#include <json.h>
#include <stdio.h>

static const struct member_status *find_member(const struct member_status *members, uint32_t count,
                                               const char *drive)
{
    for (const struct member_status *member = members; member < members + count; member++)
        if (strcmp(member->drive, drive) == 0 || strcmp(member->newcomer, drive) == 0)
            return member;
    return NULL;
}

const struct member_status *member_on(const struct volume_status *volume, const char *drive)
{
    return find_member(volume->members, volume->members_count, drive);
}

const struct member_status *new_member_on(const struct volume_status *volume, const char *drive)
{
    return find_member(volume->migration.members, volume->migration.members_count, drive);
}

static const char *use_of(const struct drive_status *drive)
{
    if (drive_is_leaving(drive))
        return "removing";
    if (uuid_is_zero(&drive->uuid) || drive->order == ORDER_FAIL)
        return "none";
    if (drive->order == ORDER_REPLACE)
        return drive->members > 0 ? "replacing" : "replaced";
    return drive->spare ? "spare" : "data";
}

void report_drives(const struct cluster_status *status)
{
    static const char *const headings[] = {"DRIVE", "STATE", ">SIZE", ">FREE", ">MEMBERS",
                                           "TIER",  "USE",   "",      NULL};
    struct table table = table_start(headings);
    for (uint32_t i = 0; i < status->drives_count; i++) {
        const struct drive_status *drive = &status->drives[i];
        table_cell(&table, "%s", drive->name);
        table_cell(&table, "%s", drive_health_name(drive->state));
        table_cell(&table, "%s", SIZE_TEXT(drive->size_bytes));
        table_cell(&table, "%s", SIZE_TEXT(drive->free_bytes));
        table_cell(&table, "%u", drive->members);
        table_cell(&table, "%s", drive->tier);
        table_cell(&table, "%s%s%s", use_of(drive), drive->replace_with[0] != '\0' ? " with " : "",
                   drive->replace_with);
        table_cell(&table, "%s", drive->reason);
    }
    table_print(&table);
}

static void add_member(struct table *table, const struct volume_status *volume,
                       const struct member_status *member, const char *drive)
{
    bool arriving = strcmp(member->newcomer, drive) == 0;
    table_cell(table, "%s", volume->name);
    table_cell(table, "%td", member - volume->members);
    table_cell(table, "%s", SIZE_TEXT(volume->member_bytes));
    if (member->newcomer[0] == '\0')
        table_cell(table, "%s", member_health_name(member->state));
    else
        table_cell(table, "%s %s", arriving ? "coming from" : "going to",
                   arriving ? member->drive : member->newcomer);
    table_cell(table, "%s", volume->activity != ACTIVITY_NONE ? PROGRESS_TEXT(volume) : "");
}

static void add_new_member(struct table *table, const struct volume_status *volume,
                           const struct member_status *member)
{
    table_cell(table, "%s", volume->name);
    table_cell(table, "%td", member - volume->migration.members);
    table_cell(table, "%s", SIZE_TEXT(volume->migration.member_bytes));
    table_cell(table, "%s", member_health_name(member->state));
    table_cell(table, "of the layout that it is migrating to");
}

static void report_members(const struct cluster_status *status, const struct drive_status *drive)
{
    static const char *const headings[] = {"VOLUME", ">ROLE", ">SIZE", "STATE", "", NULL};
    struct table table = {0};
    for (uint32_t i = 0; i < status->volumes_count; i++) {
        const struct volume_status *volume = &status->volumes[i];
        const struct member_status *member = member_on(volume, drive->name);
        const struct member_status *new_member = new_member_on(volume, drive->name);
        if (table.cell_count == 0 && (member != NULL || new_member != NULL))
            table = table_start(headings);
        if (member != NULL)
            add_member(&table, volume, member, drive->name);
        if (new_member != NULL)
            add_new_member(&table, volume, new_member);
    }
    putchar('\n');
    if (table.cell_count > 0)
        table_print(&table);
    else
        puts("No volume has a member on it.");
}

static void report_place(const struct drive_hardware *hardware)
{
    char numa[PHRASE_BYTES] = "";
    if (hardware->numa_node >= 0)
        TEXT_SET(numa, ", NUMA node %d", hardware->numa_node);
    report_line("slot", "%s, at %s%s", hardware->slot[0] != '\0' ? hardware->slot : "not known",
                hardware->pci_address, numa);
}

static void report_vitals(const struct drive_vitals *vitals)
{
    char warning[PROBLEM_BYTES];
    hardware_describe_warning(vitals->critical_warning, warning);
    report_line("wear",
                "%u%% of its rated life; %u%% of its spare blocks left; %" PRIu64 " media errors",
                vitals->wear_percent, vitals->spare_percent, vitals->media_errors);
    report_line("temperature", "%d C", vitals->temperature_celsius);
    if (warning[0] != '\0')
        report_line("warning", "it %s", warning);
}

static void report_hardware(const struct drive_status *drive)
{
    const struct drive_hardware *hardware = &drive->hardware;
    if (drive->backend != BACKEND_UNKNOWN)
        report_line("back end", "%s%s", drive_backend_name(drive->backend),
                    drive->volatile_cache ? "; it has a volatile cache, which writes bypass" : "");
    if (hardware->namespace_id != 0)
        report_line("model", "%s, firmware %s, serial %s, namespace %u", hardware->model,
                    hardware->firmware, hardware->serial, hardware->namespace_id);
    if (hardware->pci_address[0] != '\0')
        report_place(hardware);
    if (drive->vitals.known)
        report_vitals(&drive->vitals);
}

void report_drive(const struct cluster_status *status, const struct drive_status *drive)
{
    char uuid[UUID_TEXT_BYTES];
    report_line("drive", "%s", drive->name);
    report_line("state", "%s", drive_health_name(drive->state));
    if (drive->reason[0] != '\0')
        report_line("reason", "it %s", drive->reason);
    if (uuid_is_zero(&drive->uuid))
        return;
    report_line("use", "%s%s%s", use_of(drive), drive->replace_with[0] != '\0' ? " with " : "",
                drive->replace_with);
    report_line("tier", "%s", drive->tier);
    report_line("size", "%s, of which %s is free", SIZE_TEXT(drive->size_bytes),
                SIZE_TEXT(drive->free_bytes));
    report_line("sectors", "%u bytes; a power cut cannot tear a write of %u", drive->sector_bytes,
                drive->atomic_bytes);
    report_line("identity", "uuid %s", uuid_format(&drive->uuid, uuid));
    report_hardware(drive);
    report_members(status, drive);
}

struct json_object *drive_to_json(const struct cluster_status *status,
                                  const struct drive_status *drive)
{
    struct json_object *json = record_to_json(drive_status_schema(), drive);
    struct json_object *volumes = json_object_new_array();
    for (uint32_t i = 0; i < status->volumes_count; i++)
        if (member_on(&status->volumes[i], drive->name) != NULL ||
            new_member_on(&status->volumes[i], drive->name) != NULL)
            json_object_array_add(volumes, json_object_new_string(status->volumes[i].name));
    json_object_object_add(json, "volumes", volumes);
    return json;
}
