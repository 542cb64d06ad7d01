/* Reads the streams of a trace in memory, which it borrows and does not trust. */
#pragma once

#include "reactor/trace/format.h"

struct trace_span {
    uint32_t process;
    uint32_t core;
    const uint8_t *bytes;
    uint32_t size_bytes;
};

struct trace_index {
    struct trace_header header;
    size_t span_count;
    struct trace_span *spans; /* by process, by core, and then in order */
    size_t damage_bytes;      /* where the first chunk with a wrong seal is, which ends it; or 0 */
};

enum trace_verdict {
    TRACE_READABLE,
    TRACE_FOREIGN,
    TRACE_OTHER_VERSION,
};

/* Destroy the index whatever the verdict. */
enum trace_verdict trace_index_build(struct trace_index *index, const void *trace,
                                     size_t size_bytes);
void trace_index_destroy(struct trace_index *index);

/* A place in one stream. A copy reads ahead. A zeroed one has run out. */
struct trace_cursor {
    const struct trace_span *span;
    const struct trace_span *end;
    uint32_t offset_bytes;
    struct trace_echoes echoes;
};

/* The stream that begins with this span. The next begins at its `end`. */
struct trace_cursor trace_stream_at(const struct trace_index *index, const struct trace_span *span);

enum trace_read {
    TRACE_READ,
    TRACE_RAN_OUT,
    TRACE_MALFORMED,
};

enum trace_read trace_read(struct trace_cursor *cursor, struct trace_record *record);

/* What follows a TRACE_BYTES record of this length. */
enum trace_read trace_read_runs(struct trace_cursor *cursor, void *memory, size_t bytes);

/* A TRACE_BYTES record that must have this length, and what follows it. */
enum trace_read trace_read_bytes(struct trace_cursor *cursor, void *memory, size_t bytes);
