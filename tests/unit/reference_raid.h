/*
 * Every RAID level, done the plain way: a byte at a time, with nothing from raid/ or ISA-L. It also
 * pins the on-drive format, which is where each chunk lies and the factors of each check.
 */
#pragma once

#include "proto/layout.h"

#include <string.h>

struct reference {
    uint32_t data;
    uint32_t members;
    /* A member's chunk is the sum of the stripe's columns, each times its factor here. */
    uint8_t factors[MEMBERS_MAX][MEMBERS_MAX];
    uint32_t role_of_column[MEMBERS_MAX];
};

/* In GF(2^8), modulo x^8 + x^4 + x^3 + x^2 + 1. */
static uint8_t multiply_by_shifts(uint8_t a, uint8_t b)
{
    uint8_t product = 0;
    for (; b != 0; b >>= 1) {
        product ^= (b & 1) != 0 ? a : 0;
        a = (uint8_t)(a << 1 ^ (a >= 0x80 ? 0x1d : 0));
    }
    return product;
}

static uint8_t times[256][256];
static uint8_t inverse[256];

static void reference_fill_tables(void)
{
    for (int a = 0; a < 256; a++) {
        for (int b = 0; b < 256; b++) {
            times[a][b] = multiply_by_shifts(a, b);
            if (times[a][b] == 1)
                inverse[a] = b;
        }
    }
}

/* A Cauchy matrix, with each column and then each row divided by its first entry. */
static void fill_checks(uint8_t checks[PARITY_MAX][MEMBERS_MAX])
{
    for (int row = 0; row < PARITY_MAX; row++)
        for (int column = 0; column < MEMBERS_MAX; column++)
            checks[row][column] = inverse[row ^ (PARITY_MAX + column)];
    for (int row = PARITY_MAX - 1; row >= 0; row--)
        for (int column = 0; column < MEMBERS_MAX; column++)
            checks[row][column] = times[checks[row][column]][inverse[checks[0][column]]];
    for (int row = 0; row < PARITY_MAX; row++)
        for (int column = MEMBERS_MAX - 1; column >= 0; column--)
            checks[row][column] = times[checks[row][column]][inverse[checks[row][0]]];
}

/* Of `count` places, with each stripe everything moves one to the left. */
static uint32_t turned(uint32_t place, uint32_t count, uint64_t stripe)
{
    for (uint64_t turns = stripe % count; turns > 0; turns--)
        place = place == 0 ? count - 1 : place - 1;
    return place;
}

static struct reference reference_of(enum raid_level level, uint32_t data, uint32_t parity,
                                     uint64_t stripe)
{
    struct reference reference = {.data = data};
    if (level == RAID_0 || level == RAID_1 || level == RAID_10) {
        for (uint32_t column = 0; column < data; column++) {
            reference.role_of_column[column] = reference.members + turned(0, 1 + parity, stripe);
            for (uint32_t copy = 0; copy <= parity; copy++)
                reference.factors[reference.members++][column] = 1;
        }
        return reference;
    }
    uint8_t checks[PARITY_MAX][MEMBERS_MAX];
    fill_checks(checks);
    reference.members = data + parity;
    for (uint32_t column = 0; column < data; column++) {
        reference.role_of_column[column] = turned(column, reference.members, stripe);
        reference.factors[reference.role_of_column[column]][column] = 1;
    }
    for (uint32_t check = 0; check < parity; check++)
        memcpy(reference.factors[turned(data + check, reference.members, stripe)], checks[check],
               data);
    return reference;
}

/* `content` is the stripe as a host sees it. */
static void reference_chunk(const struct reference *reference, uint32_t role,
                            const uint8_t *content, size_t chunk_bytes, uint8_t *chunk)
{
    memset(chunk, 0, chunk_bytes);
    for (size_t column = 0; column < reference->data; column++) {
        uint8_t factor = reference->factors[role][column];
        for (size_t row = 0; factor != 0 && row < chunk_bytes; row++)
            chunk[row] ^= times[factor][content[column * chunk_bytes + row]];
    }
}

/* The roles whose chunks follow from the chunks of `known`, by Gaussian elimination. */
static uint32_t reference_deducible(struct reference reference, uint32_t known)
{
    static const uint8_t nothing[MEMBERS_MAX];
    for (uint32_t role = 0; role < reference.members; role++) {
        uint8_t pivot[MEMBERS_MAX];
        memcpy(pivot, reference.factors[role], sizeof(pivot));
        if ((known >> role & 1) == 0 || memcmp(pivot, nothing, sizeof(pivot)) == 0)
            continue;
        uint32_t first = 0;
        while (pivot[first] == 0)
            first++;
        for (uint32_t other = 0; other < reference.members; other++) {
            uint8_t scale = times[reference.factors[other][first]][inverse[pivot[first]]];
            for (uint32_t column = first; scale != 0 && column < reference.data; column++)
                reference.factors[other][column] ^= times[scale][pivot[column]];
        }
    }
    uint32_t deducible = 0;
    for (uint32_t role = 0; role < reference.members; role++)
        deducible |= (uint32_t)(memcmp(reference.factors[role], nothing, MEMBERS_MAX) == 0) << role;
    return deducible;
}
