/* The metrics of the process, and of nodes and drives. */
#include "cluster/filesystems.h"
#include "cluster/metrics_parts.h"

bool metrics_cover(const struct outlook *outlook, uint16_t node)
{
    if (outlook->liveness[node] == LIVENESS_UP)
        return node == outlook->self;
    uint16_t first = 1;
    while (first < outlook->self && outlook->liveness[first] != LIVENESS_UP)
        first++;
    return first == outlook->self;
}

void metrics_of_process(struct metrics *metrics, const struct metrics_source *source)
{
    static const char *const reserves[RESERVE_COUNT] = {
        [RESERVE_FRONT] = "front",       [RESERVE_CAPSULE] = "capsule",
        [RESERVE_RECOVERY] = "recovery", [RESERVE_CONTROL] = "control",
        [RESERVE_STRIPE] = "stripe",     [RESERVE_BACK] = "back",
        [RESERVE_FORWARD] = "forward",   [RESERVE_COPY] = "copy",
    };
    const struct labels *node = &metrics->node;
    PUT(metrics, build_info, WITH(node, "version", BRAID_VERSION), 1);
    PUT(metrics, joined, node, source->joined);
    PUT(metrics, store_readable, node, source->store_readable);
    PUT(metrics, failovers_total, node, source->failovers);
    PUT(metrics, handovers_total, node, source->handovers);
    for (uint32_t i = 0; i < RESERVE_COUNT; i++) {
        const struct labels *labels = WITH(node, "reserve", reserves[i]);
        PUT(metrics, buffer_size_bytes, labels, source->reserves[i].size_bytes);
        PUT(metrics, buffer_used_bytes, labels, source->reserves[i].used_bytes);
        PUT(metrics, buffer_waiters, labels, source->reserves[i].waiting);
    }
}

static void put_self(struct metrics *metrics, const struct outlook *outlook)
{
    const struct peer_report *own = &outlook->reports[outlook->self];
    uint32_t cut_off = 0;
    for (uint32_t i = 0; i < outlook->map->nodes_count; i++) {
        uint16_t id = outlook->map->nodes[i].id;
        cut_off += outlook_staying(outlook, id) && outlook_cut_from(outlook, outlook->self, id);
    }
    PUT(metrics, peers_cut_off, &metrics->node, cut_off);
    PUT(metrics, store_writable, &metrics->node, own->store_write_error_number == 0);
    PUT(metrics, map_revision, &metrics->node, outlook->map_revision);
    PUT(metrics, map_version, &metrics->node, outlook->map->version);
    PUT(metrics, secured, &metrics->node, outlook->map->key_fingerprint != 0);
    PUT(metrics, hosts, &metrics->node, own->hosts_count);
}

static void put_totals(struct metrics *metrics, const struct cluster_status *status)
{
    for (uint32_t state = 0; state < node_state_names()->count; state++) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < status->nodes_count; i++)
            count += status->nodes[i].state == state;
        PUT(metrics, nodes, WITH(&metrics->node, "state", node_state_name(state)), count);
    }
    for (uint32_t state = 0; state < drive_health_names()->count; state++) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < status->drives_count; i++)
            count += status->drives[i].state == state;
        PUT(metrics, drives, WITH(&metrics->node, "state", drive_health_name(state)), count);
    }
}

static void put_node(struct metrics *metrics, const struct node_status *node)
{
    const struct labels *labels = WITH(&metrics->cluster, "node", node->name);
    metrics_put_state(metrics, METRIC_node_state, labels, node_state_names(), node->state);
    PUT(metrics, node_running, labels, node->running);
    PUT(metrics, node_links_down, labels, node->links_down_count);
    PUT(metrics, node_frontend_cut, labels, node->frontend_cut);
}

static void put_drive(struct metrics *metrics, const struct drive_status *drive)
{
    const struct labels *labels =
        WITH(WITH(&metrics->cluster, "node", drive->node), "drive", drive->name);
    metrics_put_state(metrics, METRIC_drive_state, labels, drive_health_names(), drive->state);
    PUT(metrics, drive_size_bytes, labels, drive->size_bytes);
    PUT(metrics, drive_free_bytes, labels, drive->free_bytes);
    PUT(metrics, drive_members, labels, drive->members);
    PUT(metrics, drive_spare, labels, drive->spare);
    PUT(metrics, drive_critical_warning, labels, drive->vitals.critical_warning);
    if (!drive->vitals.known)
        return;
    PUT(metrics, drive_wear_percent, labels, drive->vitals.wear_percent);
    PUT(metrics, drive_spare_blocks_percent, labels, drive->vitals.spare_percent);
    PUT(metrics, drive_temperature_celsius, labels,
        (uint64_t)MAX(drive->vitals.temperature_celsius, 0));
    PUT(metrics, drive_media_errors_total, labels, drive->vitals.media_errors);
}

/* Without a server, it is on the page of the first node that may be one. */
static void put_filesystem(struct metrics *metrics, const struct outlook *outlook,
                           const struct filesystem *fs)
{
    const struct labels *labels = WITH(&metrics->cluster, "fs", fs->spec.name);
    const struct map_node *server = map_node_named(
        outlook->map, fs->service.node[0] != '\0' ? fs->service.node : fs->spec.servers[0]);
    if (fs->spec.type == FS_NFS && fs->phase == FS_READY && server != NULL &&
        metrics_cover(outlook, server->id))
        PUT(metrics, fs_served, labels, !filesystem_lacks_server(fs));
    for (uint32_t i = 0; i < fs->mounts_count; i++)
        if (metrics_cover(outlook, map_node_named(outlook->map, fs->mounts[i].node)->id))
            metrics_put_state(metrics, METRIC_fs_mount_state,
                              WITH(labels, "node", fs->mounts[i].node), fs_state_names(),
                              fs->mounts[i].state);
}

void metrics_of_outline(struct metrics *metrics, const struct outlook *outlook)
{
    struct cluster_status status;
    status_outline(outlook, metrics->usage, &status);
    status_judge(outlook, &status);
    metrics->health = status.health;
    put_self(metrics, outlook);
    put_totals(metrics, &status);
    for (uint32_t i = 0; i < status.nodes_count; i++)
        if (metrics_cover(outlook, status.nodes[i].id))
            put_node(metrics, &status.nodes[i]);
    for (uint32_t i = 0; i < status.drives_count; i++)
        if (metrics_cover(outlook, map_node_named(outlook->map, status.drives[i].node)->id))
            put_drive(metrics, &status.drives[i]);
    for (uint32_t i = 0; i < status.filesystems_count; i++)
        put_filesystem(metrics, outlook, &status.filesystems[i]);
    record_free(cluster_status_schema(), &status);
}
