#include "reactor/real/device.h"

#include "reactor/real/clock.h"
#include "reactor/real/ram.h"
#include "reactor/real/signature.h"
#include "reactor/real/stacking.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    SECTOR_BYTES_MIN = 512,
    SECTOR_BYTES_SAFE = 4096,
    ZEROES_BYTES = 1024 * 1024,
};

static int open_exclusive(const char *path, bool block_device)
{
    uint64_t deadline_ns = patience_deadline_ns();
    for (;;) {
        int handle = open(path, O_RDWR | O_DSYNC | O_CLOEXEC | (block_device ? O_EXCL : 0));
        if (handle >= 0)
            return handle;
        if (errno != EBUSY)
            return -errno;
        if (!patience_pause(deadline_ns))
            return -EBUSY;
    }
}

/*
 * Linux caps an NVMe drive's physical block at its atomic unit for power failures. The larger
 * atomic_write_unit_max holds only for writes with RWF_ATOMIC, which are never split on the way.
 */
static int measure_block_device(struct device *device)
{
    int sector_bytes = 0;
    unsigned physical_bytes = 0;
    int misalignment_bytes = 0;
    if (ioctl(device->handle, BLKGETSIZE64, &device->size_bytes) != 0 ||
        ioctl(device->handle, BLKSSZGET, &sector_bytes) != 0 ||
        ioctl(device->handle, BLKPBSZGET, &physical_bytes) != 0 ||
        ioctl(device->handle, BLKALIGNOFF, &misalignment_bytes) != 0)
        return -errno;
    device->sector_bytes = (uint32_t)sector_bytes;
    device->atomic_bytes = misalignment_bytes == 0 ? physical_bytes : device->sector_bytes;
    return 0;
}

static int measure_file(struct device *device)
{
    struct statx status;
    struct statfs file_system;
    if (statx(device->handle, "", AT_EMPTY_PATH, STATX_SIZE | STATX_DIOALIGN, &status) != 0 ||
        fstatfs(device->handle, &file_system) != 0)
        return -errno;
    if (!device->direct || file_system.f_type == TMPFS_MAGIC)
        device->sector_bytes = SECTOR_BYTES_MIN;
    else if (status.stx_mask & STATX_DIOALIGN)
        device->sector_bytes = MAX(status.stx_dio_offset_align, SECTOR_BYTES_MIN);
    else
        device->sector_bytes = SECTOR_BYTES_SAFE;
    device->atomic_bytes = MAX(device->sector_bytes, SECTOR_BYTES_SAFE);
    device->size_bytes = status.stx_size - status.stx_size % device->sector_bytes;
    return 0;
}

/* QEMU and databases claim their files with record locks, which flock() does not see. */
static bool has_record_lock(int32_t handle)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(handle, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/*
 * The lock belongs to the open file, which the kernel keeps until its last write has ended, even
 * if the process was killed. So whoever gets the lock cannot overtake such a write. The sync then
 * makes durable what that process wrote but never saw completed, before anyone reads it.
 */
static int claim(struct device *device, bool block_device)
{
    int result = has_record_lock(device->handle) ? -EBUSY : patience_lock(device->handle);
    if (result < 0)
        return result;
    if (fsync(device->handle) != 0)
        return -errno;
    device->direct = fcntl(device->handle, F_SETFL, O_DIRECT) == 0;
    return block_device ? measure_block_device(device) : measure_file(device);
}

/* Any other file would make its core wait for the disk, and be durable only by chance. */
static int measure_ram(struct device *device)
{
    struct stat status;
    struct statfs file_system;
    if (fstat(device->handle, &status) != 0 || fstatfs(device->handle, &file_system) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || file_system.f_type != TMPFS_MAGIC)
        return -EMEDIUMTYPE;
    device->size_bytes = ram_size_bytes(device->size_bytes);
    device->in_memory = true;
    return 0;
}

const char *device_file(const char *path)
{
    size_t prefix_bytes = strlen(DEVICE_RAM_PREFIX);
    return strncmp(path, DEVICE_RAM_PREFIX, prefix_bytes) == 0 ? path + prefix_bytes : path;
}

int device_open(const char *prefixed_path, struct device *device)
{
    const char *path = device_file(prefixed_path);
    struct stat status;
    if (stat(path, &status) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return -ENOTBLK;
    if (stacked_on_braid("/sys", &status))
        return -EDEADLK;
    if (stacked_under_loop("/sys", &status))
        return -EBUSY;
    *device = (struct device){.handle = open_exclusive(path, S_ISBLK(status.st_mode))};
    if (device->handle < 0)
        return device->handle;
    int result = claim(device, S_ISBLK(status.st_mode));
    if (result == 0 && path != prefixed_path)
        result = measure_ram(device);
    if (result < 0)
        close(device->handle);
    return result;
}

/* Drops `bytes` from the front of the vectors, and returns how many are then used up. */
static uint32_t consume(struct iovec *vectors, uint32_t count, size_t bytes)
{
    uint32_t used = 0;
    for (; used < count && vectors[used].iov_len <= bytes; used++)
        bytes -= vectors[used].iov_len;
    if (used < count) {
        vectors[used].iov_base = (char *)vectors[used].iov_base + bytes;
        vectors[used].iov_len -= bytes;
    }
    return used;
}

static int transfer(const struct operation *operation)
{
    struct iovec vectors[OPERATION_VECTORS_MAX];
    uint32_t count = operation->vector_count;
    memcpy(vectors, operation->vectors, count * sizeof(*vectors));
    off_t offset_bytes = (off_t)operation->offset_bytes;
    bool reading = operation->kind == OPERATION_READ;

    for (uint32_t first = consume(vectors, count, 0); first < count;) {
        ssize_t bytes = (reading ? preadv : pwritev)(operation->handle, &vectors[first],
                                                     (int)(count - first), offset_bytes);
        if (bytes == 0)
            return reading ? -EIO : -ENOSPC;
        if (bytes < 0 && errno != EINTR)
            return -errno;
        offset_bytes += MAX(bytes, 0);
        first += consume(&vectors[first], count - first, (size_t)MAX(bytes, 0));
    }
    return 0;
}

static int write_zeroes(const struct operation *zero)
{
    void *zeroes = mmap(NULL, ZEROES_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeroes == MAP_FAILED)
        return -errno;
    int result = 0;
    for (uint64_t done = 0; done < zero->length_bytes && result == 0; done += ZEROES_BYTES) {
        struct iovec vector = {zeroes, MIN(zero->length_bytes - done, ZEROES_BYTES)};
        result = transfer(&(struct operation){.kind = OPERATION_WRITE,
                                              .handle = zero->handle,
                                              .offset_bytes = zero->offset_bytes + done,
                                              .vectors = &vector,
                                              .vector_count = 1});
    }
    munmap(zeroes, ZEROES_BYTES);
    return result;
}

/* On a block device these are Write Zeroes, with deallocation and without. */
static int zero(const struct operation *operation)
{
    static const int modes[] = {FALLOC_FL_PUNCH_HOLE, FALLOC_FL_ZERO_RANGE};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (fallocate(operation->handle, modes[i] | FALLOC_FL_KEEP_SIZE,
                      (off_t)operation->offset_bytes, (off_t)operation->length_bytes) == 0)
            return fsync(operation->handle) == 0 ? 0 : -errno;
    return write_zeroes(operation);
}

static int32_t open_and_search(struct device_opening *opening)
{
    struct device device = {0};
    int result = device_open(opening->path, &device);
    if (result < 0)
        return result;
    struct device_facts *facts = &opening->facts;
    facts->size_bytes = device.size_bytes;
    facts->sector_bytes = device.sector_bytes;
    facts->atomic_bytes = device.atomic_bytes;
    facts->in_memory = device.in_memory;
    facts->search_error_number = -signature_find(device.handle, facts->signature);
    return device.handle;
}

int64_t device_execute(const struct operation *operation)
{
    switch (operation->kind) {
    case OPERATION_OPEN:
        return open_and_search(operation->opening);
    case OPERATION_WIPE:
        return signature_wipe_all(operation->handle);
    case OPERATION_CLOSE:
        (void)close(operation->handle); /* every write was durable already */
        return 0;
    case OPERATION_ZERO:
        return zero(operation);
    default:
        return transfer(operation);
    }
}
