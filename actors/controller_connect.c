/* The Connect command: it makes a controller, or adds an I/O queue to one. */
#include "actors/controller.h"

enum {
    IO_QUEUES_PER_CORE = 4,
    DISCOVERY_IDLE_MS = 2 * 60 * 1000,
    /* Without DNR, which would make Linux stop reconnecting. */
    STATUS_BUSY = NVME_STATUS(NVME_SCT_CMD_SPECIFIC, NVME_SC_CONNECT_CTRL_BUSY),
    STATUS_BAD_PARAMETER = COMMAND_ERROR(NVME_SC_CONNECT_INVALID_PARAM),
};

#define IN_COMMAND(field) offsetof(struct connect_command, field)
#define IN_DATA(field) (CONNECT_FAULT_IN_DATA | offsetof(struct nvmf_connect_data, field))

struct connect_attempt {
    struct subsystem *subsystem;
    actor_id path;
    const struct path_connect *message;
    const struct connect_command *command;
    const struct nvmf_connect_data *data;
    enum controller_kind kind;
};

/* Returns false, for its caller to return. */
static bool turn_down(const struct connect_attempt *attempt, uint16_t status, uint32_t field,
                      const char *reason)
{
    struct actor *actor = &attempt->subsystem->actor;
    seam_log(actor, LOG_LEVEL_WARNING, "refused an NVMe Connect: %s", reason);
    SEND(actor, attempt->path, io_done, .tag = attempt->message->tag, .status = status,
         .result = field);
    return false;
}

static bool find_kind(struct connect_attempt *attempt)
{
    for (enum controller_kind kind = 0; kind < CONTROLLER_KINDS; kind++) {
        char nqn[NVME_NQN_LENGTH];
        subsystem_nqn(kind, view_of(&attempt->subsystem->actor)->cluster_name, nqn);
        attempt->kind = kind;
        if ((kind == CONTROLLER_BACKEND) == attempt->message->backend &&
            strncmp(nqn, attempt->data->subsysnqn, sizeof(nqn)) == 0)
            return true;
    }
    return false;
}

static bool check(struct connect_attempt *attempt)
{
    const struct connect_command *command = attempt->command;
    if (slice_bytes(attempt->message->data) != sizeof(*attempt->data))
        return turn_down(attempt, STATUS_INVALID_LENGTH, 0, "its data is not 1024 bytes long");
    void *data = slice_data(attempt->subsystem->actor.core, attempt->message->data);
    seam_witness(&attempt->subsystem->actor, data, sizeof(*attempt->data));
    attempt->data = data;
    if (command->format != 0)
        return turn_down(attempt, COMMAND_ERROR(NVME_SC_CONNECT_FORMAT), 0,
                         "unknown record format");
    if (!find_kind(attempt))
        return turn_down(attempt, STATUS_BAD_PARAMETER, IN_DATA(subsysnqn),
                         "this port has no such subsystem; take the NQN from `braid status`");
    /* It may be empty, as spdk_nvme_perf leaves it. The host id still tells such hosts apart. */
    if (strnlen(attempt->data->hostnqn, NVME_NQN_LENGTH) == NVME_NQN_LENGTH)
        return turn_down(attempt, STATUS_BAD_PARAMETER, IN_DATA(hostnqn),
                         "the host NQN is unterminated");
    if (command->depth_less_one == 0 ||
        command->depth_less_one >= controller_depth_max(attempt->kind))
        return turn_down(attempt, STATUS_BAD_PARAMETER, IN_COMMAND(depth_less_one),
                         "the queue size is outside what the controller offers");
    return true;
}

static struct controller *find_controller(const struct subsystem *subsystem,
                                          enum controller_kind kind, uint16_t id)
{
    LIST_EACH (controller, &subsystem->controllers, struct controller, link)
        if (controller->kind == kind && controller->id == id)
            return controller;
    return NULL;
}

/* All nodes share the front end's ids, so each keeps to a range. 0 if none is free. */
static uint16_t choose_id(struct subsystem *subsystem, enum controller_kind kind)
{
    bool shared = kind == CONTROLLER_FRONTEND;
    uint32_t count = shared ? CONTROLLER_IDS_PER_NODE : CONTROLLERS_MAX;
    uint32_t first = shared ? 1 + (view_of(&subsystem->actor)->node_id - 1) * count : 1;
    for (uint32_t tries = 0; tries < count; tries++) {
        uint16_t id = first + subsystem->next_id[kind]++ % count;
        if (find_controller(subsystem, kind, id) == NULL)
            return id;
    }
    return 0;
}

static bool same_host_and_port(const struct controller *controller, const char *host_nqn,
                               const void *host_id, uint32_t port)
{
    return controller->port == port && strcmp(controller->host_nqn, host_nqn) == 0 &&
           memcmp(&controller->host_id, host_id, sizeof(controller->host_id)) == 0;
}

static bool has_predecessor(const struct controller *controller)
{
    LIST_EACH (other, &controller->subsystem->controllers, struct controller, link)
        if (other != controller && other->kind == CONTROLLER_FRONTEND &&
            same_host_and_port(other, controller->host_nqn, &controller->host_id, controller->port))
            return true;
    return false;
}

void subsystem_start_waiting_controllers(struct subsystem *subsystem)
{
    LIST_EACH (controller, &subsystem->controllers, struct controller, link)
        if (controller->state == CONTROLLER_WAITING &&
            (controller->kind != CONTROLLER_FRONTEND || !has_predecessor(controller)))
            controller_join(controller, 0, controller->connecting_path, controller->connect_tag);
}

/* A host that connects again has given up on its last controller, whose writes must end first. */
static void retire_predecessors(const struct connect_attempt *attempt)
{
    struct subsystem *subsystem = attempt->subsystem;
    LIST_EACH (old, &subsystem->controllers, struct controller, link) {
        if (old->kind != CONTROLLER_FRONTEND ||
            !same_host_and_port(old, attempt->data->hostnqn, attempt->data->hostid,
                                attempt->message->port))
            continue;
        if (old->state == CONTROLLER_WAITING) {
            SEND(&subsystem->actor, old->connecting_path, io_done, .tag = old->connect_tag,
                 .status = STATUS_BUSY);
            controller_free(old);
        } else {
            controller_end(old, "the host connected again");
        }
    }
}

static void describe_new_controller(const struct connect_attempt *attempt,
                                    struct controller *controller)
{
    uint32_t cores = attempt->subsystem->actor.core->core_count;
    controller->subsystem = attempt->subsystem;
    controller->kind = attempt->kind;
    controller->port = attempt->message->port;
    memcpy(controller->host_nqn, attempt->data->hostnqn, sizeof(controller->host_nqn));
    memcpy(&controller->host_id, attempt->data->hostid, sizeof(controller->host_id));
    controller->connecting_path = attempt->path;
    controller->connect_tag = attempt->message->tag;
    controller->keep_alive_ms = attempt->command->keep_alive_ms;
    if (attempt->kind != CONTROLLER_DISCOVERY)
        controller->io_queues_granted = MIN(IO_QUEUES_PER_CORE * cores, IO_QUEUES_MAX);
    else if (controller->keep_alive_ms == 0)
        controller->keep_alive_ms = DISCOVERY_IDLE_MS;
}

static bool connect_admin_queue(const struct connect_attempt *attempt)
{
    struct subsystem *subsystem = attempt->subsystem;
    if (attempt->data->cntlid != CONTROLLER_ID_ANY)
        return turn_down(attempt, STATUS_BAD_PARAMETER, IN_DATA(cntlid),
                         "controllers are dynamic; ask for id 0xffff");
    if (attempt->kind == CONTROLLER_FRONTEND)
        retire_predecessors(attempt);
    uint16_t id = choose_id(subsystem, attempt->kind);
    uint32_t slot = 0;
    struct controller *controller = id != 0 ? slab_take(&subsystem->slots, &slot) : NULL;
    if (controller == NULL)
        return turn_down(attempt, STATUS_BUSY, 0,
                         "this node has no free controller id; disconnect a host");
    controller->id = id;
    controller->slot = slot;
    describe_new_controller(attempt, controller);
    list_append(&subsystem->controllers, &controller->link);
    subsystem_start_waiting_controllers(subsystem);
    return true;
}

static bool connect_io_queue(const struct connect_attempt *attempt)
{
    const struct nvmf_connect_data *data = attempt->data;
    uint16_t queue = attempt->command->queue;
    struct controller *controller =
        find_controller(attempt->subsystem, attempt->kind, data->cntlid);
    /* It may have been dropped a moment ago, so the host must be free to try again. */
    if (controller == NULL || controller->state != CONTROLLER_LIVE)
        return turn_down(attempt, STATUS_BAD_PARAMETER & ~NVME_SC_DNR, IN_DATA(cntlid),
                         "its controller has ended, or never existed");
    if (!same_host_and_port(controller, data->hostnqn, data->hostid, attempt->message->port))
        return turn_down(attempt, STATUS_BAD_PARAMETER, IN_DATA(hostnqn),
                         "its controller belongs to another host or port");
    if (queue > controller->io_queues_granted)
        return turn_down(attempt, STATUS_BAD_PARAMETER, IN_COMMAND(queue),
                         "the queue id is beyond those granted");
    if (!controller_enabled(controller) || controller->queues[queue].path != 0)
        return turn_down(attempt, STATUS_OUT_OF_SEQUENCE, 0,
                         "its controller is not enabled, or has that queue already");
    controller_join(controller, queue, attempt->path, attempt->message->tag);
    return true;
}

void subsystem_connect(struct subsystem *subsystem, actor_id path,
                       const struct path_connect *connect)
{
    struct connect_attempt attempt = {
        .subsystem = subsystem,
        .path = path,
        .message = connect,
        .command = (const struct connect_command *)connect->command,
    };
    if (!check(&attempt))
        return;
    if (attempt.command->queue == 0)
        connect_admin_queue(&attempt);
    else
        connect_io_queue(&attempt);
}
