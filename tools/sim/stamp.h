/* Test data that says where it belongs and which write brought it, in every byte of a block. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stamp {
    uint32_t volume;
    uint32_t write; /* from 1; 0 stands for zeroes */
    uint64_t block;
};

void stamp_block(void *block, uint32_t block_bytes, struct stamp stamp);

/* False if the block is neither all zeroes nor exactly as stamp_block() left it. */
bool stamp_read(const void *block, uint32_t block_bytes, struct stamp *stamp);

/* Whether the first eight bytes are a stamp's. They are in the parity of an odd number, too. */
bool stamp_begins(const void *block);
