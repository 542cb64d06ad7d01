#include "raid/journal.h"

#include "raid/geometry.h"
#include "raid/pages.h"

#include <stddef.h>

struct journal_header {
    struct journal_key key;
    uint32_t data_checksum;
    struct lane_record record;
    uint32_t reserved;
    uint32_t header_checksum;
};
static_assert(sizeof(struct journal_header) == 56, "on drives, without padding");

bool blocks_in_one_chunk(const struct layout *layout, uint64_t first_block, uint64_t blocks)
{
    uint64_t chunk_blocks = layout->chunk_bytes / BACKEND_BLOCK_BYTES;
    return first_block < layout->stripes * chunk_blocks && blocks > 0 &&
           blocks <= chunk_blocks - (first_block & (chunk_blocks - 1));
}

bool lane_record_check(const struct layout *layout, uint32_t lane, const struct lane_record *record)
{
    if (record->progress == LANE_EMPTY)
        return record->transaction == 0;
    struct geometry geometry = geometry_of(layout);
    return record->progress <= LANE_SETTLED && record->content <= CONTENT_SPOILT &&
           blocks_in_one_chunk(layout, record->first_block, record->blocks) &&
           geometry_lane(&geometry, lane_offset_bytes(record) / layout->chunk_bytes) == lane;
}

static uint32_t header_checksum(const struct journal_header *header)
{
    return checksum(UINT32_MAX, header, offsetof(struct journal_header, header_checksum));
}

static uint32_t data_checksum(const struct lane_record *record, const void *data)
{
    return record->content != CONTENT_DATA ? 0
                                           : checksum(UINT32_MAX, data, lane_length_bytes(record));
}

void journal_write_header(void *page, struct journal_key key, const struct lane_record *record,
                          const void *data)
{
    struct journal_header *header = page;
    *header = (struct journal_header){
        .key = key,
        .data_checksum = data_checksum(record, data),
        .record = *record,
    };
    header->record.progress = LANE_LOGGED;
    header->header_checksum = header_checksum(header);
}

bool journal_read_header(const void *page, struct journal_key key, struct lane_record *record)
{
    const struct journal_header *header = page;
    *record = header->record;
    return header->header_checksum == header_checksum(header) &&
           uuid_equal(&header->key.member, &key.member) && header->key.floor == key.floor &&
           record->progress == LANE_LOGGED;
}

bool journal_data_is_whole(const void *page, const struct lane_record *record, const void *data)
{
    const struct journal_header *header = page;
    return header->data_checksum == data_checksum(record, data);
}
