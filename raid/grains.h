/* An adoption's record in memory: which grains are copied, and which pages must be stored. */
#pragma once

#include "proto/adoption.h"

struct grain_record {
    uint32_t grains;
    uint32_t pages;
    uint8_t *copied;   /* the volume has their data */
    uint8_t *recorded; /* and both copies say so */
    uint8_t *dirty;    /* a bit per page, which is to be stored */
    uint32_t copied_count;
    uint32_t recorded_below;
    uint32_t last_page; /* that was taken */
};

void grains_init(struct grain_record *record, const struct adoption_plan *plan);
void grains_free(struct grain_record *record);

/* Once for each page. One of the copies may be NULL, if it is unreadable. */
void grains_load(struct grain_record *record, uint32_t page, const uint8_t *first,
                 const uint8_t *second);

void grains_mark(struct grain_record *record, uint32_t grain);

bool grains_are_dirty(const struct grain_record *record);

/* Copies the next dirty page to `content`, and returns its number. Then one of the next two. */
uint32_t grains_take_page(struct grain_record *record, uint8_t *content);
void grains_page_stored(struct grain_record *record, uint32_t page, const uint8_t *content);
void grains_page_failed(struct grain_record *record, uint32_t page);

static inline bool grains_are_all_recorded(const struct grain_record *record)
{
    return record->recorded_below == record->grains;
}
