#include "tools/braid/stamp.h"

#include "reactor/base.h"

#include <string.h>

static const char magic[8] = "braidbv1"; /* ends in the format's version */

struct sector {
    char magic[sizeof(magic)];
    struct stamp stamp;
    uint64_t filling[(SECTOR_BYTES - sizeof(magic) - sizeof(struct stamp)) / sizeof(uint64_t)];
};
static_assert(sizeof(struct sector) == SECTOR_BYTES, "a sector");

static void fill_sector(struct sector *sector, const struct stamp *stamp)
{
    uint64_t state = stamp->volume;
    state = next_random(&state) ^ stamp->offset_bytes;
    state = next_random(&state) ^ stamp->run;
    state = next_random(&state) ^ stamp->generation;
    uint64_t word = next_random(&state);
    uint64_t step = next_random(&state) | 1;

    memcpy(sector->magic, magic, sizeof(magic));
    sector->stamp = *stamp;
    for (size_t i = 0; i < COUNT_OF(sector->filling); i++, word += step)
        sector->filling[i] = word;
}

void stamp_fill(void *data, uint32_t bytes, const struct stamp *first)
{
    struct stamp stamp = *first;
    for (uint32_t i = 0; i < bytes / SECTOR_BYTES; i++, stamp.offset_bytes += SECTOR_BYTES)
        fill_sector((struct sector *)data + i, &stamp);
}

enum verdict stamp_check(const void *sector, const struct stamp *expected)
{
    const struct sector *found = sector;
    if (memcmp(found->magic, magic, sizeof(magic)) != 0)
        return expected->generation == 0 ? VERDICT_UNKNOWN : VERDICT_MISSING;
    struct sector sound;
    fill_sector(&sound, &found->stamp);
    if (memcmp(found, &sound, sizeof(sound)) != 0)
        return VERDICT_DAMAGED;
    if (found->stamp.volume != expected->volume ||
        found->stamp.offset_bytes != expected->offset_bytes)
        return VERDICT_MISPLACED;
    if (expected->generation != 0 && memcmp(&found->stamp, expected, sizeof(*expected)) != 0)
        return VERDICT_STALE;
    return VERDICT_GOOD;
}

const char *verdict_text(enum verdict verdict)
{
    static const char *const texts[] = {
        [VERDICT_GOOD] = "is as written",
        [VERDICT_UNKNOWN] = "was not written by a bench",
        [VERDICT_MISSING] = "holds nothing of what was written",
        [VERDICT_DAMAGED] = "is damaged",
        [VERDICT_MISPLACED] = "holds data that was written elsewhere",
        [VERDICT_STALE] = "holds an older write than the last one acknowledged",
    };
    return texts[verdict];
}
