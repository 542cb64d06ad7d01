/*
 * Sectors that describe themselves, for `bench --verify`. Each begins with its stamp, and the rest
 * follows from that stamp, so damaged, misplaced and stale data can each be told apart.
 */
#pragma once

#include <stdint.h>

enum {
    SECTOR_BYTES = 512
};

struct stamp {
    uint64_t volume;
    uint64_t offset_bytes;
    uint64_t run;
    uint64_t generation; /* counts the run's writes to this place */
};

/* The values after VERDICT_UNKNOWN are mismatches. */
enum verdict {
    VERDICT_GOOD,
    VERDICT_UNKNOWN, /* not stamped, and no particular stamp was expected */
    VERDICT_MISSING,
    VERDICT_DAMAGED,
    VERDICT_MISPLACED,
    VERDICT_STALE,
};

/* Stamps whole sectors, aligned to 8 bytes. `first` is the first sector's. */
void stamp_fill(void *data, uint32_t bytes, const struct stamp *first);

/*
 * The verdict on one sector. With a generation of 0 in `expected`, any sound stamp for that volume
 * and offset is good.
 */
enum verdict stamp_check(const void *sector, const struct stamp *expected);

/* Completes "the sector ...". */
const char *verdict_text(enum verdict verdict);

/* SplitMix64: the next of a sequence that `state` seeds. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}
