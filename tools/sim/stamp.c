#include "tools/sim/stamp.h"

#include "reactor/sim/random.h"

#include <string.h>

#define STAMP_MAGIC UINT64_C(0x706d617473206d69)

/* A block is this over and over, with a running count mixed into the filling. */
struct sector {
    uint64_t magic;
    struct stamp stamp;
    uint64_t filling[61];
};
static_assert(sizeof(struct sector) == 512, "the smallest block");

static void make_sector(struct sector *sector, struct stamp stamp)
{
    uint64_t step = scramble(scramble((uint64_t)stamp.volume << 32 | stamp.write) + stamp.block);
    uint64_t word = 0;
    sector->magic = STAMP_MAGIC;
    sector->stamp = stamp;
    for (size_t i = 0; i < COUNT_OF(sector->filling); i++)
        sector->filling[i] = word += step;
}

void stamp_block(void *block, uint32_t block_bytes, struct stamp stamp)
{
    struct sector *sectors = block;
    make_sector(&sectors[0], stamp);
    for (uint32_t i = 1; i < block_bytes / sizeof(*sectors); i++) {
        sectors[i] = sectors[0];
        sectors[i].filling[0] += i;
    }
}

bool stamp_read(const void *block, uint32_t block_bytes, struct stamp *stamp)
{
    static const uint8_t zeroes[4096];
    struct sector expected[sizeof(zeroes) / sizeof(struct sector)];
    assert(block_bytes <= sizeof(zeroes));
    *stamp = ((const struct sector *)block)->stamp;
    if (stamp->write == 0)
        return memcmp(block, zeroes, block_bytes) == 0;
    stamp_block(expected, block_bytes, *stamp);
    return memcmp(block, expected, block_bytes) == 0;
}

bool stamp_begins(const void *block)
{
    return *(const uint64_t *)block == STAMP_MAGIC;
}
