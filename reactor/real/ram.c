#include "reactor/real/ram.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define TAIL_MAGIC UINT64_C(0x6c69617464696172) /* "raidtail" */

enum {
    SECTOR_BYTES = 512,
    RAM_PAGE_BYTES = 4096,
    RAM_TAIL_BYTES = 2 * RAM_PAGE_BYTES,
    GRANULE_BYTES = 64 * 1024,
};

/* A kill can stop a copy anywhere. So each page goes here first, and a successor repeats it. */
struct tail {
    uint8_t page[RAM_PAGE_BYTES];
    alignas(RAM_PAGE_BYTES) uint64_t magic;
    uint64_t offset_bytes;
    _Atomic uint64_t bytes; /* 0 unless the page is whole here, and on its way there */
};
static_assert(sizeof(struct tail) == RAM_TAIL_BYTES, "in the file");

struct ram {
    int32_t handle;
    uint8_t *memory;
    uint64_t size_bytes;
    struct tail *tail;
    /* By granule. Touching a page that a full tmpfs cannot supply would end the process. */
    bool *backed;
    uint64_t last_read_bytes; /* its offset */
};

static int back(const struct ram *ram, uint64_t offset_bytes, uint64_t bytes)
{
    while (fallocate(ram->handle, FALLOC_FL_KEEP_SIZE, (off_t)offset_bytes, (off_t)bytes) != 0)
        if (errno != EINTR)
            return -errno;
    (void)madvise(ram->memory + offset_bytes, bytes, MADV_POPULATE_WRITE);
    return 0;
}

static int ensure_backed(struct ram *ram, uint64_t offset_bytes, uint64_t bytes)
{
    if (offset_bytes > ram->size_bytes || bytes > ram->size_bytes - offset_bytes)
        return -EIO;
    for (uint64_t at = offset_bytes / GRANULE_BYTES * GRANULE_BYTES; at < offset_bytes + bytes;
         at += GRANULE_BYTES) {
        if (ram->backed[at / GRANULE_BYTES])
            continue;
        int result = back(ram, at, MIN(GRANULE_BYTES, ram->size_bytes - at));
        if (result < 0)
            return result;
        ram->backed[at / GRANULE_BYTES] = true;
    }
    return 0;
}

static void note_copy(struct tail *tail, uint64_t bytes)
{
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&tail->bytes, bytes, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Past the caches, which would else first fetch what is about to be overwritten. */
static void copy_out(void *to, const void *from, size_t bytes)
{
#ifdef __SSE2__
#pragma GCC unroll 4
    for (size_t i = 0; i < bytes / sizeof(__m128i); i++)
        _mm_stream_si128((__m128i *)to + i, _mm_load_si128((const __m128i *)from + i));
#else
    memcpy(to, from, bytes);
#endif
}

static void finish_copy(struct ram *ram, bool cached)
{
    struct tail *tail = ram->tail;
    (cached ? copy_bytes : copy_out)(ram->memory + tail->offset_bytes, tail->page, tail->bytes);
    note_copy(tail, 0);
}

static void write_pages(struct ram *ram, uint64_t offset_bytes, const uint8_t *data, size_t bytes)
{
    bool cached = offset_bytes == ram->last_read_bytes;
    for (size_t done = 0; done < bytes;) {
        size_t part = MIN(bytes - done, RAM_PAGE_BYTES - (offset_bytes + done) % RAM_PAGE_BYTES);
        copy_bytes(ram->tail->page, data + done, part);
        ram->tail->offset_bytes = offset_bytes + done;
        note_copy(ram->tail, part);
        finish_copy(ram, cached);
        done += part;
    }
}

static int punch(struct ram *ram, uint64_t offset_bytes, uint64_t bytes)
{
    assert(offset_bytes <= ram->size_bytes && bytes <= ram->size_bytes - offset_bytes);
    uint64_t first = offset_bytes / GRANULE_BYTES;
    memset(&ram->backed[first], false, howmany(offset_bytes + bytes, GRANULE_BYTES) - first);
    return fallocate(ram->handle, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset_bytes,
                     (off_t)bytes) == 0
               ? 0
               : -errno;
}

const void *ram_place(const struct ram *ram, uint64_t offset_bytes)
{
    return ram->memory + MIN(offset_bytes, ram->size_bytes);
}

int ram_execute(struct ram *ram, const struct operation *operation, struct lazy_copies *lazy)
{
    uint64_t offset_bytes = operation->offset_bytes;
    if (operation->kind != OPERATION_READ)
        lazy_settle_all(lazy);
    if (operation->kind == OPERATION_ZERO)
        return punch(ram, offset_bytes, operation->length_bytes);
    for (uint32_t i = 0; i < operation->vector_count; i++) {
        const struct iovec *vector = &operation->vectors[i];
        int result = ensure_backed(ram, offset_bytes, vector->iov_len);
        if (result < 0)
            return result;
        if (operation->kind == OPERATION_READ && operation->unseen)
            lazy_copy(lazy, vector->iov_base, ram->memory + offset_bytes, vector->iov_len);
        else if (operation->kind == OPERATION_READ)
            memcpy(vector->iov_base, ram->memory + offset_bytes, vector->iov_len);
        else
            write_pages(ram, offset_bytes, vector->iov_base, vector->iov_len);
        offset_bytes += vector->iov_len;
    }
    if (operation->kind == OPERATION_READ)
        ram->last_read_bytes = operation->offset_bytes;
    return 0;
}

static int repeat_cut_copy(struct ram *ram)
{
    int result = back(ram, ram->size_bytes, RAM_TAIL_BYTES);
    if (result < 0)
        return result;
    if (ram->tail->magic != TAIL_MAGIC) {
        note_copy(ram->tail, 0);
        ram->tail->magic = TAIL_MAGIC;
    }
    if (ram->tail->bytes == 0)
        return 0;
    if (ram->tail->bytes > RAM_PAGE_BYTES || ram->tail->offset_bytes % SECTOR_BYTES != 0)
        return -EIO;
    result = ensure_backed(ram, ram->tail->offset_bytes, ram->tail->bytes);
    if (result == 0)
        finish_copy(ram, false);
    return result;
}

uint64_t ram_size_bytes(uint64_t file_bytes)
{
    return (MAX(file_bytes, RAM_TAIL_BYTES) - RAM_TAIL_BYTES) / RAM_PAGE_BYTES * RAM_PAGE_BYTES;
}

uint64_t ram_file_bytes(uint64_t size_bytes)
{
    return size_bytes + RAM_TAIL_BYTES;
}

int ram_map(int32_t handle, struct ram **ram)
{
    off_t file_bytes = lseek(handle, 0, SEEK_END);
    if (file_bytes <= RAM_TAIL_BYTES)
        return -EIO;
    uint64_t size_bytes = ram_size_bytes((uint64_t)file_bytes);
    uint8_t *memory =
        mmap(NULL, size_bytes + RAM_TAIL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, handle, 0);
    if (memory == MAP_FAILED)
        return -errno;
    (void)madvise(memory, size_bytes, MADV_DONTDUMP);
    *ram = allocate(1, sizeof(**ram));
    **ram = (struct ram){handle,
                         memory,
                         size_bytes,
                         (struct tail *)(memory + size_bytes),
                         allocate(howmany(size_bytes, GRANULE_BYTES), sizeof(bool)),
                         0};
    int result = repeat_cut_copy(*ram);
    if (result < 0) {
        ram_unmap(*ram);
        *ram = NULL;
    }
    return result;
}

void ram_unmap(struct ram *ram)
{
    munmap(ram->memory, ram->size_bytes + RAM_TAIL_BYTES);
    free(ram->backed);
    free(ram);
}
