#include "tools/sim/audit.h"

#include "tools/sim/errand.h"
#include "tools/sim/expect.h"
#include "tools/sim/faults.h"
#include "tools/sim/inspect.h"
#include "tools/sim/workload.h"

#define PATIENCE_NS (30 * SECOND_NS)
#define POLL_NS (50 * MILLISECOND_NS)

/* A test of the world that says, while it fails, what is still wrong. */
typedef bool world_test(struct world *world, struct problem *problem);

static bool await(struct world *world, world_test *test)
{
    struct problem problem;
    uint64_t deadline_ns = sim_now_ns(world->sim) + PATIENCE_NS;
    while (!test(world, &problem)) {
        if (sim_now_ns(world->sim) >= deadline_ns)
            return world_fail(world, "after 30s of waiting, %s", problem.text);
        if (!world_run(world, POLL_NS))
            return false;
    }
    return !world->outcome->failed;
}

static bool await_home(struct world *world)
{
    struct step step = {.action = ACTION_EXPECT,
                        .volume = EVERY,
                        .condition = CONDITION_HOME,
                        .within_ns = PATIENCE_NS};
    struct expectation expectation = expectation_begin(world, &step);
    while (!expectation_check(world, &expectation))
        if (!world_run(world, POLL_NS))
            return false;
    return true;
}

static bool check_status(const struct world *world, const struct admin_reply *reply,
                         struct problem *problem)
{
    const struct cluster_status *status = &reply->status;
    if (reply->error[0] != '\0')
        return refuse(problem, "node1 refuses to give its status: %s", reply->error);
    if (status->reasons_count > 0)
        return refuse(problem, "node1's status says: %s", status->reasons[0]);
    if (status->health != HEALTH_OK || status->nodes_count != world->shape.nodes ||
        status->drives_count != world->shape.nodes * world->shape.drives ||
        status->volumes_count != world->map.volumes_count)
        return refuse(problem, "node1's status lacks nodes, drives or volumes");
    for (uint32_t i = 0; i < status->volumes_count; i++)
        if (strcmp(status->volumes[i].owner, status->volumes[i].home) != 0)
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

static bool create_volume(struct world *world, uint32_t volume)
{
    const struct shape *shape = &world->shape;
    struct admin_request request = {
        .command = ADMIN_VOLUME_CREATE,
        .create = {.size_bytes = world->models[volume].blocks * shape->block_bytes,
                   .data = (uint32_t)shape->data,
                   .chunk_bytes = (uint32_t)shape->chunk_bytes,
                   .block_bytes = (uint32_t)shape->block_bytes,
                   .journal = (enum journal_mode)shape->journal},
    };
    (void)snprintf(request.create.name, sizeof(request.create.name), "vol%u", volume + 1);
    machine_format(shape, volume % shape->nodes, request.create.owner);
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

bool world_prepare(struct world *world)
{
    bool good = await(world, status_is_ok);
    for (uint32_t volume = 0; good && volume < world->shape.volumes; volume++)
        good = create_volume(world, volume);
    return good && await_home(world) && await(world, status_is_ok);
}

static bool hosts_are_idle(struct world *world, struct problem *problem)
{
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
            if (!workload_idle(world->hosts[host].workloads[volume]))
                return refuse(problem, "host%u's I/O to vol%u is stuck", host + 1, volume + 1);
    return true;
}

static bool read_back(struct world *world)
{
    const struct world_host *host = &world->hosts[sim_random(world->sim, world->shape.hosts)];
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        workload_sweep(host->workloads[volume]);
    return await(world, hosts_are_idle);
}

static bool buffers_are_free(struct world *world, struct problem *problem)
{
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        for (uint32_t i = 0; i < world->nodes[node].core_count; i++)
            if (world->nodes[node].cores[i]->buffers.pages_in_use > 0)
                return refuse(problem, "idle node%u still holds %u pages of buffers on core %u",
                              node + 1, world->nodes[node].cores[i]->buffers.pages_in_use, i);
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        if (world->hosts[host].core->buffers.pages_in_use > 0)
            return refuse(problem, "idle host%u still holds buffers", host + 1);
    return true;
}

static bool nodes_have_stopped(struct world *world, struct problem *problem)
{
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        if (sim_running(world->machines[node]))
            return refuse(problem, "node%u has not stopped", node + 1);
    return true;
}

static bool recover(struct world *world)
{
    world_tell(world, "audit: undo all faults");
    faults_undo(world);
    if (!await(world, status_is_ok) || !await_home(world))
        return false;
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
            workload_quiet(world->hosts[host].workloads[volume]);
    /* The last of the load may be what finds a member gone. */
    return await(world, hosts_are_idle) && await(world, status_is_ok) && await_home(world);
}

bool world_audit(struct world *world)
{
    if (!recover(world))
        return false;
    world_tell(world, "audit: read everything back, and check parity on the drives");
    bool good = read_back(world);
    for (uint32_t volume = 0; good && volume < world->shape.volumes; volume++)
        good = inspect_parity(world, volume);
    if (!good)
        return false;
    world_tell(world, "audit: stop the hosts, look for leaks, and stop the nodes");
    world_stop_hosts(world);
    if (!world_run(world, POLL_NS) || !await(world, buffers_are_free))
        return false;
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        world_stop_node(world, node);
    return await(world, nodes_have_stopped);
}
