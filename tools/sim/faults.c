#include "tools/sim/faults.h"

#include "tools/sim/errand.h"
#include "tools/sim/stamp.h"
#include "tools/sim/workload.h"

enum {
    PAGE_BYTES = 4096
};

static void restart_node(struct world *world, uint32_t node)
{
    /* A node that is slow to stop is killed, as a service manager would kill it. */
    if (world->nodes[node].stopping)
        sim_crash(world->machines[node]);
    if (!sim_running(world->machines[node]))
        world_start_node(world, node);
}

static void apply_to_node(struct world *world, enum action action, uint32_t node)
{
    struct sim_machine *machine = world->machines[node];
    switch (action) {
    case ACTION_CRASH:
        sim_crash(machine);
        break;
    case ACTION_POWER_OFF:
        sim_cut_power(machine);
        break;
    case ACTION_STOP:
        world_stop_node(world, node);
        break;
    case ACTION_RESTART:
        restart_node(world, node);
        break;
    case ACTION_PAUSE:
    case ACTION_RESUME:
        world->nodes[node].paused = action == ACTION_PAUSE;
        sim_pause(machine, action == ACTION_PAUSE);
        break;
    default:
        sim_block_store(machine, action == ACTION_STORE_DOWN);
    }
}

/* Hosts that survive resend their writes, which mends what those tore. These do not. */
static void black_out(struct world *world)
{
    uint32_t backlog = 0;
    for (uint32_t host = 0; host < world->shape.hosts; host++) {
        for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
            backlog = MAX(backlog, workload_backlog(world->hosts[host].workloads[volume]));
            workload_abandon(world->hosts[host].workloads[volume]);
        }
    }
    for (uint32_t i = 0; i < world->shape.nodes + world->shape.hosts; i++)
        sim_cut_power(world->machines[i]);
    world_start_hosts(world);
    world_load(world, EVERY, backlog);
}

static uint16_t port_of(enum network network)
{
    static const uint16_t ports[] = {[NETWORK_FRONTEND] = SIM_FRONTEND_PORT,
                                     [NETWORK_BACKEND] = SIM_BACKEND_PORT,
                                     [NETWORK_CONTROL] = SIM_CONTROL_PORT};
    return ports[network];
}

static void cut_network(struct world *world, const struct step *step)
{
    struct sim_machine *machine = world->machines[step->machine];
    for (uint32_t i = 0; i < world->shape.nodes + world->shape.hosts; i++) {
        if (i == step->machine || (step->action != ACTION_ISOLATE && i != step->other_machine))
            continue;
        sim_block(machine, world->machines[i], port_of(step->network), true);
        if (step->action != ACTION_BLOCK)
            sim_block(world->machines[i], machine, port_of(step->network), true);
    }
}

/* Flips a bit in each page that holds a host's data, or else the parity of three such pages. */
static void corrupt(struct world *world, struct sim_device *drive, bool parity)
{
    uint64_t page[PAGE_BYTES / sizeof(uint64_t)];
    struct stamp stamp;
    uint32_t count = 0;
    for (uint64_t offset_bytes = 0; offset_bytes < SIM_DRIVE_BYTES; offset_bytes += PAGE_BYTES) {
        sim_device_peek(drive, offset_bytes, page, sizeof(page));
        if (!stamp_begins(page) ||
            stamp_read(page, (uint32_t)world->shape.block_bytes, &stamp) == parity)
            continue;
        page[8] ^= 1;
        sim_device_poke(drive, offset_bytes, page, sizeof(page));
        count++;
    }
    world_tell(world, "  %u pages are corrupt", count);
}

static void apply_to_drive(struct world *world, const struct step *step)
{
    static const enum sim_device_fault faults[ACTION_COUNT] = {
        [ACTION_HANG] = SIM_DEVICE_HUNG,    [ACTION_SLOW] = SIM_DEVICE_SLOW,
        [ACTION_BREAK] = SIM_DEVICE_DEAD,   [ACTION_FILL] = SIM_DEVICE_FULL,
        [ACTION_MEND] = SIM_DEVICE_HEALTHY,
    };
    struct sim_device *drive = world->nodes[step->machine].drives[step->drive];
    if (step->action == ACTION_CORRUPT)
        corrupt(world, drive, step->parity);
    else
        sim_device_set_fault(drive, faults[step->action]);
}

/* Any node takes any command, so it goes to any that runs. */
static void administer(struct world *world, const struct step *step)
{
    struct admin_request request = {
        .command = step->action == ACTION_MOVE     ? ADMIN_VOLUME_MOVE
                   : step->action == ACTION_CREATE ? ADMIN_VOLUME_CREATE
                                                   : ADMIN_VOLUME_DELETE,
        .create = {.name = "extra", .size_bytes = MIB, .data = (uint32_t)world->shape.data},
        .delete = {.name = "extra"},
    };
    (void)snprintf(request.move.name, sizeof(request.move.name), "vol%u", step->volume + 1);
    machine_format(&world->shape, step->machine, request.move.to);
    uint32_t node = (uint32_t)sim_random(world->sim, world->shape.nodes);
    for (uint32_t i = 0; i < world->shape.nodes; i++)
        if (!sim_running(world->machines[node]) || world->nodes[node].paused)
            node = (node + 1) % world->shape.nodes;
    errand_send(world, node, &request);
}

void fault_apply(struct world *world, const struct step *step)
{
    char first_operand = action_operands(step->action)[0];
    if (first_operand == 'N') {
        for (uint32_t node = 0; node < world->shape.nodes; node++)
            if (step->machine == EVERY || step->machine == node)
                apply_to_node(world, step->action, node);
    } else if (first_operand == 'd') {
        apply_to_drive(world, step);
    } else if (step->action == ACTION_MOVE || step->action == ACTION_CREATE ||
               step->action == ACTION_DELETE) {
        administer(world, step);
    } else if (step->action == ACTION_RESET) {
        sim_reset_streams(world->machines[step->machine], port_of(step->network));
    } else if (step->action == ACTION_BLACKOUT) {
        black_out(world);
    } else if (step->action == ACTION_HEAL) {
        sim_unblock_all(world->sim);
    } else {
        cut_network(world, step);
    }
}

void faults_undo(struct world *world)
{
    sim_unblock_all(world->sim);
    for (uint32_t node = 0; node < world->shape.nodes; node++) {
        for (uint32_t drive = 0; drive < world->shape.drives; drive++)
            sim_device_set_fault(world->nodes[node].drives[drive], SIM_DEVICE_HEALTHY);
        apply_to_node(world, ACTION_STORE_UP, node);
        apply_to_node(world, ACTION_RESUME, node);
        apply_to_node(world, ACTION_RESTART, node);
    }
}
