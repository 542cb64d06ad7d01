#include "tools/sim/audit.h"

#include "tools/sim/crowd.h"
#include "tools/sim/damage.h"
#include "tools/sim/errand.h"
#include "tools/sim/expect.h"
#include "tools/sim/faults.h"
#include "tools/sim/inspect.h"
#include "tools/sim/leaks.h"
#include "tools/sim/security.h"
#include "tools/sim/workload.h"

#define PATIENCE_NS (30 * SECOND_NS)
#define POLL_NS (50 * MILLISECOND_NS)

/* A test of the world that says, while it fails, what is still wrong. */
typedef bool world_test(struct world *world, struct problem *problem);

static bool pass_time(struct world *world)
{
    if (!world_run(world, POLL_NS))
        return false;
    if (world->start_ns != 0)
        operator_attend(world);
    return true;
}

static bool await(struct world *world, enum check check, world_test *test)
{
    struct problem problem;
    uint64_t deadline_ns = sim_now_ns(world->sim) + PATIENCE_NS;
    while (!test(world, &problem)) {
        if (sim_now_ns(world->sim) >= deadline_ns)
            return world_refute(world, check, "after 30s of waiting, %s", problem.text);
        if (!pass_time(world))
            return false;
    }
    return !world->outcome->failed;
}

static bool await_all(struct world *world, enum condition condition)
{
    struct step step = {
        .action = ACTION_EXPECT, .volume = EVERY, .condition = condition, .within_ns = PATIENCE_NS};
    struct expectation expectation = expectation_begin(world, &step);
    while (!expectation_check(world, &expectation))
        if (!pass_time(world))
            return false;
    return true;
}

static bool await_home(struct world *world)
{
    return await_all(world, CONDITION_HOME);
}

static bool check_status(const struct world *world, const struct admin_reply *reply,
                         struct problem *problem)
{
    const struct cluster_status *status = &reply->status;
    if (reply->error[0] != '\0')
        return refuse(problem, "node1 refuses to give its status: %s", reply->error);
    if (status->reasons_count > 0)
        return refuse(problem, "node1's status says: %s", status->reasons[0]);
    uint64_t nodes =
        world->map.volumes_count > 0 ? world->shape.nodes : shape_filled_nodes(&world->shape);
    if (status->health != HEALTH_OK || status->nodes_count != nodes ||
        status->drives_count != world->map.drives_count ||
        status->volumes_count != world->map.volumes_count)
        return refuse(problem, "node1's status lacks nodes, drives or volumes");
    for (uint32_t i = 0; i < status->volumes_count; i++)
        if (strcmp(status->volumes[i].owner, status->volumes[i].home) != 0 &&
            status->volumes[i].source.node[0] == '\0')
            return refuse(problem, "node1's status has %s away from home", status->volumes[i].name);
    return true;
}

static bool status_is_ok(struct world *world, struct problem *problem)
{
    struct admin_reply reply;
    if (!errand_ask(world, 0, &(struct admin_request){.command = ADMIN_STATUS}, &reply))
        return refuse(problem, "node1 gives no status");
    bool ok = check_status(world, &reply, problem);
    record_free(admin_reply_schema(), &reply);
    return ok;
}

static void place_volume(const struct shape *shape, uint32_t volume, struct volume_create *create)
{
    volume = volume < shape->volumes ? volume : 0;
    machine_format(shape, shape_home_node(shape, volume), create->owner);
    create->objectives =
        aim_objectives(shape, (enum aim)shape->aim, shape_home_node(shape, volume));
    create->drives_count =
        shape->aim == AIM_NONE || shape_has_lone_local_copy(shape) ? shape_members(shape) : 0;
    for (uint32_t role = 0; role < create->drives_count; role++)
        drive_format(shape_member_node(shape, volume, role),
                     shape_member_drive(shape, volume, role), create->drives[role]);
}

static bool create_volume(struct world *world, uint32_t volume)
{
    const struct shape *shape = &world->shape;
    char name[NAME_BYTES];
    (void)snprintf(name, sizeof(name), "vol%u", volume + 1);
    struct admin_request request = operator_creation(
        shape, name,
        volume < shape->volumes ? model_bytes(&world->models[volume]) : shape->block_bytes);
    place_volume(shape, volume, &request.create);
    if (volume == 0 && shape->source_node != 0 && !adoptee_prepare(world, &request))
        return false;
    struct admin_reply reply;
    if (!errand_ask(world, 0, &request, &reply))
        return false;
    if (reply.error[0] != '\0')
        world_fail(world, "vol%u cannot be created: %s", volume + 1, reply.error);
    else if (reply.volume.nsid != volume + 1)
        world_fail(world, "vol%u was given namespace %u", volume + 1, reply.volume.nsid);
    record_free(admin_reply_schema(), &reply);
    return !world->outcome->failed;
}

static bool join_empty_nodes(struct world *world)
{
    for (uint32_t node = shape_filled_nodes(&world->shape); node < world->shape.nodes; node++)
        world_start_node(world, node);
    return world->shape.empty_nodes == 0 || await(world, CHECK_HEALING, status_is_ok);
}

bool world_prepare(struct world *world)
{
    bool good = await(world, CHECK_HEALING, status_is_ok);
    bool crowded = world->shape.spread != 0 && world->shape.idle_volumes > 0;
    uint64_t count = world->shape.volumes + (crowded ? 1 : world->shape.idle_volumes);
    for (uint32_t volume = 0; good && volume < count; volume++)
        good = create_volume(world, volume);
    good = good && join_empty_nodes(world) && (!crowded || crowd_create(world));
    return good && security_allow_hosts(world) && await_home(world) &&
           await(world, CHECK_HEALING, status_is_ok);
}

static bool hosts_are_idle(struct world *world, struct problem *problem)
{
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
            if (!workload_idle(world->hosts[host].workloads[volume]))
                return refuse(problem, "host%u's I/O to vol%u is stuck", host + 1, volume + 1);
    return true;
}

static bool sweep(struct world *world, enum sweep_kind kind)
{
    const struct world_host *host = &world->hosts[sim_random(world->sim, world->shape.hosts)];
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        workload_sweep(host->workloads[volume], kind);
    return await(world, CHECK_HEALING, hosts_are_idle);
}

static bool read_back(struct world *world)
{
    world_tell(world, "audit: read everything back, and check parity on the drives");
    bool good = sweep(world, SWEEP_READ) && await_home(world);
    for (uint32_t volume = 0; good && volume < world->shape.volumes; volume++)
        good = inspect_parity(world, volume);
    return good;
}

static bool anything_is_excused(const struct world *world)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        if (hazard_excused_rows(&world->hazards[volume]) > 0)
            return true;
    return false;
}

static bool rewrite_losses(struct world *world)
{
    world_tell(world, "audit: rewrite the stripes that may have lost blocks");
    if (!sweep(world, SWEEP_REWRITE))
        return false;
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        for (uint32_t drive = 0; drive < shape_all_drives(&world->shape); drive++)
            damage_mend(world, node, drive, true);
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        hazard_clear(&world->hazards[volume]);
    return read_back(world);
}

static bool nodes_have_stopped(struct world *world, struct problem *problem)
{
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        if (sim_running(world->machines[node]))
            return refuse(problem, "node%u has not stopped", node + 1);
    return true;
}

/* An owner may report all well until it meets what the last fault has left; the drives know. */
static bool await_wholeness(struct world *world)
{
    return await_home(world) && await(world, CHECK_DRIVES, inspect_superblocks) &&
           await_home(world);
}

/* The status warns of mismatches until a scrub finds none, and their causes are gone by now. */
static bool scrub_again(struct world *world)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
        const struct scrub_record *scrub = &world_volume(world, volume)->scrub;
        if (scrub->mismatches > scrub->repaired)
            operator_apply(world, &(struct step){.action = ACTION_SCRUB, .volume = volume});
    }
    return await_all(world, CONDITION_SCRUBBED);
}

static bool recover(struct world *world)
{
    world_tell(world, "audit: undo all faults");
    world->maintenance.tidying_up = true;
    faults_undo(world);
    operator_tidy_up(world);
    while (sim_now_ns(world->sim) < world->hogs_end_ns)
        if (!world_run(world, POLL_NS))
            return false;
    if (!await(world, CHECK_HEALING, operator_is_content) || !await_all(world, CONDITION_ADOPTED) ||
        !await_all(world, CONDITION_STEADY) || !await_wholeness(world) ||
        !await_all(world, CONDITION_GROWN) || !await_all(world, CONDITION_SCRUBBED))
        return false;
    contests_end(world);
    if (!await(world, CHECK_HEALING, contests_are_over))
        return false;
    world->records_harmed = false;
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
            workload_quiet(world->hosts[host].workloads[volume]);
    /* The last of the load may be what finds a member gone. */
    return await(world, CHECK_HEALING, hosts_are_idle) && await_wholeness(world);
}

static bool shut_down(struct world *world)
{
    world_tell(world, "audit: stop the hosts, look for leaks, and stop the nodes");
    world_stop_hosts(world);
    if (!world_run(world, POLL_NS) || !await(world, CHECK_LEAKS, nothing_leaks))
        return false;
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        world_stop_node(world, node);
    return await(world, CHECK_LEAKS, nodes_have_stopped);
}

bool world_audit(struct world *world)
{
    return recover(world) && read_back(world) &&
           (!anything_is_excused(world) || rewrite_losses(world)) && scrub_again(world) &&
           await(world, CHECK_HEALING, status_is_ok) && shut_down(world);
}
