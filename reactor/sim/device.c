/* Simulated devices: when their operations happen, and how they fail. */
#include "reactor/sim/device.h"

#include "reactor/drive_serial.h"
#include "reactor/pci_address.h"

#include <errno.h>
#include <string.h>

#define DEVICE_NS (100 * MICROSECOND_NS)
#define NARROW_BYTE_NS 40
#define SLOW_DEVICE_NS (10 * MILLISECOND_NS)

struct sim_device *sim_add_device(struct sim *sim, const struct sim_device_options *options)
{
    assert(options->sector_bytes == 512 || options->sector_bytes == MEDIUM_PAGE_BYTES);
    struct sim_device *device = allocate(1, sizeof(*device));
    device->sim = sim;
    medium_init(&device->medium, options, random_word(&sim->generator));
    list_append(&sim->devices, &device->link);
    return device;
}

const struct sim_device_options *sim_device_options(const struct sim_device *device)
{
    return &device->medium.options;
}

void sim_device_destroy(struct sim_device *device)
{
    medium_destroy(&device->medium);
    free(device->path);
    free(device);
}

static struct sim_device *device_at(const struct sim_machine *machine, const char *path)
{
    LIST_EACH (device, &machine->sim->devices, struct sim_device, link)
        if (device->machine == machine && (strcmp(device->path, path) == 0 ||
                                           nameplate_answers_to(&device->traits.nameplate, path)))
            return device;
    return NULL;
}

void sim_attach_device(struct sim_machine *machine, struct sim_device *device, const char *path)
{
    struct sim_device *former = machine != NULL ? device_at(machine, path) : NULL;
    if (former != NULL)
        former->machine = NULL;
    device->machine = machine;
    if (machine == NULL)
        return;
    device->path = reallocate(device->path, strlen(path) + 1, 1);
    memcpy(device->path, path, strlen(path) + 1);
}

struct sim_device_traits *sim_device_traits(struct sim_device *device)
{
    return &device->traits;
}

bool sim_device_is_open(const struct sim_device *device)
{
    return device->open;
}

int32_t sim_open_device(struct sim_machine *machine, struct sim_device *device)
{
    if (device->fault == SIM_DEVICE_PULLED)
        return -ENOENT;
    if (device->open)
        return -EBUSY;
    device->open = true;
    device->severed = device->read_only = false;
    return machine_add_handle(machine, HANDLE_DEVICE, device);
}

/* A walk over a range of the device and its memory, in parts that lie within one page. */
struct walk {
    const struct iovec *vectors; /* NULL when zeroing */
    uint32_t vectors_left;
    size_t within_bytes;
    uint64_t end_bytes;
    uint64_t offset_bytes; /* of this part */
    size_t bytes;
    uint8_t *memory;
};

static bool next_part(struct walk *walk)
{
    walk->offset_bytes += walk->bytes;
    walk->within_bytes += walk->bytes;
    if (walk->offset_bytes == walk->end_bytes)
        return false;
    walk->bytes = MIN(walk->end_bytes - walk->offset_bytes,
                      MEDIUM_PAGE_BYTES - walk->offset_bytes % MEDIUM_PAGE_BYTES);
    if (walk->vectors == NULL)
        return true;
    for (; walk->within_bytes == walk->vectors->iov_len; walk->vectors++) {
        walk->vectors_left--;
        assert(walk->vectors_left > 0);
        walk->within_bytes = 0;
    }
    walk->bytes = MIN(walk->bytes, walk->vectors->iov_len - walk->within_bytes);
    walk->memory = (uint8_t *)walk->vectors->iov_base + walk->within_bytes;
    return true;
}

static struct walk walk_of(const struct operation *operation)
{
    bool zeroing = operation->kind == OPERATION_ZERO;
    return (struct walk){
        .vectors = zeroing ? NULL : operation->vectors,
        .vectors_left = operation->vector_count,
        .offset_bytes = operation->offset_bytes,
        .end_bytes = operation->offset_bytes +
                     (zeroing ? operation->length_bytes : operation_bytes(operation)),
    };
}

static int read_pages(const struct sim_device *device, struct walk walk)
{
    while (next_part(&walk)) {
        bool worn = device->worn_from_bytes != 0 && walk.offset_bytes >= device->worn_from_bytes;
        if (worn || medium_is_spoiled(&device->medium, walk.offset_bytes))
            return -EIO;
        medium_read(&device->medium, walk.offset_bytes, walk.memory, walk.bytes);
    }
    return 0;
}

static int read_device(const struct sim_device *device, const struct operation *operation)
{
    int result = read_pages(device, walk_of(operation));
    if (result == 0 && operation->unseen && device->medium.options.in_memory)
        driver_put_off(operation->actor->core, operation->vectors[0]);
    return result;
}

static int write_pages(struct sim_device *device, struct walk walk)
{
    while (next_part(&walk)) {
        if (device->fault == SIM_DEVICE_FULL && walk.memory != NULL &&
            !medium_is_allocated(&device->medium, walk.offset_bytes))
            return -ENOSPC;
        medium_write(&device->medium, walk.offset_bytes, walk.memory, walk.bytes);
    }
    return 0;
}

/* A write that was cut off: none of its sectors land, or all, or any of them. */
static void write_some_sectors(struct sim_device *device, struct walk walk)
{
    uint64_t halves = sim_random(device->sim, 3);
    uint64_t salt = random_word(&device->sim->generator);
    uint32_t sector_bytes = device->medium.options.sector_bytes;
    uint32_t atomic_bytes = MAX(sector_bytes, device->medium.options.atomic_bytes);
    while (next_part(&walk))
        for (size_t at = 0; at < walk.bytes; at += sector_bytes)
            if (scramble(salt + (walk.offset_bytes + at) / atomic_bytes) % 2 < halves)
                medium_write(&device->medium, walk.offset_bytes + at,
                             walk.memory != NULL ? walk.memory + at : NULL, sector_bytes);
}

static bool is_dead(const struct sim_device *device)
{
    return device->fault == SIM_DEVICE_DEAD || device->severed;
}

static int32_t finish_open(const struct sim_device *device, struct operation *operation)
{
    const struct sim_device_options *options = &device->medium.options;
    struct device_facts *facts = &operation->opening->facts;
    facts->size_bytes = options->size_bytes;
    facts->sector_bytes = options->sector_bytes;
    facts->atomic_bytes = MAX(options->atomic_bytes, options->sector_bytes);
    facts->in_memory = options->in_memory;
    facts->nameplate = device->traits.nameplate;
    if (!is_pci_address(operation->opening->path))
        nameplate_name(&facts->nameplate, facts->lasting_name);
    facts->seizable = is_pci_address(operation->opening->path) && !device->traits.bound_to_vfio;
    if (is_dead(device))
        facts->search_error_number = EIO;
    else
        memcpy(facts->signature, device->traits.signature, SIGNATURE_BYTES);
    return (int32_t)request_of(operation)->result;
}

static int wipe(struct sim_device *device)
{
    memset(device->traits.signature, 0, SIGNATURE_BYTES);
    return 0;
}

static void execute(struct sim *sim, struct sim_event *event)
{
    (void)sim;
    struct sim_request *request = CONTAINER_OF(event, struct sim_request, event);
    struct sim_device *device = request->device;
    struct operation *operation = operation_of(request);
    if (device->fault == SIM_DEVICE_HUNG)
        return;
    list_remove(&request->link);
    if (operation->kind == OPERATION_OPEN)
        driver_complete(operation, finish_open(device, operation));
    else if (operation->kind == OPERATION_HEALTH)
        driver_complete(operation, sim_hardware_read_log(device, operation->vectors[0]));
    else if (is_dead(device))
        driver_complete(operation, -EIO);
    else if (operation->kind == OPERATION_WIPE)
        driver_complete(operation, wipe(device));
    else if (operation->kind == OPERATION_READ)
        driver_complete(operation, read_device(device, operation));
    else
        driver_complete(operation, write_pages(device, walk_of(operation)));
}

static void schedule(struct sim_device *device, struct sim_request *request)
{
    struct sim *sim = device->sim;
    const struct operation *operation = operation_of(request);
    bool moves_data = operation->kind == OPERATION_READ || operation->kind == OPERATION_WRITE;
    if (device->fault == SIM_DEVICE_NARROW && moves_data) {
        device->busy_until_ns =
            MAX(device->busy_until_ns, sim->now_ns) + operation_bytes(operation) * NARROW_BYTE_NS;
        agenda_schedule(&sim->agenda, &request->event, device->busy_until_ns + DEVICE_NS);
        return;
    }
    sim_schedule(device->sim, &request->event,
                 device->fault == SIM_DEVICE_SLOW ? SLOW_DEVICE_NS : DEVICE_NS);
}

static void check_alignment(const struct sim_device *device, const struct operation *operation)
{
    uint32_t sector_bytes = device->medium.options.sector_bytes;
    struct walk walk = walk_of(operation);
    assert(walk.offset_bytes % sector_bytes == 0 && walk.end_bytes % sector_bytes == 0);
    assert(walk.offset_bytes < walk.end_bytes);
    assert(walk.end_bytes <= device->medium.options.size_bytes);
    for (uint32_t i = 0; walk.vectors != NULL && i < operation->vector_count; i++) {
        assert((uintptr_t)walk.vectors[i].iov_base % sector_bytes == 0);
        assert(walk.vectors[i].iov_len % sector_bytes == 0);
    }
}

void sim_device_submit(struct sim_device *device, struct operation *operation)
{
    assert(!device->read_only || operation->kind == OPERATION_OPEN ||
           operation->kind == OPERATION_READ);
    if (operation->kind <= OPERATION_ZERO)
        check_alignment(device, operation);
    struct sim_request *request = request_of(operation);
    request->device = device;
    request->event.fire = execute;
    list_append(&device->operations, &request->link);
    schedule(device, request);
}

static void bind_for(struct sim_device *device, const struct device_opening *opening)
{
    device->was_bound_to_vfio = device->traits.bound_to_vfio;
    device->traits.seizures += opening->seize && !device->traits.bound_to_vfio;
    device->traits.bound_to_vfio |= opening->seize;
}

/* It claims the device at once, so that a crash finds the operation through the handle. */
void sim_device_submit_open(struct sim_machine *machine, struct operation *operation)
{
    struct sim_device *device = device_at(machine, operation->opening->path);
    int32_t handle = device == NULL                ? -ENOENT
                     : device->traits.braid_volume ? -EDEADLK
                     : device->traits.mounted      ? -EBUSY
                                                   : sim_open_device(machine, device);
    request_of(operation)->result = handle;
    if (handle == -ENOENT && drive_serial(operation->opening->path) != NULL)
        (void)device_refuse(&operation->opening->facts, ENOENT, DRIVE_SERIAL_UNKNOWN);
    if (handle < 0) {
        driver_complete(operation, handle);
        return;
    }
    device->read_only = operation->opening->read_only;
    assert(device->read_only || !device->traits.precious);
    bind_for(device, operation->opening);
    sim_device_submit(device, operation);
}

void sim_device_submit_close(struct sim_device *device, struct operation *operation)
{
    assert(device->operations.count == 0);
    device->open = false;
    device->traits.bound_to_vfio = device->was_bound_to_vfio && !operation->removed;
    driver_complete(operation, 0);
}

static bool is_write(const struct operation *operation)
{
    return operation->kind == OPERATION_WRITE || operation->kind == OPERATION_ZERO;
}

static void cut_off_writes(struct sim_device *device)
{
    LIST_EACH (request, &device->operations, struct sim_request, link)
        if (is_write(operation_of(request)) && !is_dead(device))
            write_some_sectors(device, walk_of(operation_of(request)));
}

void sim_device_abandon(struct sim_device *device)
{
    cut_off_writes(device);
    LIST_EACH (request, &device->operations, struct sim_request, link) {
        agenda_cancel(&device->sim->agenda, &request->event);
        list_remove(&request->link);
    }
    device->open = false;
}

void sim_device_set_fault(struct sim_device *device, enum sim_device_fault fault)
{
    if (fault == SIM_DEVICE_PULLED && device->medium.options.in_memory)
        fault = SIM_DEVICE_DEAD;
    if (fault == SIM_DEVICE_DEAD || fault == SIM_DEVICE_PULLED)
        cut_off_writes(device);
    device->severed |= fault == SIM_DEVICE_PULLED;
    bool cannot_hang = fault == SIM_DEVICE_HUNG && device->medium.options.in_memory;
    device->fault = cannot_hang ? SIM_DEVICE_SLOW : fault;
    LIST_EACH (request, &device->operations, struct sim_request, link)
        schedule(device, request);
}

void sim_device_spoil(struct sim_device *device, uint64_t offset_bytes)
{
    medium_spoil(&device->medium, offset_bytes);
}

void sim_device_wear_out(struct sim_device *device, uint64_t offset_bytes)
{
    device->worn_from_bytes = offset_bytes;
}

bool sim_device_is_spoiled(const struct sim_device *device, uint64_t offset_bytes)
{
    return medium_is_spoiled(&device->medium, offset_bytes);
}

void sim_device_peek(const struct sim_device *device, uint64_t offset_bytes, void *data,
                     size_t bytes)
{
    struct iovec vector = {data, bytes};
    struct walk walk = {&vector, 1, .offset_bytes = offset_bytes,
                        .end_bytes = offset_bytes + bytes};
    while (next_part(&walk))
        medium_read(&device->medium, walk.offset_bytes, walk.memory, walk.bytes);
}

void sim_device_poke(struct sim_device *device, uint64_t offset_bytes, const void *data,
                     size_t bytes)
{
    struct iovec vector = {(void *)data, bytes};
    struct walk walk = {&vector, 1, .offset_bytes = offset_bytes,
                        .end_bytes = offset_bytes + bytes};
    while (next_part(&walk))
        medium_write(&device->medium, walk.offset_bytes, walk.memory, walk.bytes);
}
