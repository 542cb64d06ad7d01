/*
 * Records to and from msgpack, as maps keyed by field name. A reader skips keys that it does not
 * know and leaves absent fields zero, which is how formats grow. An enum that has a value named
 * "unknown" can grow too: any name that it lacks reads as that. The caller owns all memory.
 */
#pragma once

#include "proto/problem.h"
#include "proto/schema.h"

/* The bytes that the packed record takes. It is written only as far as it fits `capacity_bytes`. */
size_t record_pack(const struct schema *schema, const void *record, void *out,
                   size_t capacity_bytes);

/*
 * The same, but each LIST of records becomes a table, which names every key once:
 * {"rows": 3, "columns": {"size": [4096, nil, 512], ...}}. A nil repeats the value before it.
 * A record within the rows is again a map of columns, and a column that is zero throughout is left
 * out. record_unpack() reads both forms.
 */
size_t record_pack_tables(const struct schema *schema, const void *record, void *out,
                          size_t capacity_bytes);

/*
 * Fills `record` from exactly `size_bytes` of untrusted input, checking every type, range and
 * length. On success, free its lists with record_free(); on failure it is left zeroed.
 */
bool record_unpack(const struct schema *schema, void *record, const void *in, size_t size_bytes,
                   struct problem *problem);

/* Frees the record's lists, and zeroes it. */
void record_free(const struct schema *schema, void *record);

/* `copy` gets lists of its own; what it held is overwritten, not freed. */
void record_copy(const struct schema *schema, void *copy, const void *record);

bool record_equal(const struct schema *schema, const void *a, const void *b);

/* Adds a zeroed item to a LIST field and returns it. Earlier items may move. */
#define RECORD_APPEND(record, field)             \
    ((__typeof__((record)->field))record_append( \
        (void **)&(record)->field, &(record)->field##_count, sizeof(*(record)->field)))
void *record_append(void **items, uint32_t *count, size_t item_bytes);
