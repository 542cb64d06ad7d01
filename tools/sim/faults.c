#include "tools/sim/faults.h"

#include "actors/view.h"
#include "reactor/sim/rdma.h"
#include "tools/sim/damage.h"
#include "tools/sim/rebalancer.h"
#include "tools/sim/security.h"
#include "tools/sim/workload.h"

#include <nvme/types.h>

enum {
    FAILING_QUEUES_PERCENT = 40
};

static void hog_buffers(struct world *world, const struct step *step, uint32_t node)
{
    const struct world_node *state = &world->nodes[node];
    struct hog_buffers order = {.reserve = step->reserve, .duration_ns = step->within_ns};
    for (uint32_t i = 0; sim_running(world->machines[node]) && i < state->core_count; i++) {
        const struct core_view *view = state->cores[i]->context;
        struct message message = {
            .to = view->agents[i], .type = MESSAGE_hog_buffers, .size_bytes = sizeof(order)};
        memcpy(message.body, &order, sizeof(order));
        core_post(state->cores[i], &message);
    }
    world->hogs_end_ns = MAX(world->hogs_end_ns, sim_now_ns(world->sim) + step->within_ns);
}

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
    case ACTION_SCRAPE:
        scraper_apply(world, node);
        break;
    case ACTION_PAUSE:
    case ACTION_RESUME:
        world->nodes[node].paused = action == ACTION_PAUSE;
        sim_pause(machine, action == ACTION_PAUSE);
        break;
    default:
        world->nodes[node].cut_from_store = action == ACTION_STORE_DOWN;
        sim_block_store(machine, action == ACTION_STORE_DOWN);
    }
}

static bool may_execute_commands(const struct world *world, uint32_t node)
{
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        if (world->nodes[node].reports[volume].epoch != 0 ||
            world_node_with_id(world, world_volume(world, volume)->owner) == node)
            return true;
    return false;
}

/* Hosts that survive resend their writes, which mends what those tore. These do not. */
static void black_out(struct world *world, bool everywhere)
{
    uint32_t backlog = 0;
    for (uint32_t host = 0; host < world->shape.hosts; host++) {
        for (uint32_t volume = 0; volume < world->shape.volumes; volume++) {
            backlog = MAX(backlog, workload_backlog(world->hosts[host].workloads[volume]));
            workload_abandon(world->hosts[host].workloads[volume]);
        }
    }
    for (uint32_t i = 0; i < world->shape.nodes + world->shape.hosts; i++) {
        if (everywhere || i >= world->shape.nodes)
            sim_cut_power(world->machines[i]);
        else if (may_execute_commands(world, i))
            sim_crash(world->machines[i]);
    }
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
    for (uint32_t i = 0; i < COUNT_OF(world->machines); i++) {
        bool cut = step->action == ACTION_ISOLATE ? i < world->shape.nodes + world->shape.hosts
                                                  : i == step->other_machine;
        if (i == step->machine || !cut)
            continue;
        sim_block(machine, world->machines[i], port_of(step->network), true);
        if (step->action != ACTION_BLOCK)
            sim_block(world->machines[i], machine, port_of(step->network), true);
    }
}

static void strand(struct world *world, const struct step *step)
{
    struct sim_machine *from = world->machines[step->machine];
    struct sim_machine *to = world->machines[step->other_machine];
    sim_strand_streams(from, to);
    for (enum network network = NETWORK_ALL; network <= NETWORK_CONTROL; network++)
        sim_block(from, to, port_of(network), false);
}

static void heal(struct world *world, enum network network)
{
    uint64_t machines = world->shape.nodes + world->shape.hosts;
    for (uint32_t node = 0; network == NETWORK_ALL && node < world->shape.nodes; node++)
        world_trouble_target(world, ACTION_HEAL, node);
    if (network == NETWORK_ALL)
        sim_unblock_all(world->sim);
    else
        sim_mend_links(world->sim, port_of(network));
    for (uint32_t from = 0; network != NETWORK_ALL && from < machines; from++)
        for (uint32_t to = 0; to < machines; to++)
            sim_block(world->machines[from], world->machines[to], port_of(network), false);
}

static void apply_to_adapter(struct sim_machine *machine, enum action action)
{
    static const enum sim_adapter_fault faults[ACTION_COUNT] = {
        [ACTION_PULL_ADAPTER] = SIM_ADAPTER_REMOVED,
        [ACTION_FILL_ADAPTER] = SIM_ADAPTER_NO_MEMORY,
        [ACTION_MEND_ADAPTER] = SIM_ADAPTER_HEALTHY,
    };
    if (action == ACTION_FAIL_QUEUES)
        sim_fail_queue_pairs(machine, FAILING_QUEUES_PERCENT);
    else
        sim_adapter_set_fault(machine, faults[action]);
}

static void apply_to_drive(struct world *world, const struct step *step)
{
    static const enum sim_device_fault faults[ACTION_COUNT] = {
        [ACTION_HANG] = SIM_DEVICE_HUNG,    [ACTION_SLOW] = SIM_DEVICE_SLOW,
        [ACTION_BREAK] = SIM_DEVICE_DEAD,   [ACTION_FILL] = SIM_DEVICE_FULL,
        [ACTION_MEND] = SIM_DEVICE_HEALTHY, [ACTION_DESTROY] = SIM_DEVICE_DEAD,
        [ACTION_PULL] = SIM_DEVICE_PULLED,  [ACTION_NARROW] = SIM_DEVICE_NARROW,
    };
    struct world_node *node = &world->nodes[step->machine];
    struct sim_device_traits *traits = sim_device_traits(node->drives[step->drive]);
    bool remote = step->drive < world->shape.network_drives;
    if (action_operands(step->action)[1] == 'p')
        damage_apply(world, step);
    else if (step->action == ACTION_WARN)
        traits->critical_warning = NVME_SMART_CRIT_DEGRADED;
    else if (!has_bit(node->destroyed_drives, step->drive))
        sim_device_set_fault(node->drives[step->drive], remote && step->action == ACTION_PULL
                                                            ? SIM_DEVICE_DEAD
                                                            : faults[step->action]);
    if (step->action == ACTION_DESTROY)
        node->destroyed_drives |= bit_of(step->drive);
    if (step->action == ACTION_MEND) {
        traits->critical_warning = 0;
        damage_mend(world, step->machine, step->drive, true);
    }
}

static void apply_to_nodes(struct world *world, const struct step *step)
{
    for (uint32_t node = 0; node < world->shape.nodes; node++) {
        if (step->machine != EVERY && step->machine != node)
            continue;
        if (step->action == ACTION_HOG)
            hog_buffers(world, step, node);
        else
            apply_to_node(world, step->action, node);
    }
}

static void press(struct world *world, const struct step *step)
{
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
            if ((step->volume == EVERY || step->volume == volume) &&
                (step->pressure.host == 0 || step->pressure.host == host + 1))
                workload_press(world->hosts[host].workloads[volume], &step->pressure);
}

void fault_apply(struct world *world, const struct step *step)
{
    char first_operand = action_operands(step->action)[0];
    if (step->action == ACTION_BURST || maintenance_apply(world, step) ||
        rebalancer_apply(world, step))
        return;
    if (step->action >= ACTION_MOVE)
        operator_apply(world, step);
    else if (step->action >= ACTION_CONTEND && step->action <= ACTION_CONCEDE)
        contest_apply(world, step);
    else if (step->action == ACTION_PRESS || step->action == ACTION_EASE)
        press(world, step);
    else if (step->action == ACTION_SHARE || step->action == ACTION_UNSHARE)
        sharing_apply(world, step);
    else if (first_operand == 'N')
        apply_to_nodes(world, step);
    else if (first_operand == 'd')
        apply_to_drive(world, step);
    else if (step->action >= ACTION_FAIL_QUEUES && step->action <= ACTION_MEND_ADAPTER)
        apply_to_adapter(world->machines[step->machine], step->action);
    else if (step->action == ACTION_REBOOT_TARGET || step->action == ACTION_HIDE_TARGET)
        world_trouble_target(world, step->action, step->machine);
    else if (step->action == ACTION_RESET)
        sim_reset_streams(world->machines[step->machine], port_of(step->network));
    else if (step->action == ACTION_UNPLUG || step->action == ACTION_REJECT)
        sim_cut_link(world->machines[step->machine], step->link, port_of(step->network),
                     step->action == ACTION_REJECT);
    else if (step->action == ACTION_TRESPASS)
        security_trespass(world, step->volume);
    else if (action_is_store_loss(step->action))
        store_loss_apply(world, step);
    else if (action_is_on_source(step->action))
        adoptee_apply(world, step->action);
    else if (step->action == ACTION_BLACKOUT || step->action == ACTION_CRASH_WITH_HOSTS)
        black_out(world, step->action == ACTION_BLACKOUT);
    else if (step->action == ACTION_STRAND)
        strand(world, step);
    else if (step->action == ACTION_HANG_UP)
        sim_give_up_streams(world->machines[step->machine], world->machines[step->other_machine]);
    else if (step->action == ACTION_HEAL)
        heal(world, step->network);
    else
        cut_network(world, step);
}

void faults_undo(struct world *world)
{
    world->store_loss.recovery_wanted = world->store_loss.lost;
    adoptee_apply(world, ACTION_MEND_SOURCE);
    heal(world, NETWORK_ALL);
    for (uint32_t i = 0; i < world->shape.nodes + world->shape.hosts; i++)
        apply_to_adapter(world->machines[i], ACTION_MEND_ADAPTER);
    for (uint32_t node = 0; node < world->shape.nodes; node++) {
        for (uint32_t drive = 0; drive < shape_all_drives(&world->shape); drive++) {
            if (!has_bit(world->nodes[node].destroyed_drives, drive))
                sim_device_set_fault(world->nodes[node].drives[drive], SIM_DEVICE_HEALTHY);
            damage_mend(world, node, drive, false);
        }
        /* A node repairs its members' records only once it has had to read them. */
        if (world->nodes[node].has_unread_harm)
            apply_to_node(world, ACTION_CRASH, node);
        apply_to_node(world, ACTION_STORE_UP, node);
        apply_to_node(world, ACTION_RESUME, node);
        apply_to_node(world, ACTION_RESTART, node);
    }
}
