#include "cluster/status.h"

#include "cluster/text.h"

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
        [FAULT_TOO_SMALL] = "is too small; use a larger drive, or restore its size",
    };
    if (drive->fault == FAULT_IO)
        text_set(text, PROBLEM_BYTES, "cannot be used: %s; check the device or its file system",
                 strerror(drive->error_number));
    else
        text_set(text, PROBLEM_BYTES, "%s", texts[drive->fault]);
}

static void add_node(const struct outlook *outlook, const struct map_node *node,
                     struct cluster_status *status)
{
    const struct cluster_map *map = outlook->map;
    const struct peer_report *report = outlook_report(outlook, node->id);
    struct node_status *entry = RECORD_APPEND(status, nodes);
    *entry = (struct node_status){
        .state = report != NULL ? NODE_UP : NODE_DOWN,
        .id = node->id,
        .listen_count = node->frontend_count,
        .backend_count = node->backend_count,
        .control_count = node->control_count,
        .hosts = report != NULL ? report->hosts_count : 0,
    };
    TEXT_SET(entry->name, "%s", node->name);
    TEXT_SET(entry->rack, "%s", node->rack);
    memcpy(entry->listen, node->frontend, sizeof(entry->listen));
    memcpy(entry->backend, node->backend, sizeof(entry->backend));
    memcpy(entry->control, node->control, sizeof(entry->control));
    for (uint32_t i = 0; i < map->drives_count; i++)
        entry->drives += map->drives[i].node == node->id;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        entry->volumes += volume_exists(&map->volumes[i]) && map->volumes[i].owner == node->id;
}

static void add_drive(const struct outlook *outlook, const struct map_drive *drive,
                      const struct drive_usage *usage, struct cluster_status *status)
{
    const struct peer_drive *found = outlook_drive(outlook, drive);
    struct drive_status *entry = RECORD_APPEND(status, drives);
    *entry = (struct drive_status){
        .state = outlook_drive_health(outlook, drive),
        .size_bytes = drive->size_bytes,
        .free_bytes = drive_free_bytes(drive, usage),
        .uuid = drive->uuid,
        .sector_bytes = drive->sector_bytes,
        .members = usage->members,
        .fault = found != NULL ? found->fault : FAULT_NONE,
    };
    map_drive_name(outlook->map, drive, entry->name);
    TEXT_SET(entry->node, "%s", map_node(outlook->map, drive->node)->name);
    if (entry->state == DRIVE_OK)
        return;
    if (found != NULL)
        status_describe_fault(found, entry->reason);
    else if (outlook_report(outlook, drive->node) != NULL)
        TEXT_SET(entry->reason, "is not in its node's braid.conf; list it there again");
    else
        TEXT_SET(entry->reason, "is on a node that is down");
}

/* Drives that a node is configured with but could not bring into the map. */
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

/* Returns where to write the reason. Once the list is full, later ones are left out. */
static char *add_reason(struct cluster_status *status, enum cluster_health health,
                        char spare[PROBLEM_BYTES])
{
    status->health = MAX(status->health, health);
    return status->reasons_count < REASONS_MAX ? *RECORD_APPEND(status, reasons) : spare;
}

#define ADD_REASON(status, health, ...) \
    text_set(add_reason((status), (health), (char[PROBLEM_BYTES]){0}), PROBLEM_BYTES, __VA_ARGS__)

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

/* The worst comes first. A node that is down stands for its drives. */
static void judge(const struct outlook *outlook, struct cluster_status *status)
{
    judge_volumes(status, HEALTH_CRITICAL);
    for (uint32_t i = 0; i < status->nodes_count; i++)
        judge_node(outlook, &status->nodes[i], status);
    for (uint32_t i = 0; i < status->drives_count; i++) {
        const struct drive_status *drive = &status->drives[i];
        uint16_t node = map_node_named(outlook->map, drive->node)->id;
        if (drive->state != DRIVE_OK && outlook->liveness[node] == LIVENESS_UP)
            ADD_REASON(status, HEALTH_WARNING, "drive %s %s", drive->name, drive->reason);
    }
    judge_volumes(status, HEALTH_WARNING);
    for (uint32_t i = 0; i < status->volumes_count; i++)
        if (status->volumes[i].has_bad_blocks)
            ADD_REASON(status, HEALTH_WARNING,
                       "volume %s has blocks that cannot be read until they are rewritten; see "
                       "braid volume bad-blocks",
                       status->volumes[i].name);
}

static_assert(offsetof(struct node_status, name) == 0 && offsetof(struct drive_status, name) == 0,
              "entries sort as their names");

static int compare_names(const void *a, const void *b)
{
    return strverscmp(a, b);
}

static void sort_by_name(void *entries, uint32_t count, size_t entry_bytes)
{
    if (count > 0)
        qsort(entries, count, entry_bytes, compare_names);
}

void status_build(const struct outlook *outlook, struct cluster_status *status)
{
    const struct cluster_map *map = outlook->map;
    *status = (struct cluster_status){.map_revision = outlook->map_revision};
    TEXT_SET(status->subsystem, FRONTEND_NQN_PREFIX "%s", map->name);
    TEXT_SET(status->cluster, "%s", map->name);
    TEXT_SET(status->answered_by, "%s", map_node(map, outlook->self)->name);

    struct drive_usage *usage = map_usage(map);
    for (uint32_t i = 0; i < map->drives_count; i++)
        add_drive(outlook, &map->drives[i], &usage[i], status);
    free(usage);
    for (uint32_t i = 0; i < map->nodes_count; i++) {
        add_node(outlook, &map->nodes[i], status);
        add_stray_drives(outlook, &map->nodes[i], status);
    }
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (volume_exists(&map->volumes[i]))
            status_of_volume(outlook, &map->volumes[i], RECORD_APPEND(status, volumes));

    sort_by_name(status->nodes, status->nodes_count, sizeof(*status->nodes));
    sort_by_name(status->drives, status->drives_count, sizeof(*status->drives));
    judge(outlook, status);
}
