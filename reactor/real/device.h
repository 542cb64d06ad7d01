/* Real devices: files and block devices, unbuffered, with every write durable when it completes. */
#pragma once

#include "reactor/seam.h"

/* Before the path of a file on tmpfs: it is to be a drive in memory. See reactor/real/ram.h. */
#define DEVICE_RAM_PREFIX "ram:"

struct device {
    int32_t handle; /* a file descriptor; closing it gives up the claim */
    uint64_t size_bytes;
    uint32_t sector_bytes;
    uint32_t atomic_bytes; /* the largest aligned write that a power cut does not tear */
    bool direct;           /* false on a file system that has no direct I/O */
    bool in_memory;
};

/* The path without its prefix. */
const char *device_file(const char *path);

/*
 * Claims the device for this process, and gives 0 or a negated errno. -EBUSY, after a short wait,
 * means that it is mounted or claimed already. OPERATION_OPEN lists the other errors.
 */
int device_open(const char *prefixed_path, struct device *device);

/* The runtime's side: does all of a device operation, blocking, and returns its result. */
int64_t device_execute(const struct operation *operation);
