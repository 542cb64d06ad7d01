/*
 * Transactions, as members remember them. A transaction is the write of one band: the same rows on
 * each participant. A member keeps its last of each lane in memory and, when the volume is
 * journalled, on the drive too: a header page, then the new blocks.
 */
#pragma once

#include "proto/backend.h"
#include "proto/layout.h"

enum lane_progress {
    LANE_EMPTY,
    LANE_STARTED,
    LANE_LOGGED,
    LANE_APPLIED,
    LANE_SETTLED, /* the owner said that every participant has applied it */
};

/* Only data follows its header into the journal. */
enum write_content {
    CONTENT_DATA,
    CONTENT_ZEROES,
    CONTENT_SPOILT,
};

struct lane_record {
    uint64_t transaction;
    uint64_t first_block;
    uint32_t participants;
    uint16_t blocks;
    uint8_t progress; /* enum lane_progress */
    uint8_t content;  /* enum write_content */
};
static_assert(sizeof(struct lane_record) == 24, "on drives and on the wire");

/* The owner counts rounds, about a second each, and numbers transactions within them. */
static inline uint64_t transaction_number(uint32_t round, uint32_t count)
{
    return (uint64_t)round << 32 | count;
}

static inline uint32_t transaction_round(uint64_t transaction)
{
    return (uint32_t)(transaction >> 32);
}

static inline uint64_t lane_offset_bytes(const struct lane_record *record)
{
    return record->first_block * BACKEND_BLOCK_BYTES;
}

static inline uint32_t lane_length_bytes(const struct lane_record *record)
{
    return (uint32_t)record->blocks * BACKEND_BLOCK_BYTES;
}

/* What follows the header in the journal. */
static inline uint32_t journal_data_bytes(const struct lane_record *record)
{
    return record->content == CONTENT_DATA ? lane_length_bytes(record) : 0;
}

/* Whether these blocks are within one chunk of the layout. */
bool blocks_in_one_chunk(const struct layout *layout, uint64_t first_block, uint64_t blocks);

/* For a record from the wire or a drive: whether it could be this lane's. */
bool lane_record_check(const struct layout *layout, uint32_t lane,
                       const struct lane_record *record);

/* A record counts only on its own member and under its own floor. */
struct journal_key {
    struct uuid member;
    uint32_t floor;
};

/* `page` is JOURNAL_HEADER_BYTES long; `data` is journal_data_bytes() long. */
void journal_write_header(void *page, struct journal_key key, const struct lane_record *record,
                          const void *data);
bool journal_read_header(const void *page, struct journal_key key, struct lane_record *record);

/* Whether all of the blocks of a good header reached the drive. */
bool journal_data_is_whole(const void *page, const struct lane_record *record, const void *data);
