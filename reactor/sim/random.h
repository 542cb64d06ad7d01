/* A small seeded generator (SplitMix64), and the mixing step that it is made of. */
#pragma once

#include "reactor/base.h"

struct generator {
    uint64_t state;
};

static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint64_t random_word(struct generator *generator)
{
    generator->state += UINT64_C(0x9e3779b97f4a7c15);
    return scramble(generator->state);
}

static inline uint64_t random_below(struct generator *generator, uint64_t limit)
{
    assert(limit > 0);
    return (uint64_t)((__uint128_t)random_word(generator) * limit >> 64);
}

/* Both ends included. */
static inline uint64_t random_between(struct generator *generator, uint64_t low, uint64_t high)
{
    return low + random_below(generator, high - low + 1);
}

static inline bool random_percent(struct generator *generator, uint32_t percent)
{
    return random_below(generator, 100) < percent;
}
