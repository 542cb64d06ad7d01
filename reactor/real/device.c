#include "reactor/real/device.h"

#include "reactor/pci_address.h"
#include "reactor/real/file.h"
#include "reactor/real/loop.h"
#include "reactor/real/nvme/passthrough.h"
#include "reactor/real/nvme/scan.h"
#include "reactor/real/pci.h"
#include "reactor/real/signature.h"
#include "reactor/real/vfio/backend.h"

#include <errno.h>
#include <string.h>

/* Descriptors belong to the process, and a program opens devices before it has a runtime. */
static struct device *_Atomic devices[HANDLES_MAX];

const char *device_file(const char *name)
{
    size_t prefix_bytes = strlen(DEVICE_RAM_PREFIX);
    return strncmp(name, DEVICE_RAM_PREFIX, prefix_bytes) == 0 ? name + prefix_bytes : name;
}

static const struct device_backend *backend_for(const char *name)
{
    if (device_file(name) != name)
        return &ram_backend;
    if (is_pci_address(name))
        return &pci_backend;
    return &namespace_backend;
}

static int32_t open_with(const struct device_backend *backend, const char *name,
                         struct device_facts *facts)
{
    struct device *device = NULL;
    memset(facts, 0, sizeof(*facts));
    int result = backend->open(name, facts, &device);
    if (result < 0)
        return result;
    if (device->handle >= HANDLES_MAX) {
        device->backend->close(device, true);
        return -EMFILE;
    }
    device->facts = *facts;
    devices[device->handle] = device;
    return device->handle;
}

int32_t device_open(const char *name, struct device_facts *facts)
{
    return open_with(backend_for(name), name, facts);
}

struct device *device_of(int32_t handle)
{
    assert(handle >= 0 && handle < HANDLES_MAX);
    return devices[handle];
}

static void give_up(int32_t handle, bool for_good)
{
    struct device *device = device_of(handle);
    devices[handle] = NULL;
    device->backend->close(device, for_good);
}

void device_close(int32_t handle)
{
    give_up(handle, false);
}

int32_t device_seize(int32_t handle, const char *name, struct device_facts *facts)
{
    give_up(handle, true);
    return open_with(&vfio_backend, name, facts);
}

int32_t device_attach(int32_t handle, const struct runtime *runtime, struct device_facts *facts)
{
    struct device *device = device_of(handle);
    const struct device_backend *backend = device->backend;
    int result = backend->attach != NULL ? backend->attach(device, runtime, facts) : 0;
    if (result < 0)
        give_up(handle, true);
    return result < 0 ? result : handle;
}

static int32_t open_and_search(struct device_opening *opening)
{
    struct device_facts *facts = &opening->facts;
    if (opening->read_only)
        return open_with(&source_backend, opening->path, facts);
    int32_t handle = open_with(opening->seize ? &vfio_backend : backend_for(opening->path),
                               opening->path, facts);
    if (handle >= 0)
        facts->search_error_number = -signature_find(handle, facts->signature);
    return handle;
}

int64_t device_execute(const struct operation *operation)
{
    switch (operation->kind) {
    case OPERATION_OPEN:
        return open_and_search(operation->opening);
    case OPERATION_SCAN:
        return scan_drives("/sys", "/dev", operation->sightings, operation->item_count);
    case OPERATION_LOCATE:
        return pci_set_light("/sys", operation->light);
    case OPERATION_WIPE:
        return signature_wipe_all(operation->handle);
    case OPERATION_CLOSE:
        device_of(operation->handle)->removed = operation->removed;
        give_up(operation->handle, true);
        return 0;
    default: {
        struct device *device = device_of(operation->handle);
        return device->backend->execute(device, operation);
    }
    }
}
