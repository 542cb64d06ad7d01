/* The world's machines: their addresses and drives, and the nodes and hosts that run on them. */
#include "actors/boot.h"
#include "actors/host.h"
#include "reactor/drive_serial.h"
#include "reactor/sim/rdma.h"
#include "tools/replay/recording.h"
#include "tools/sim/jbof.h"
#include "tools/sim/security.h"
#include "tools/sim/workload.h"
#include "tools/sim/world.h"

#include <errno.h>

#define CLUSTER_NAME "sim"
#define KEEP_ALIVE_NS (5 * SECOND_NS)
#define RECONNECT_DELAY_NS SECOND_NS
#define PATIENCE_NS (1000000 * SECOND_NS) /* hosts wait, so that every error is the cluster's */
#define HOST_BUFFER_BYTES (256 * MIB)

enum {
    BLANK_BYTES = 1024 * 1024, /* enough for a drive to pass as unused */
};

static void format_address(uint32_t machine, uint32_t link, char *text, size_t capacity_bytes)
{
    static const char *const subnets[SIM_LINKS_MAX] = {"192.0.2", "198.51.100", "203.0.113"};
    assert(link < SIM_LINKS_MAX);
    (void)snprintf(text, capacity_bytes, "%s.%u", subnets[link], machine + 1);
}

static struct address address_of(uint32_t node, uint32_t link, uint16_t port, bool rdma)
{
    struct address address = {.transport = rdma ? TRANSPORT_RDMA : TRANSPORT_TCP, .port = port};
    format_address(node, link, address.host, sizeof(address.host));
    return address;
}

static struct sim_machine *add_machine(struct world *world, uint32_t machine, const char *name)
{
    char host[ENDPOINT_HOST_BYTES];
    format_address(machine, 0, host, sizeof(host));
    struct sim_machine *added = sim_add_machine(world->sim, name, host);
    for (uint32_t link = 1; link <= world->shape.spare_links; link++) {
        format_address(machine, link, host, sizeof(host));
        sim_add_link(added, host);
    }
    if (shape_uses_rdma(&world->shape))
        sim_draw_adapter(added);
    return added;
}

/* The others stand for files and plain block devices. */
static void set_nameplate(struct world *world, uint32_t node, uint32_t drive)
{
    struct sim_device *device = world->nodes[node].drives[drive];
    struct nameplate *plate = &sim_device_traits(device)->nameplate;
    plate->kind = sim_device_options(device)->in_memory ? DEVICE_RAM : DEVICE_BLOCK;
    if (plate->kind == DEVICE_RAM || (drive > 0 && drive < world->shape.drives))
        return;
    *plate = (struct nameplate){.kind = DEVICE_PASSTHROUGH, .namespace_id = 1, .model = "sim"};
    (void)snprintf(plate->serial, sizeof(plate->serial), "N%uD%u", node + 1, drive + 1);
}

/* A node's cores, its drives and its RDMA addresses each alternate between its NUMA nodes. */
static int numa_node_of(const struct shape *shape, uint32_t turn)
{
    return shape->numa ? (int)(turn % 2) : -1;
}

static void place_drive(struct world *world, uint32_t node, uint32_t drive)
{
    struct nameplate *plate = &sim_device_traits(world->nodes[node].drives[drive])->nameplate;
    int numa_node = numa_node_of(&world->shape, node + drive);
    plate->numa_known = numa_node >= 0 && plate->kind != DEVICE_RAM;
    plate->numa_node = (uint16_t)MAX(numa_node, 0);
}

static void add_drives(struct world *world, uint32_t node)
{
    uint32_t atomic_bytes = (uint32_t)MIN(world->shape.block_bytes, world->shape.atomic_bytes);
    struct sim_device_options options = {
        .size_bytes = SIM_DRIVE_BYTES + world->shape.idle_volumes * SEGMENT_BYTES_MIN,
        .sector_bytes = atomic_bytes < 4096 ? 512 : 4096,
        .atomic_bytes = atomic_bytes,
        .garbage = true,
        .blank_bytes = BLANK_BYTES,
    };
    for (uint32_t drive = 0; drive < shape_all_drives(&world->shape); drive++) {
        char path[DEVICE_PATH_BYTES];
        bool local = drive >= world->shape.network_drives;
        options.in_memory = local && drive < world->shape.ram_drives;
        world->nodes[node].drives[drive] = sim_add_device(world->sim, &options);
        if (!local)
            continue;
        set_nameplate(world, node, drive);
        place_drive(world, node, drive);
        sim_attach_device(world->machines[node], world->nodes[node].drives[drive],
                          world_device(world, node, drive, path));
    }
}

static bool is_rdma(enum fabric fabric, uint32_t turn)
{
    return fabric == FABRIC_RDMA || (fabric == FABRIC_BOTH && turn % 2 == 0);
}

/* It is on the back end's fabric. Its address lies behind the operator's. */
static void add_target(struct world *world, uint32_t node)
{
    char name[NAME_BYTES];
    uint32_t machine = shape_target(&world->shape, node);
    struct address address =
        address_of(machine + 1, 0, JBOF_PORT, is_rdma(world->shape.backend, node));
    world->machines[machine] =
        add_machine(world, machine + 1, machine_format(&world->shape, machine, name));
    world_add_target(world, node, &address);
}

void world_add_machines(struct world *world)
{
    const struct shape *shape = &world->shape;
    char name[NAME_BYTES];
    uint32_t machines = (uint32_t)(shape->nodes + shape->hosts);
    for (uint32_t i = 0; i < machines; i++)
        world->machines[i] = add_machine(world, i, machine_format(shape, i, name));
    world->operator_core = sim_start(add_machine(world, machines, "operator"), 1)[0];
    for (uint32_t node = 0; node < shape->nodes; node++) {
        add_drives(world, node);
        if (shape->network_drives > 0)
            add_target(world, node);
        if (node < shape_filled_nodes(shape))
            world_start_node(world, node);
    }
}

static uint32_t frontend_count(const struct shape *shape)
{
    return shape->frontend == FABRIC_BOTH ? 2 : 1;
}

static struct address frontend_address(const struct shape *shape, uint32_t node, uint32_t index)
{
    return address_of(node, 0, SIM_FRONTEND_PORT, is_rdma(shape->frontend, node + index));
}

static void listen_on(struct sim_machine *machine, uint32_t link, struct address address,
                      struct network_setup *network)
{
    struct port_setup *port = &network->ports[network->count++];
    address_format(&address, port->address);
    port->listener = address.transport == TRANSPORT_RDMA
                         ? sim_listen_rdma(machine, link, address.port)
                         : sim_listen_on(machine, link, address.port);
}

static void listen_on_networks(struct world *world, uint32_t node, struct node_setup *setup)
{
    const struct shape *shape = &world->shape;
    struct sim_machine *machine = world->machines[node];
    for (uint32_t i = 0; i < frontend_count(shape); i++)
        listen_on(machine, 0, frontend_address(shape, node, i), &setup->frontend);
    for (uint32_t link = 0; link <= shape->spare_links; link++)
        listen_on(machine, link,
                  address_of(node, link, SIM_BACKEND_PORT, is_rdma(shape->backend, node + link)),
                  &setup->backend);
    for (uint32_t link = 0; link <= shape->spare_links; link++)
        listen_on(machine, link, address_of(node, link, SIM_CONTROL_PORT, false), &setup->control);
}

static void place_adapters(const struct shape *shape, uint32_t turn, struct network_setup *network)
{
    for (uint32_t i = 0; i < network->count; i++)
        if (address_text_transport(network->ports[i].address) == TRANSPORT_RDMA)
            network->ports[i].adapter_place = numa_place_of(numa_node_of(shape, turn + i));
}

static void place_cores_and_adapters(struct world *world, uint32_t node, struct node_setup *setup)
{
    for (uint32_t i = 0; i < world->nodes[node].core_count; i++)
        setup->core_places[i] = numa_place_of(numa_node_of(&world->shape, i));
    place_adapters(&world->shape, node, &setup->frontend);
    place_adapters(&world->shape, node + 1, &setup->backend);
}

static void open_drives(struct world *world, uint32_t node, struct node_setup *setup)
{
    for (uint32_t i = (uint32_t)world->shape.drives; i < shape_all_drives(&world->shape); i++)
        if (world_drive(world, node, i) != NULL)
            world_device(world, node, i, setup->known_paths[setup->known_path_count++]);
    setup->drive_count = (uint32_t)world->shape.drives;
    for (uint32_t i = 0; i < setup->drive_count; i++) {
        struct drive_setup *drive = &setup->drives[i];
        struct sim_device *device = world->nodes[node].drives[i];
        (void)snprintf(drive->name, sizeof(drive->name), "drive%u", i + 1);
        world_device(world, node, i, drive->path);
        drive->device = i < world->shape.network_drives
                            ? -ENODEV
                            : sim_open_device(world->machines[node], device);
        drive->size_bytes = sim_device_options(device)->size_bytes;
        drive->sector_bytes = sim_device_options(device)->sector_bytes;
        drive->atomic_bytes = sim_device_options(device)->atomic_bytes;
        drive->in_memory = sim_device_options(device)->in_memory;
        drive->nameplate = sim_device_traits(device)->nameplate;
        nameplate_name(&drive->nameplate, drive->lasting_name);
    }
}

void world_start_node(struct world *world, uint32_t node)
{
    struct world_node *state = &world->nodes[node];
    struct sim_machine *machine = world->machines[node];
    state->core_count =
        (uint32_t)(world->shape.cores != 0 ? world->shape.cores : 1 + sim_random(world->sim, 3));
    state->cores = sim_start(machine, state->core_count);
    state->stopping = false;
    state->paused = false;
    state->has_unread_harm = false;
    state->late_commands_count = 0;
    memset(state->reports, 0, sizeof(state->reports));
    memset(state->volume_actors, 0, sizeof(state->volume_actors));
    memset(state->destinations, 0, sizeof(state->destinations));

    struct node_setup setup = {.cluster_name = CLUSTER_NAME, .may_found = true};
    machine_format(&world->shape, node, setup.name);
    if (node + world->shape.storage_nodes >= world->shape.nodes)
        setup.tier[0] = '1';
    setup.release = maintenance_release(world, node);
    listen_on_networks(world, node, &setup);
    place_cores_and_adapters(world, node, &setup);
    scraper_listen(world, node, &setup);
    security_equip_node(world, state->cores, state->core_count, &setup);
    setup.admin_listener = sim_listen_unix(machine, setup.name);
    open_drives(world, node, &setup);
    if (world->recording != NULL)
        recording_add_node(world->recording, state->cores, state->core_count, &setup, world->sim);
    state->actor = node_boot(state->cores, state->core_count, &setup);
}

void world_stop_node(struct world *world, uint32_t node)
{
    struct world_node *state = &world->nodes[node];
    if (!sim_running(world->machines[node]) || state->stopping)
        return;
    state->stopping = true;
    core_post(state->cores[0], &(struct message){.to = state->actor,
                                                 .type = MESSAGE_node_stop,
                                                 .size_bytes = sizeof(struct node_stop)});
}

static void start_host(struct world *world, uint32_t index, const struct address *addresses,
                       uint32_t address_count)
{
    struct world_host *host = &world->hosts[index];
    struct sim_machine *machine = world->machines[world->shape.nodes + index];
    char nqn[2 * ENDPOINT_HOST_BYTES];
    (void)snprintf(nqn, sizeof(nqn), "nqn.2026-12.io.braid.host:%s", sim_machine_name(machine));
    sim_set_buffer_bytes(machine, HOST_BUFFER_BYTES);
    host->core = sim_start(machine, 1)[0];
    struct host_setup setup = {
        .addresses = addresses,
        .address_count = address_count,
        .subsystem_nqn = FRONTEND_NQN_PREFIX CLUSTER_NAME,
        .host_nqn = nqn,
        .host_id = {{(uint8_t)(index + 1)}},
        .digests = world->shape.digests != 0,
        .extra_io_queues = (uint32_t)world->shape.extra_queues,
        .keep_alive_ns = KEEP_ALIVE_NS,
        .reconnect_delay_ns = RECONNECT_DELAY_NS,
        .patience_ns = PATIENCE_NS,
    };
    security_equip_host(world, host->core, &setup);
    host->actor = host_spawn(host->core, &setup);
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        host->workloads[volume] = workload_spawn(world, host, volume);
}

void world_start_hosts(struct world *world)
{
    struct address addresses[2 * SIM_NODES_MAX];
    uint32_t count = 0;
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        for (uint32_t i = 0; i < frontend_count(&world->shape); i++)
            addresses[count++] = frontend_address(&world->shape, node, i);
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        start_host(world, host, addresses, count);
    contests_restart(world);
}

void world_stop_hosts(struct world *world)
{
    for (uint32_t host = 0; host < world->shape.hosts; host++)
        workload_stop_host(world->hosts[host].workloads[0]);
}
