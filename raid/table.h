/*
 * A table of 32-bit words that a member keeps in memory and writes back in place. Each 512-byte
 * sector has its own checksum, so a torn write leaves every word old or new. The table owns its
 * memory; `image` is lent to the drive from table_begin_write() to table_end_write().
 */
#pragma once

#include "proto/uuid.h"

struct table {
    uint32_t words;
    uint32_t image_bytes;
    uint32_t seed;
    uint32_t *wanted;
    uint32_t *image;   /* as last handed to the drive */
    uint32_t *durable; /* as the drive last confirmed */
    struct table_span {
        uint32_t start_bytes;
        uint32_t end_bytes;
    } changed, writing;
    uint64_t writes_ended;
};

/* All zero, and all still to be written. `member` ties the checksums to one member. */
void table_init(struct table *table, uint32_t words, const struct uuid *member);
void table_destroy(struct table *table);

/* It must be clean. The new words are zero, and still to be written. */
void table_grow(struct table *table, uint32_t words);

/* Takes the content that was read into `image`. False if it is damaged. */
bool table_load(struct table *table);

uint32_t table_get(const struct table *table, uint32_t index);
void table_set(struct table *table, uint32_t index, uint32_t word);

/* Whether these bits of the word would read the same after a power cut at any moment. */
bool table_is_durable(const struct table *table, uint32_t index, uint32_t mask);

/* Whether nothing is changed or being written. */
bool table_is_clean(const struct table *table);

/* What `writes_ended` will be once every change so far is durable. */
uint64_t table_writes_needed(const struct table *table);

/* Readies the span `writing` of `image`. False if nothing changed, or a write is under way. */
bool table_begin_write(struct table *table);
void table_end_write(struct table *table);
