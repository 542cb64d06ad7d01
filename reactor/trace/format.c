#include "reactor/trace/format.h"

#include <isa-l/crc.h>
#include <string.h>

uint32_t trace_hash(uint32_t hash, const void *memory, size_t bytes)
{
    assert(bytes <= INT32_MAX);
    return ~crc32_iscsi((unsigned char *)memory, (int)bytes, ~hash);
}

uint32_t trace_endpoint_hash(const struct endpoint *endpoint)
{
    return trace_hash(endpoint->port, endpoint->host, strnlen(endpoint->host, ENDPOINT_HOST_BYTES));
}

uint32_t trace_operation_hash(const struct operation *operation)
{
    uint64_t words[] = {(uint64_t)operation->handle, operation->tag, operation->offset_bytes,
                        operation->length_bytes, operation->revision};
    uint32_t hash =
        operation->kind == OPERATION_CONNECT ? trace_endpoint_hash(operation->endpoint) : 0;
    if (operation->kind == OPERATION_OPEN)
        hash = trace_hash(0, operation->opening->path, strlen(operation->opening->path));
    for (uint32_t i = 0; i < operation->vector_count; i++)
        hash = trace_hash(hash, &operation->vectors[i].iov_len, sizeof(size_t));
    return trace_hash(hash, words, sizeof(words));
}

uint64_t trace_chunk_seal(const void *chunk, uint32_t used_bytes)
{
    uint32_t hash = trace_hash(0, chunk, offsetof(struct trace_chunk, seal));
    hash = trace_hash(hash, (const uint8_t *)chunk + sizeof(struct trace_chunk), used_bytes);
    return (uint64_t)hash << 32 | used_bytes;
}
