#include "reactor/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_BYTES_MIN = 16 * 1024
};

struct trace_file {
    int descriptor;
    uint32_t chunk_bytes;
    uint64_t size_max_bytes;
    uint32_t process_count;
    _Atomic uint64_t size_bytes;
    _Atomic int error;
};

static _Thread_local struct trace_writer *volatile writing;

static bool holds_trace(const char *path)
{
    char magic[sizeof(TRACE_MAGIC)] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool whole = read(descriptor, magic, sizeof(magic) - 1) == sizeof(magic) - 1;
    close(descriptor);
    return whole && strcmp(magic, TRACE_MAGIC) == 0;
}

/* A mistyped path must not cost a drive. And an old trace is never truncated under its readers. */
static bool is_replaceable(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 ||
           (S_ISREG(status.st_mode) && (status.st_size == 0 || holds_trace(path)));
}

static int open_anew(const struct trace_file_options *options)
{
    const char *older = options->older_path;
    if (is_replaceable(options->path) &&
        (older == NULL || !is_replaceable(older) || rename(options->path, older) != 0))
        (void)unlink(options->path);
    return open(options->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

struct trace_file *trace_file_create(const struct trace_file_options *options)
{
    struct trace_header header = {.version = TRACE_VERSION,
                                  .chunk_bytes = MAX(getpagesize(), CHUNK_BYTES_MIN)};
    memcpy(header.magic, TRACE_MAGIC, sizeof(header.magic));
    (void)snprintf(header.build, sizeof(header.build), "%s", options->build);
    int descriptor = open_anew(options);
    if (descriptor < 0)
        return NULL;
    struct trace_file *file = allocate(1, sizeof(*file));
    file->descriptor = descriptor;
    file->size_bytes = file->chunk_bytes = header.chunk_bytes;
    file->size_max_bytes = options->size_max_bytes;
    ssize_t written_bytes = write(descriptor, &header, sizeof(header));
    if (written_bytes != sizeof(header))
        file->error = written_bytes < 0 ? errno : ENOSPC;
    return file;
}

void trace_file_close(struct trace_file *file)
{
    close(file->descriptor);
    free(file);
}

int trace_file_error(const struct trace_file *file)
{
    return file->error;
}

uint32_t trace_file_add_process(struct trace_file *file)
{
    return file->process_count++;
}

/* Its space is reserved first, as a store to a mapping has no good way to say "disk full". */
static struct trace_chunk *map_chunk(struct trace_file *file)
{
    uint64_t offset_bytes = atomic_fetch_add(&file->size_bytes, file->chunk_bytes);
    int error = offset_bytes + file->chunk_bytes > file->size_max_bytes
                    ? EFBIG
                    : posix_fallocate(file->descriptor, (off_t)offset_bytes, file->chunk_bytes);
    if (error == 0) {
        void *chunk = mmap(NULL, file->chunk_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                           file->descriptor, (off_t)offset_bytes);
        if (chunk != MAP_FAILED)
            return chunk;
        error = errno;
    }
    file->error = error;
    return NULL;
}

static void unmap_chunk(struct trace_writer *writer)
{
    if (writer->chunk != NULL)
        munmap(writer->chunk, writer->file->chunk_bytes);
    writer->chunk = NULL;
}

static uint32_t room_bytes(const struct trace_writer *writer)
{
    return writer->chunk == NULL
               ? 0
               : writer->file->chunk_bytes - sizeof(struct trace_chunk) - writer->used_bytes;
}

static bool next_chunk(struct trace_writer *writer)
{
    unmap_chunk(writer);
    writer->chunk = map_chunk(writer->file);
    if (writer->chunk == NULL)
        return false;
    atomic_signal_fence(memory_order_seq_cst); /* trace_writer_rescue() looks at it */
    writer->chunk->process = writer->process;
    writer->chunk->core = writer->core;
    writer->used_bytes = 0;
    writer->hash = trace_chunk_seal(writer->chunk, 0) >> 32;
    return true;
}

static void seal_more(struct trace_writer *writer, uint32_t bytes)
{
    writer->hash = trace_hash(writer->hash, writer->chunk->bytes + writer->used_bytes, bytes);
    writer->used_bytes += bytes;
    atomic_store_explicit((_Atomic uint64_t *)&writer->chunk->seal,
                          (uint64_t)writer->hash << 32 | writer->used_bytes, memory_order_release);
}

static void append(struct trace_writer *writer, const uint8_t *bytes, size_t size_bytes)
{
    writing = writer;
    while (size_bytes > 0 && writer->file->error == 0 &&
           (room_bytes(writer) > 0 || next_chunk(writer))) {
        uint32_t part_bytes = MIN(size_bytes, room_bytes(writer));
        memcpy(writer->chunk->bytes + writer->used_bytes, bytes, part_bytes);
        seal_more(writer, part_bytes);
        bytes += part_bytes;
        size_bytes -= part_bytes;
    }
    writing = NULL;
}

static uint8_t *put_number(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

void trace_write(struct trace_writer *writer, enum trace_kind kind, uint64_t subject,
                 uint64_t value)
{
    uint8_t record[1 + 2 * TRACE_NUMBER_BYTES_MAX] = {kind};
    append(writer, record, (size_t)(put_number(put_number(record + 1, subject), value) - record));
}

/* The length of the words at the start that are all zero, or that are all not. */
static size_t run_bytes(const uint8_t *bytes, size_t size_bytes, bool zero)
{
    size_t done_bytes = 0;
    for (; done_bytes + TRACE_WORD_BYTES <= size_bytes; done_bytes += TRACE_WORD_BYTES) {
        uint64_t word = 0;
        memcpy(&word, bytes + done_bytes, sizeof(word));
        if ((word == 0) != zero)
            return done_bytes;
    }
    return zero ? done_bytes : size_bytes;
}

void trace_write_bytes(struct trace_writer *writer, const void *memory, size_t bytes)
{
    trace_write(writer, TRACE_BYTES, bytes, 0);
    for (const uint8_t *next = memory; bytes > 0 && writer->file->error == 0;) {
        size_t zero_bytes = run_bytes(next, bytes, true);
        size_t plain_bytes = run_bytes(next + zero_bytes, bytes - zero_bytes, false);
        trace_write(writer, TRACE_RUN, zero_bytes, plain_bytes);
        append(writer, next + zero_bytes, plain_bytes);
        next += zero_bytes + plain_bytes;
        bytes -= zero_bytes + plain_bytes;
    }
}

void trace_writer_close(struct trace_writer *writer)
{
    trace_write(writer, TRACE_END, 0, 0);
    writing = writer;
    if (writer->file->error == 0)
        seal_more(writer, room_bytes(writer));
    writing = NULL;
    unmap_chunk(writer);
}

bool trace_writer_rescue(const void *fault_address)
{
    struct trace_writer *writer = writing;
    if (writer == NULL ||
        (uintptr_t)fault_address - (uintptr_t)writer->chunk >= writer->file->chunk_bytes)
        return false;
    writer->file->error = EIO;
    return mmap(writer->chunk, writer->file->chunk_bytes, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}
