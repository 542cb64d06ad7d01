/* The insides of a simulated device, shared by device.c and hardware.c. */
#pragma once

#include "reactor/sim/medium.h"
#include "reactor/sim/parts.h"

struct sim_device {
    struct list_link link;
    struct sim *sim;
    struct medium medium;
    enum sim_device_fault fault;
    uint64_t worn_from_bytes;
    uint64_t busy_until_ns; /* while it is narrow */
    struct sim_device_traits traits;
    const struct sim_machine *machine; /* that it is attached to, or NULL */
    char *path;
    bool open;
    bool read_only;         /* as it was last opened */
    bool severed;           /* it has been pulled since it was opened */
    bool was_bound_to_vfio; /* before it was last opened */
    struct list operations; /* in flight */
};

/* As OPERATION_HEALTH. */
int sim_hardware_read_log(const struct sim_device *device, struct iovec page);
