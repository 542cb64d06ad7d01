#include "reactor/real/file.h"

#include "reactor/real/clock.h"
#include "reactor/real/loop.h"
#include "reactor/real/stacking.h"
#include "reactor/real/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    SECTOR_BYTES_MIN = 512,
    SECTOR_BYTES_SAFE = 4096,
    ZEROES_BYTES = 1024 * 1024,
};

static int open_exclusive(const char *path, int mode, bool block_device)
{
    uint64_t deadline_ns = patience_deadline_ns();
    for (;;) {
        int handle = open(path, mode | O_CLOEXEC | (block_device ? O_EXCL : 0));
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
static int measure_block_device(int32_t handle, struct device_facts *facts)
{
    int sector_bytes = 0;
    unsigned physical_bytes = 0;
    int misalignment_bytes = 0;
    if (ioctl(handle, BLKGETSIZE64, &facts->size_bytes) != 0 ||
        ioctl(handle, BLKSSZGET, &sector_bytes) != 0 ||
        ioctl(handle, BLKPBSZGET, &physical_bytes) != 0 ||
        ioctl(handle, BLKALIGNOFF, &misalignment_bytes) != 0)
        return -errno;
    facts->sector_bytes = (uint32_t)sector_bytes;
    facts->atomic_bytes = misalignment_bytes == 0 ? physical_bytes : facts->sector_bytes;
    return 0;
}

static int measure_file(int32_t handle, struct device_facts *facts)
{
    struct statx status;
    struct statfs file_system;
    if (statx(handle, "", AT_EMPTY_PATH, STATX_SIZE | STATX_DIOALIGN, &status) != 0 ||
        fstatfs(handle, &file_system) != 0)
        return -errno;
    if (facts->buffered || file_system.f_type == TMPFS_MAGIC)
        facts->sector_bytes = SECTOR_BYTES_MIN;
    else if (status.stx_mask & STATX_DIOALIGN)
        facts->sector_bytes = MAX(status.stx_dio_offset_align, SECTOR_BYTES_MIN);
    else
        facts->sector_bytes = SECTOR_BYTES_SAFE;
    facts->atomic_bytes = MAX(facts->sector_bytes, SECTOR_BYTES_SAFE);
    facts->size_bytes = status.stx_size - status.stx_size % facts->sector_bytes;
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
static int claim(int32_t handle, int mode, struct device_facts *facts, bool block_device)
{
    int result = has_record_lock(handle) ? -EBUSY : patience_lock(handle);
    if (result < 0)
        return result;
    if (mode != O_RDONLY && fsync(handle) != 0)
        return -errno;
    facts->buffered = fcntl(handle, F_SETFL, O_DIRECT) != 0;
    facts->nameplate.kind = block_device ? DEVICE_BLOCK : DEVICE_FILE;
    return block_device ? measure_block_device(handle, facts) : measure_file(handle, facts);
}

static int32_t open_and_claim(const char *path, int mode, struct device_facts *facts)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return -ENOTBLK;
    if (stacked_on_braid("/sys", &status))
        return -EDEADLK;
    if (used_without_claim("/sys", &status))
        return -EBUSY;
    int32_t handle = open_exclusive(path, mode, S_ISBLK(status.st_mode));
    if (handle < 0)
        return handle;
    int result = claim(handle, mode, facts, S_ISBLK(status.st_mode));
    if (result < 0)
        close(handle);
    return result < 0 ? result : handle;
}

int32_t file_claim(const char *path, struct device_facts *facts)
{
    return open_and_claim(path, O_RDWR | O_DSYNC, facts);
}

int32_t file_claim_to_read(const char *path, struct device_facts *facts)
{
    return open_and_claim(path, O_RDONLY, facts);
}

static int open_file(const char *path, struct device_facts *facts, struct device **device)
{
    int32_t handle = file_claim(path, facts);
    if (handle < 0)
        return handle;
    *device = allocate(1, sizeof(**device));
    **device = (struct device){.backend = &file_backend, .handle = handle};
    return 0;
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

/* Linux gives its number to no other device while it is open here. */
static bool has_gone(int32_t handle)
{
    struct stat status;
    char name[NAME_MAX];
    return fstat(handle, &status) == 0 && S_ISBLK(status.st_mode) &&
           access("/sys/dev/block", F_OK) == 0 &&
           !sysfs_link(name, sizeof(name), "/sys/dev/block/%u:%u", major(status.st_rdev),
                       minor(status.st_rdev));
}

int64_t file_execute(struct device *device, const struct operation *operation)
{
    if (operation->kind == OPERATION_HEALTH)
        return has_gone(device->handle) ? -ENODEV : -ENOTSUP;
    return operation->kind == OPERATION_ZERO ? zero(operation) : transfer(operation);
}

/* The core's io_uring takes it at the end of the turn, or else a worker. */
void file_submit(struct device *device, struct job *job)
{
    (void)device;
    list_append(&job->loop->submitted, &job->link);
}

void file_close(struct device *device, bool for_good)
{
    (void)for_good;
    (void)close(device->handle); /* every write was durable already */
    free(device);
}

const struct device_backend file_backend = {open_file, file_submit, file_execute, file_close,
                                            .handle_has_content = true};
