#include "cluster/status_parts.h"

#include <errno.h>

void status_describe_fault(const struct peer_drive *drive, char text[PROBLEM_BYTES])
{
    static const char *const texts[] = {
        [FAULT_NONE] =
            "is not the drive that the map has under this name; put it back where it was",
        [FAULT_HUNG] = "does not complete commands; check the device",
        [FAULT_UNLABELLED] = "has no braid label; put the original drive back",
        [FAULT_DAMAGED] = "has a damaged label or catalog; check the device",
        [FAULT_OTHER_CLUSTER] = "belongs to another cluster; check the drive's path and the store",
        [FAULT_NEWER_FORMAT] = "was written by a newer braid; upgrade this node",
        [FAULT_UNKNOWN] = "has a fault that only a later release knows; ask its own node",
        [FAULT_TOO_SMALL] = "is too small; use a larger drive, or restore its size",
    };
    if (drive->fault == FAULT_IO && drive->error_number == ENOLINK)
        text_set(text, PROBLEM_BYTES,
                 "is on a target that its node cannot use; see that node's log");
    else if (drive->fault == FAULT_IO)
        text_set(text, PROBLEM_BYTES, "cannot be used: %s; check the device or its file system",
                 strerror(drive->error_number));
    else
        text_set(text, PROBLEM_BYTES, "%s", texts[drive->fault]);
}

static void explain_drive(const struct outlook *outlook, const struct map_drive *drive,
                          struct drive_status *entry)
{
    const struct peer_drive *found = outlook_drive(outlook, drive);
    if (drive->then_remove)
        TEXT_SET(entry->reason,
                 "was failed by an operator, and leaves once its members are rebuilt");
    else if (drive->order == ORDER_FAIL)
        TEXT_SET(entry->reason, "was failed by an operator; braid drive restore or braid drive "
                                "remove ends that");
    else if (found != NULL)
        status_describe_fault(found, entry->reason);
    else if (outlook_report(outlook, drive->node) != NULL)
        TEXT_SET(entry->reason, "is not in its node's braid.conf; list it there again");
    else
        TEXT_SET(entry->reason, "is on a node that is down");
}

static void add_hardware(const struct peer_drive *found, struct drive_status *entry)
{
    entry->backend = found != NULL ? found->backend : BACKEND_UNKNOWN;
    entry->hardware.numa_node = -1;
    if (found == NULL || found->portrait_count == 0)
        return;
    entry->hardware = found->portrait[0].hardware;
    entry->volatile_cache = found->portrait[0].volatile_cache;
    entry->vitals = found->portrait[0].vitals;
}

static void add_drive(const struct outlook *outlook, const struct map_drive *drive,
                      const struct drive_usage *usage, struct cluster_status *status)
{
    const struct peer_drive *found = outlook_drive(outlook, drive);
    struct drive_status *entry = RECORD_APPEND(status, drives);
    *entry = (struct drive_status){
        .state = drive->order == ORDER_FAIL ? DRIVE_FAILED : outlook_drive_health(outlook, drive),
        .size_bytes = drive->size_bytes,
        .free_bytes = drive_free_bytes(drive, usage),
        .uuid = drive->uuid,
        .sector_bytes = drive->sector_bytes,
        .members = usage->members,
        .fault = found != NULL ? found->fault : FAULT_NONE,
        .atomic_bytes = drive->atomic_bytes,
        .spare = drive->spare,
        .order = drive->order,
        .then_remove = drive->then_remove,
    };
    add_hardware(found, entry);
    TEXT_SET(entry->tier, "%s", drive->tier);
    map_drive_name(outlook->map, drive, entry->name);
    TEXT_SET(entry->node, "%s", map_node(outlook->map, drive->node)->name);
    const struct map_drive *successor =
        uuid_is_zero(&drive->replace_with) ? NULL : map_drive(outlook->map, &drive->replace_with);
    if (successor != NULL)
        map_drive_name(outlook->map, successor, entry->replace_with);
    if (entry->state != DRIVE_OK)
        explain_drive(outlook, drive, entry);
}

static void add_stray_drives(const struct outlook *outlook, const struct map_node *node,
                             struct cluster_status *status)
{
    const struct peer_report *report = outlook_report(outlook, node->id);
    for (uint32_t i = 0; report != NULL && i < report->drives_count; i++) {
        const struct peer_drive *drive = &report->drives[i];
        if (map_drive_named(outlook->map, node->id, drive->name) != NULL ||
            status->drives_count == 2 * DRIVES_MAX)
            continue;
        struct drive_status *entry = RECORD_APPEND(status, drives);
        *entry = (struct drive_status){.state = DRIVE_FAILED, .fault = drive->fault};
        add_hardware(drive, entry);
        TEXT_SET(entry->name, "%s:%s", node->name, drive->name);
        TEXT_SET(entry->node, "%s", node->name);
        if (drive->fault != FAULT_NONE)
            status_describe_fault(drive, entry->reason);
        else if (map_drive(outlook->map, &drive->uuid) != NULL)
            TEXT_SET(entry->reason, "has the identity of another drive; put it back where it was, "
                                    "or remove it if it is a copy");
        else
            TEXT_SET(entry->reason, "is not in the cluster map yet");
    }
}

void status_list_drives(const struct outlook *outlook, const struct drive_usage *usage,
                        struct cluster_status *status)
{
    const struct cluster_map *map = outlook->map;
    for (uint32_t i = 0; i < map->drives_count; i++)
        add_drive(outlook, &map->drives[i], &usage[i], status);
    for (uint32_t i = 0; i < map->nodes_count; i++)
        add_stray_drives(outlook, &map->nodes[i], status);
}
