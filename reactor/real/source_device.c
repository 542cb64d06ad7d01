/* A file or a block device that is only read. A file keeps its size, to the byte. */
#include "reactor/real/file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_source(const char *path, struct device_facts *facts, struct device **device)
{
    struct stat status;
    int32_t handle = file_claim_to_read(path, facts);
    if (handle < 0)
        return handle;
    if (fstat(handle, &status) != 0) {
        int result = -errno;
        close(handle);
        return result;
    }
    if (S_ISREG(status.st_mode)) {
        facts->size_bytes = (uint64_t)status.st_size;
        facts->modified_ns =
            (uint64_t)status.st_mtim.tv_sec * SECOND_NS + (uint64_t)status.st_mtim.tv_nsec;
    }
    *device = allocate(1, sizeof(**device));
    **device = (struct device){.backend = &source_backend, .handle = handle};
    return 0;
}

/* An end that comes sooner than it did at the opening is no fault of the medium's. */
static int64_t read_padded(struct device *device, const struct operation *operation)
{
    assert(operation->kind == OPERATION_READ && operation->vector_count == 1);
    char *memory = operation->vectors[0].iov_base;
    size_t wanted_bytes = operation->vectors[0].iov_len;
    size_t present_bytes = MIN(wanted_bytes, device->facts.size_bytes - operation->offset_bytes);
    for (size_t done_bytes = 0; done_bytes < present_bytes;) {
        ssize_t bytes = pread(device->handle, memory + done_bytes, wanted_bytes - done_bytes,
                              (off_t)(operation->offset_bytes + done_bytes));
        if (bytes == 0)
            return -ENXIO;
        if (bytes < 0 && errno != EINTR)
            return -errno;
        done_bytes += (size_t)MAX(bytes, 0);
    }
    memset(memory + present_bytes, 0, wanted_bytes - present_bytes);
    return 0;
}

const struct device_backend source_backend = {
    .open = open_source, .submit = file_submit, .execute = read_padded, .close = file_close};
