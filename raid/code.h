/*
 * The one erasure code behind every level: Reed-Solomon over GF(2^8), from a Cauchy matrix scaled
 * so that its first row and column are ones. A single check is then the plain XOR of RAID 5, and
 * the checks of a single column are its copies. The factors are part of the on-drive format.
 */
#pragma once

#include "raid/plan.h"

/* A check is the sum, over its group's columns, of each column times this. */
uint8_t code_factor(uint32_t check, uint32_t column);

enum {
    /* A read-modify-write sums the old and the new content of each member. */
    RECIPE_INPUTS_MAX = 2 * MEMBERS_MAX,
};

/* Each output is the sum of the inputs, each times its factor. */
struct recipe {
    uint32_t inputs;
    uint32_t outputs;
    uint8_t factors[MEMBERS_MAX * RECIPE_INPUTS_MAX]; /* `inputs` of them for each output */
};

/*
 * The outputs are the plan's sums, by role. The inputs are its reads, by role, and then the new
 * data of the band's columns if `has_data`. `band` is NULL unless the plan is a write's.
 */
void code_recipe(const struct geometry *geometry, uint64_t stripe, const struct plan *plan,
                 const struct band *band, bool has_data, struct recipe *recipe);
