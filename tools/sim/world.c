#include "tools/sim/world.h"

#include "actors/view.h"
#include "cluster/map.h"
#include "proto/codec.h"
#include "tools/replay/recording.h"
#include "tools/sim/follow.h"
#include "tools/sim/observer.h"
#include "tools/sim/workload.h"

#include <stdarg.h>

static uint64_t true_time_ns(const void *sim, const struct core *core)
{
    (void)core;
    return sim_now_ns(sim);
}

struct recording *world_open_trace(const char *path, struct problem *problem)
{
    struct recording_options options = {
        .path = path, .size_max_bytes = TRACE_MAX_DEFAULT_BYTES, .shared_time_ns = true_time_ns};
    return recording_open(&options, problem);
}

static void start_recording(struct world *world)
{
    struct problem problem;
    world->recording = world_open_trace(world->options->trace, &problem);
    if (world->recording == NULL)
        world_fail(world, "%s", problem.text);
}

static void end_recording(struct world *world)
{
    int error = recording_close(world->recording);
    if (error != 0)
        (void)fprintf(stderr, "braid: warning: the trace ends early: %s\n", strerror(error));
}

struct world *world_create(const struct shape *shape, const struct play_options *options,
                           struct outcome *outcome)
{
    struct world *world = allocate(1, sizeof(*world));
    world->shape = *shape;
    world->options = options;
    world->outcome = outcome;
    world->sim = sim_create(&(struct sim_options){
        .seed = options->seed,
        .choppy_percent = (uint32_t)shape->choppy_percent,
        .drift_ppm = (uint32_t)shape->drift_ppm,
        .context = world,
        .log_level = options->messages ? LOG_LEVEL_DEBUG
                     : options->logs   ? LOG_LEVEL_INFO
                                       : LOG_LEVEL_ERROR,
        .log = options->logs ? observe_log : NULL,
        .observe = observe_message,
    });
    if (options->trace != NULL)
        start_recording(world);
    world_add_machines(world);
    for (uint32_t volume = 0; volume < shape->volumes; volume++) {
        model_init(&world->models[volume], volume, shape->volume_bytes / shape->block_bytes,
                   (uint32_t)shape->block_bytes);
        hazard_init(&world->hazards[volume], shape);
    }
    return world;
}

void world_destroy(struct world *world)
{
    sim_destroy(world->sim);
    if (world->recording != NULL)
        end_recording(world);
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
        model_destroy(&world->models[volume]);
        hazard_destroy(&world->hazards[volume]);
        lineage_destroy(&world->lineages[volume]);
        free(world->contests[volume].history);
    }
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        free(world->nodes[node].late_commands);
    world_destroy_targets(world);
    free(world->spoilt_pages);
    free(world->sharing.wins);
    free(world->store_loss.snapshot);
    record_free(cluster_map_schema(), &world->map);
    free(world);
}

const struct map_volume *world_volume(const struct world *world, uint32_t volume)
{
    const struct map_volume *record = NULL;
    for (uint32_t i = 0; i < world->map.volumes_count; i++)
        if (world->map.volumes[i].spec.nsid == volume + 1)
            record = &world->map.volumes[i];
    assert(record != NULL);
    return record;
}

const struct map_drive *world_drive(const struct world *world, uint32_t node, uint32_t drive)
{
    const struct map_node *record =
        map_node_named(&world->map, sim_machine_name(world->machines[node]));
    static_assert(SIM_DRIVES_MAX < 10, "one digit");
    char name[] = "drive1";
    name[strlen("drive")] = (char)('1' + drive);
    return record != NULL ? map_drive_named(&world->map, record->id, name) : NULL;
}

slot_set world_slots_on(const struct world *world, const struct map_volume *record, uint32_t node,
                        uint32_t drive)
{
    const struct map_drive *found = world_drive(world, node, drive);
    slot_set slots = 0;
    EACH_BIT (slot, found != NULL ? layout_slots(&record->spec.layout) : 0)
        if (uuid_equal(&layout_slot(&record->spec.layout, slot)->drive, &found->uuid))
            slots |= bit_of(slot);
    return slots;
}

void world_grow(struct world *world, uint32_t volume, uint64_t size_bytes)
{
    struct model *model = &world->models[volume];
    model_grow(model, MAX(howmany(size_bytes, model->block_bytes), model->blocks));
    hazard_grow(&world->hazards[volume], model_bytes(model));
    for (uint32_t i = 0; i < world->lineages[volume].others_count; i++)
        hazard_grow(&world->lineages[volume].others[i], model_bytes(model));
}

uint32_t world_node_with_id(const struct world *world, uint16_t id)
{
    for (uint32_t i = 0; i < world->map.nodes_count; i++)
        for (uint32_t node = 0; world->map.nodes[i].id == id && node < world->shape.nodes; node++)
            if (strcmp(world->map.nodes[i].name, sim_machine_name(world->machines[node])) == 0)
                return node;
    return EVERY;
}

bool world_says_optimized(const struct world *world, uint32_t node, uint32_t nsid)
{
    if (!sim_running(world->machines[node]) || world->nodes[node].paused)
        return false;
    const struct core_view *view = world->nodes[node].cores[0]->context;
    return view->node_view->accessible[nsid];
}

uint32_t world_any_live_node(struct world *world)
{
    uint32_t node = (uint32_t)sim_random(world->sim, world->shape.nodes);
    for (uint32_t i = 0; i < world->shape.nodes; i++)
        if (!sim_running(world->machines[node]) || world->nodes[node].paused)
            node = (node + 1) % world->shape.nodes;
    return node;
}

void world_load(struct world *world, uint32_t volume, uint32_t commands)
{
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        for (uint32_t i = 0; i < world->shape.volumes; i++)
            if (world->hosts[host].workloads[i] != NULL && (volume == EVERY || volume == i))
                workload_burst(world->hosts[host].workloads[i], commands);
    contests_stir(world);
}

bool world_map_is_stale(const struct world *world)
{
    size_t size_bytes = 0;
    uint64_t revision = 0;
    (void)sim_store_value(world->sim, &size_bytes, &revision);
    return revision != world->map_revision;
}

static void read_map(struct world *world)
{
    size_t size_bytes = 0;
    uint64_t revision = 0;
    const void *value = sim_store_value(world->sim, &size_bytes, &revision);
    if (revision == world->map_revision)
        return;
    world->map_revision = revision;
    if (!store_loss_admits(world, value, size_bytes))
        return;
    struct cluster_map previous = world->map;
    struct problem problem;
    if (!record_unpack(cluster_map_schema(), &world->map, value, size_bytes, &problem))
        world_fail(world, "the store holds no map: %s", problem.text);
    else
        follow_map(world, &previous);
    record_free(cluster_map_schema(), &previous);
}

static void check_exits(struct world *world)
{
    for (uint32_t node = 0; node < world->shape.nodes; node++) {
        int status = sim_exit_status(world->machines[node]);
        if ((status > 0 && !world->maintenance.nodes[node].may_be_refused) ||
            (status == 0 && !world->nodes[node].stopping))
            world_fail(world, "node%u exited with status %d", node + 1, status);
    }
}

bool world_run(struct world *world, uint64_t duration_ns)
{
    world->just_mended = 0;
    if (!world->outcome->failed)
        sim_run(world->sim, duration_ns);
    world->outcome->duration_ns = sim_now_ns(world->sim) - world->start_ns;
    read_map(world);
    lineage_attend(world);
    check_exits(world);
    return !world->outcome->failed;
}

static double seconds_now(const struct world *world)
{
    return (double)(sim_now_ns(world->sim) - world->start_ns) / (double)SECOND_NS;
}

void world_tell(const struct world *world, const char *format, ...)
{
    FILE *timeline = world->options->timeline;
    if (timeline == NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(timeline, "%11.6f  ", seconds_now(world));
    (void)vfprintf(timeline, format, arguments);
    (void)fputc('\n', timeline);
    va_end(arguments);
}

bool world_fail(struct world *world, const char *format, ...)
{
    if (world->outcome->failed)
        return false;
    char text[PROBLEM_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    world->outcome->failed = true;
    sim_interrupt(world->sim);
    return refuse(&world->outcome->problem, "at %.6fs, %s", seconds_now(world), text);
}

bool world_refute(struct world *world, enum check check, const char *format, ...)
{
    char text[PROBLEM_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return world_fail(world, "the %s check (promise %u) fails: %s", check_name(check), check + 1,
                      text);
}
