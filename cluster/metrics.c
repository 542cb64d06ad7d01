#include "cluster/metrics_parts.h"

enum {
    VOLUMES_PER_STEP = 8,
    BYTES_PER_STEP = 64 * 1024,
};

#define METRIC_ENTRY(name, type, help) {"braid_" #name, #type, help},

static const struct {
    const char *name;
    const char *type;
    const char *help;
} catalogue[] = {ALL_METRICS(METRIC_ENTRY)};

static_assert(METRIC_volume_io_duration_seconds == METRIC_LIMIT - 1, "its samples end the page");

void metrics_put(struct metrics *metrics, enum metric metric, const struct labels *labels,
                 uint64_t value)
{
    sheet_sample(&metrics->sheets[metric], catalogue[metric].name, labels, value);
}

void metrics_put_state(struct metrics *metrics, enum metric metric, const struct labels *labels,
                       const struct schema_names *states, uint32_t state)
{
    for (uint32_t i = 0; i < states->count; i++)
        metrics_put(metrics, metric, WITH(labels, "state", states->names[i]), i == state);
}

static void enter(struct metrics *metrics, enum metrics_stage stage)
{
    metrics->stage = stage;
    metrics->next = 0;
}

void metrics_begin(struct metrics *metrics, const struct metrics_source *source)
{
    *metrics = (struct metrics){.stage = source->joined ? METRICS_OUTLINE : METRICS_SHEETS};
    metrics->cluster = labels_with(&metrics->cluster, "cluster", source->cluster);
    metrics->node = labels_with(&metrics->cluster, "node", source->node);
    if (source->joined)
        record_copy(node_traffic_schema(), &metrics->traffic, source->traffic);
    for (uint32_t i = 0; i < METRIC_LIMIT; i++)
        sheet_heading(&metrics->sheets[i], catalogue[i].name, catalogue[i].type, catalogue[i].help);
    metrics_of_process(metrics, source);
}

static void update_usage(struct metrics *metrics, const struct outlook *outlook)
{
    if (metrics->usage != NULL && metrics->usage_revision == outlook->map_revision)
        return;
    free(metrics->usage);
    metrics->usage = map_usage(outlook->map);
    metrics->usage_revision = outlook->map_revision;
}

/* It goes by namespace id, so that none comes twice however the map changes. Returns how many. */
static uint32_t next_volumes(struct metrics *metrics, const struct cluster_map *map,
                             const struct map_volume *volumes[VOLUMES_PER_STEP])
{
    const struct map_volume *by_nsid[VOLUMES_MAX + 1] = {0};
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (volume_is_shown(&map->volumes[i]))
            by_nsid[map->volumes[i].spec.nsid] = &map->volumes[i];
    uint32_t count = 0;
    for (; metrics->next <= VOLUMES_MAX && count < VOLUMES_PER_STEP; metrics->next++)
        if (by_nsid[metrics->next] != NULL &&
            (metrics->stage == METRICS_VOLUMES ||
             traffic_of(&metrics->traffic, metrics->next) != NULL))
            volumes[count++] = by_nsid[metrics->next];
    return count;
}

static void step_volumes(struct metrics *metrics, const struct outlook *outlook, uint64_t now_ns)
{
    const struct map_volume *volumes[VOLUMES_PER_STEP];
    uint32_t count = next_volumes(metrics, outlook->map, volumes);
    update_usage(metrics, outlook);
    for (uint32_t i = 0; i < count; i++)
        metrics_of_volume(metrics, outlook, volumes[i], now_ns);
    if (metrics->next <= VOLUMES_MAX)
        return;
    PUT(metrics, health, &metrics->node, metrics->health);
    for (uint32_t state = 0; state < COUNT_OF(metrics->volumes_by_state); state++)
        PUT(metrics, volumes, WITH(&metrics->node, "state", volume_health_name(state)),
            metrics->volumes_by_state[state]);
    enter(metrics, METRICS_SHEETS);
}

static void step_sheets(struct metrics *metrics, struct sheet *out)
{
    for (size_t bytes = 0; metrics->next < METRIC_LIMIT && bytes < BYTES_PER_STEP;) {
        struct sheet *sheet = &metrics->sheets[metrics->next++];
        sheet_add(out, sheet->text, sheet->bytes);
        bytes += sheet->bytes;
        free(sheet->text);
        *sheet = (struct sheet){0};
    }
    if (metrics->next == METRIC_LIMIT)
        enter(metrics, metrics->traffic.volumes_count > 0 ? METRICS_LATENCIES : METRICS_DONE);
}

static void step_latencies(struct metrics *metrics, const struct outlook *outlook,
                           struct sheet *out)
{
    const struct map_volume *volumes[VOLUMES_PER_STEP];
    uint32_t count = next_volumes(metrics, outlook->map, volumes);
    for (uint32_t i = 0; i < count; i++)
        metrics_of_latencies(metrics, volumes[i], out);
    if (metrics->next > VOLUMES_MAX)
        enter(metrics, METRICS_DONE);
}

void metrics_step(struct metrics *metrics, const struct outlook *outlook, uint64_t now_ns,
                  struct sheet *out)
{
    switch (metrics->stage) {
    case METRICS_OUTLINE:
        update_usage(metrics, outlook);
        metrics_of_outline(metrics, outlook);
        enter(metrics, METRICS_VOLUMES);
        break;
    case METRICS_VOLUMES:
        step_volumes(metrics, outlook, now_ns);
        break;
    case METRICS_SHEETS:
        step_sheets(metrics, out);
        break;
    case METRICS_LATENCIES:
        step_latencies(metrics, outlook, out);
        break;
    case METRICS_DONE:
        assert(!"the page is complete");
    }
}

void metrics_free(struct metrics *metrics)
{
    record_free(node_traffic_schema(), &metrics->traffic);
    free(metrics->usage);
    for (uint32_t i = 0; i < METRIC_LIMIT; i++)
        free(metrics->sheets[i].text);
}
