/* Two whole nodes on the simulator, for tests of their drives. The devices are node2's. */
#pragma once

#include "actors/boot.h"
#include "actors/view.h"
#include "cluster/change.h"
#include "cluster/hardware.h"
#include "cluster/status.h"
#include "cluster/text.h"
#include "raid/label.h"
#include "raid/seal.h"
#include "reactor/sim/sim.h"
#include "tests/unit/unit.h"

#include <errno.h>

#define DRIVE_BYTES (16 * MIB)

/* Stands in for an admin session of node1. */
struct session {
    struct actor actor;
    slice data;
    bool answered;
    struct drive_scan *scan; /* gathered with the answer, as the reports then forget it */
};

static struct sim *sim;
static struct sim_machine *machines[2];
static struct core *const *cores[2];
static struct session *session;
static struct sim_device *configured; /* drive1, at /dev/first; NULL if it is absent */
static bool is_in_config;
static bool has_numa; /* then there are four cores, and the last two are on NUMA node 1 */

static inline void handle(struct actor *actor, const struct message *message)
{
    const struct change *done = slice_data(actor->core, BODY(message, change_done)->data);
    if (session->scan != NULL) {
        struct outlook outlook = outlook_of(actor);
        query_gather_scan(&outlook, &done->request.query, session->scan);
    }
    session->answered = true;
    sim_interrupt(sim);
}

static inline void run_s(uint64_t seconds)
{
    for (uint64_t end_ns = sim_now_ns(sim) + seconds * SECOND_NS; sim_now_ns(sim) < end_ns;)
        sim_run(sim, end_ns - sim_now_ns(sim));
}

static inline struct sim_device *plug(const char *path, uint64_t size_bytes)
{
    struct sim_device *device = sim_add_device(
        sim, &(struct sim_device_options){size_bytes, .sector_bytes = 512, .atomic_bytes = 2048});
    sim_attach_device(machines[1], device, path);
    return device;
}

static inline struct network_setup listen_on(uint32_t node, uint16_t port)
{
    struct network_setup network = {1, {{.listener = sim_listen(machines[node], port)}}};
    TEXT_SET(network.ports[0].address, "tcp://192.0.2.%u:%u", node + 1, port);
    return network;
}

static inline void boot(uint32_t node)
{
    uint32_t core_count = has_numa ? 4 : 1 + (uint32_t)sim_random(sim, 3);
    cores[node] = sim_start(machines[node], core_count);
    struct node_setup setup = {.cluster_name = "lab",
                               .frontend = listen_on(node, 4420),
                               .backend = listen_on(node, 4430),
                               .control = listen_on(node, 4440),
                               .admin_listener = -1,
                               .may_found = true,
                               .drive_count = node == 1 && is_in_config};
    TEXT_SET(setup.name, "node%u", node + 1);
    for (uint32_t i = 0; i < core_count && has_numa; i++)
        setup.core_places[i] = numa_place_of((int)i / 2);
    if (setup.drive_count == 1)
        setup.drives[0] = (struct drive_setup){
            "drive1", configured != NULL ? sim_open_device(machines[1], configured) : -ENOENT,
            DRIVE_BYTES, 512, .path = "/dev/first"};
    node_boot(cores[node], core_count, &setup);
}

static inline void restart(void)
{
    if (sim_running(machines[1]))
        sim_crash(machines[1]);
    boot(1);
    sim_run(sim, 500 * MILLISECOND_NS);
}

static inline void set_up(uint64_t seed)
{
    static const struct actor_class class = {"session", sizeof(struct session), handle, NULL};
    sim = sim_create(&(struct sim_options){.seed = seed});
    machines[0] = sim_add_machine(sim, "node1", "192.0.2.1");
    machines[1] = sim_add_machine(sim, "node2", "192.0.2.2");
    configured = plug("/dev/first", DRIVE_BYTES);
    is_in_config = true;
    has_numa = false;
    boot(0);
    boot(1);
    session = actor_spawn(cores[0][0], &class);
    session->data = buffer_try_take(cores[0][0], RESERVE_CONTROL, sizeof(struct change));
    run_s(2);
}

static inline struct change *change(void)
{
    return slice_data(cores[0][0], session->data);
}

static inline void send_request(const struct admin_request *request)
{
    *change() = (struct change){.request = *request};
    session->answered = false;
    SEND(&session->actor, view_of(&session->actor)->node, change_request, .data = session->data);
}

static inline const char *await_error(void)
{
    if (!session->answered)
        sim_run(sim, ADMIN_DRIVE_ADD_SECONDS * SECOND_NS);
    ck_assert(session->answered);
    return change()->reply.error;
}

static inline void send_addition(const char *path, bool wipe)
{
    struct admin_request request = {.command = ADMIN_DRIVE_ADD,
                                    .add = {.node = "node2", .spare = true, .wipe = wipe}};
    TEXT_SET(request.add.device, "%s", path);
    send_request(&request);
}

static inline const char *add(const char *path, bool wipe)
{
    send_addition(path, wipe);
    return await_error();
}

static inline const struct node_view *view(void)
{
    return view_of(&session->actor)->node_view;
}

static inline const struct map_drive *drive(const char *name)
{
    return map_drive_named(&view()->map, map_node_named(&view()->map, "node2")->id, name);
}

static inline bool is_ok(const char *name)
{
    struct outlook outlook = outlook_of(&session->actor);
    return drive(name) != NULL && outlook_drive_health(&outlook, drive(name)) == DRIVE_OK;
}

static inline void expect_well(uint32_t drives)
{
    struct outlook outlook = outlook_of(&session->actor);
    struct cluster_status status;
    status_build(&outlook, session->actor.core->now_ns, &status);
    ck_assert_msg(status.health == HEALTH_OK, "%s", status.reasons[0]);
    ck_assert_uint_eq(status.drives_count, drives);
    record_free(cluster_status_schema(), &status);
}

static inline void remove_drive(const char *name)
{
    struct admin_request request = {.command = ADMIN_DRIVE_REMOVE};
    TEXT_SET(request.drive.name, "node2:%s", name);
    send_request(&request);
    ck_assert_str_eq(await_error(), "");
    run_s(1);
    ck_assert_ptr_null(drive(name));
}

static inline void write_label(struct sim_device *device, const struct drive_label *label)
{
    uint64_t page[512] = {0};
    seal_write(drive_label_schema(), label, 9, page, sizeof(page));
    sim_device_poke(device, 0, page, sizeof(page));
}

static inline bool has_label(const struct sim_device *device, uint32_t copy)
{
    struct seal seal;
    sim_device_peek(device, (uint64_t)copy * LABEL_COPY_BYTES, &seal, sizeof(seal));
    return seal_claimed_bytes(&seal) != 0;
}

#define expect_words(text, words) ck_assert_msg(strstr((text), (words)) != NULL, "%s", (text))

static const struct obstacle {
    const char *words;
    bool yields_to_wipe;
} obstacles[] = {
    {"is in use", false},      {"is a braid volume", false}, {"is too small", false},
    {"Input/output", false},   {"as node2:drive1", false},   {"holds xfs", true},
    {"another cluster", true}, {"does not know", true},      {"is damaged", true},
};

static inline struct sim_device *plug_obstacle(int index)
{
    struct sim_device *device = plug("/dev/new", index == 2 ? 4 * MIB : DRIVE_BYTES);
    struct label_member member = {.uuid = {{3}}, .segments_count = 1, .segments = (uint32_t[]){1}};
    struct drive_label label = {.cluster = view()->map.uuid, .uuid = {{2}}};
    *sim_device_traits(device) =
        (struct sim_device_traits){.mounted = index == 0, .braid_volume = index == 1};
    if (index == 3)
        sim_device_set_fault(device, SIM_DEVICE_DEAD);
    if (index == 4)
        label.uuid = drive("drive1")->uuid;
    if (index == 5)
        TEXT_SET(sim_device_traits(device)->signature, "xfs");
    if (index == 6)
        label.cluster.bytes[0]++;
    label.members = &member;
    label.members_count = index == 7;
    if (index == 4 || index >= 6)
        write_label(device, &label);
    if (index == 8)
        sim_device_poke(device, 50, "damage", 6);
    return device;
}

static inline struct sim_device *plug_nvme(const char *path, int number)
{
    struct sim_device *device = plug(path, DRIVE_BYTES);
    struct nameplate *plate = &sim_device_traits(device)->nameplate;
    *plate = (struct nameplate){.kind = DEVICE_PASSTHROUGH, .namespace_id = 1, .slot = "7"};
    TEXT_SET(plate->serial, "S%d", number);
    TEXT_SET(plate->pci_address, "0000:0%d:00.0", number);
    return device;
}
