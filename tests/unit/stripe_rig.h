/* One stripe in memory, on which plans are carried out, beside what the reference says it holds. */
#pragma once

#include "raid/parity.h"
#include "reactor/sim/random.h"
#include "tests/unit/reference_raid.h"
#include "tests/unit/unit.h"

#include <inttypes.h>

enum {
    /* Far smaller than any real one, as the arithmetic is the same in every row. */
    BLOCK_BYTES = 64,
    CHUNK_BLOCKS = 4,
    CHUNK_BYTES = CHUNK_BLOCKS * BLOCK_BYTES,
};

struct shape {
    enum raid_level level;
    uint32_t data;
    uint32_t parity;
};

static struct {
    struct shape shape;
    struct geometry geometry;
    struct reference reference;
    uint64_t number;
    uint32_t all;
    uint32_t lost;                                           /* in this trial */
    _Alignas(64) uint8_t content[MEMBERS_MAX * CHUNK_BYTES]; /* as a host sees it */
    _Alignas(64) uint8_t right[MEMBERS_MAX][CHUNK_BYTES];    /* by role, from the reference */
    _Alignas(64) uint8_t held[MEMBERS_MAX][CHUNK_BYTES];     /* by role, from the plans */
} stripe;

static struct generator generator;

/* Check's own assertions make a system call even when they hold. */
#define EXPECT(condition)                                                                     \
    do {                                                                                      \
        if (!(condition))                                                                     \
            ck_abort_msg("%s: RAID %s %u+%u, stripe %" PRIu64 ", roles %#x lost", #condition, \
                         raid_level_name(stripe.shape.level), stripe.shape.data,              \
                         stripe.shape.parity, stripe.number, stripe.lost);                    \
    } while (false)

static void fill_at_random(uint8_t *memory, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t))
        memcpy(&memory[at], &(uint64_t){random_word(&generator)}, sizeof(uint64_t));
}

static void ask_reference(void)
{
    EACH_BIT (role, stripe.all)
        reference_chunk(&stripe.reference, role, stripe.content, CHUNK_BYTES, stripe.right[role]);
}

static void stripe_start(struct shape shape, uint64_t number)
{
    struct layout layout = {shape.level, shape.data, shape.parity, .chunk_bytes = CHUNK_BYTES_MIN};
    struct problem problem;
    stripe.shape = shape;
    stripe.number = number;
    EXPECT(layout_plan(&layout, GIB, &problem));
    stripe.geometry = geometry_of(&layout);
    stripe.geometry.chunk_bytes = CHUNK_BYTES;
    stripe.reference = reference_of(shape.level, shape.data, shape.parity, number);
    EXPECT(stripe.geometry.members == stripe.reference.members);
    stripe.all = bits_below(stripe.reference.members);
    fill_at_random(stripe.content, (size_t)shape.data * CHUNK_BYTES);
    ask_reference();
}

/* These members hold garbage, and the others what they should. */
static void stripe_lose(uint32_t roles)
{
    stripe.lost = roles;
    memcpy(stripe.held, stripe.right, (size_t)stripe.reference.members * CHUNK_BYTES);
    EACH_BIT (role, roles)
        fill_at_random(stripe.held[role], CHUNK_BYTES);
}

static bool hold_right_rows(uint32_t roles, uint32_t row_bytes, uint32_t height_bytes)
{
    EACH_BIT (role, roles)
        if (memcmp(&stripe.held[role][row_bytes], &stripe.right[role][row_bytes], height_bytes) !=
            0)
            return false;
    return true;
}

static bool hold_right(uint32_t roles)
{
    return hold_right_rows(roles, 0, CHUNK_BYTES);
}

static uint8_t *column_rows(const struct band *band, uint32_t column)
{
    return &stripe.content[column * CHUNK_BYTES + band->row_bytes];
}

/* Gives the plan's sums to their members. A band of no columns is not a write. */
static void put_sums(const struct plan *plan, const struct band *band, bool has_data)
{
    _Alignas(64) uint8_t sums[MEMBERS_MAX][CHUNK_BYTES];
    void *inputs[RECIPE_INPUTS_MAX];
    void *outputs[MEMBERS_MAX];
    uint32_t input_count = 0;
    uint32_t output_count = 0;
    EACH_BIT (role, plan->reads)
        inputs[input_count++] = &stripe.held[role][band->row_bytes];
    for (uint32_t i = 0; has_data && i < band->columns; i++)
        inputs[input_count++] = column_rows(band, band->first_column + i);
    EACH_BIT (role, plan->sums)
        outputs[output_count++] = sums[role];

    struct recipe recipe;
    code_recipe(&stripe.geometry, stripe.number, plan, band->columns > 0 ? band : NULL, has_data,
                &recipe);
    EXPECT(recipe.inputs == input_count && recipe.outputs == output_count);
    parity_compute(&recipe, inputs, outputs, band->height_bytes);
    EACH_BIT (role, plan->sums)
        memcpy(&stripe.held[role][band->row_bytes], sums[role], band->height_bytes);
}

static void put_whole_sums(const struct plan *plan)
{
    put_sums(plan, &(struct band){.height_bytes = CHUNK_BYTES}, false);
}

/* Gives the band new content, at random or zeroes, and writes that as planned. */
static void put_band(const struct plan *plan, const struct band *band, bool has_data)
{
    for (uint32_t i = 0; i < band->columns; i++) {
        uint8_t *rows = memset(column_rows(band, band->first_column + i), 0, band->height_bytes);
        if (has_data)
            fill_at_random(rows, band->height_bytes);
    }
    ask_reference();
    if (plan->sums != 0)
        put_sums(plan, band, has_data);
    EACH_BIT (role, plan->data_writes)
        memcpy(&stripe.held[role][band->row_bytes],
               column_rows(band, geometry_column_of(&stripe.geometry, stripe.number, role)),
               band->height_bytes);
}
