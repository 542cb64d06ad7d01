#include "cluster/status_parts.h"

static void add_node(const struct outlook *outlook, const struct map_node *node,
                     struct cluster_status *status)
{
    const struct cluster_map *map = outlook->map;
    const struct peer_report *report = outlook_report(outlook, node->id);
    struct node_status *entry = RECORD_APPEND(status, nodes);
    *entry = (struct node_status){
        .state = node->duty.order == NODE_ORDER_DRAIN ? NODE_DRAINED
                 : report != NULL                     ? NODE_UP
                                                      : NODE_DOWN,
        .duty = node->duty,
        .release = node->release,
        .lacks_store =
            report != NULL && (report->store_lost || report->store_write_error_number != 0),
        .running = report != NULL,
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
        entry->volumes += volume_is_shown(&map->volumes[i]) && map->volumes[i].owner == node->id;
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

void status_outline(const struct outlook *outlook, const struct drive_usage *usage,
                    struct cluster_status *status)
{
    const struct cluster_map *map = outlook->map;
    *status =
        (struct cluster_status){.map_revision = outlook->map_revision, .settings = map->settings};
    TEXT_SET(status->subsystem, FRONTEND_NQN_PREFIX "%s", map->name);
    TEXT_SET(status->cluster, "%s", map->name);
    TEXT_SET(status->answered_by, "%s", map_node(map, outlook->self)->name);
    status->cluster_uuid = map->uuid;
    status->map_version = map->version;
    status_list_names(outlook, status);

    status_list_filesystems(outlook, status);
    status_list_drives(outlook, usage, status);
    for (uint32_t i = 0; i < map->nodes_count; i++)
        add_node(outlook, &map->nodes[i], status);
}

void status_build(const struct outlook *outlook, uint64_t now_ns, struct cluster_status *status)
{
    const struct cluster_map *map = outlook->map;
    struct drive_usage *usage = map_usage(map);
    status_outline(outlook, usage, status);
    status->volumes = allocate(map->volumes_count, sizeof(*status->volumes));
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        if (!volume_is_shown(&map->volumes[i]))
            continue;
        struct volume_status *volume = &status->volumes[status->volumes_count++];
        status_of_volume(outlook, &map->volumes[i], volume);
        status_forecast(outlook, usage, &map->volumes[i], now_ns, volume);
    }
    free(usage);

    sort_by_name(status->nodes, status->nodes_count, sizeof(*status->nodes));
    sort_by_name(status->drives, status->drives_count, sizeof(*status->drives));
    status_judge(outlook, status);
}
