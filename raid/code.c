#include "raid/code.h"

#include <assert.h>
#include <isa-l/erasure_code.h>
#include <string.h>

uint8_t code_factor(uint32_t check, uint32_t column)
{
    if (check == 0 || column == 0)
        return 1;
    uint8_t x = (uint8_t)check;
    uint8_t y = (uint8_t)(PARITY_MAX + column);
    return gf_mul(gf_mul(y, x ^ PARITY_MAX), gf_inv(gf_mul(x ^ y, PARITY_MAX)));
}

/* What has been read of one group, by position. */
struct sources {
    uint32_t data;
    uint32_t positions;
    uint8_t input_at[MEMBERS_MAX];

    /* Once `solved`: the columns that were not read, and how to get them from the checks. */
    bool solved;
    uint32_t missing_count;
    uint32_t missing[PARITY_MAX];
    uint32_t checks[PARITY_MAX];
    uint8_t inverse[PARITY_MAX * PARITY_MAX];
};

static uint8_t position_factor(uint32_t data, uint32_t position, uint32_t column)
{
    return position < data ? position == column : code_factor(position - data, column);
}

static void solve(struct sources *sources)
{
    uint32_t columns = bits_below(sources->data);
    uint32_t count = count_bits(columns & ~sources->positions);
    assert(count <= PARITY_MAX && count == count_bits(sources->positions & ~columns));
    EACH_BIT (column, columns & ~sources->positions)
        sources->missing[sources->missing_count++] = column;
    uint8_t matrix[PARITY_MAX * PARITY_MAX];
    uint32_t row = 0;
    EACH_BIT (position, sources->positions & ~columns) {
        for (uint32_t i = 0; i < count; i++)
            matrix[row * count + i] = code_factor(position - sources->data, sources->missing[i]);
        sources->checks[row++] = position;
    }
    int singular = gf_invert_matrix(matrix, sources->inverse, (int)count);
    assert(!singular);
    sources->solved = true;
}

/* A check, less the columns that were read, depends on the missing columns alone. */
static void add_remainder(const struct sources *sources, uint32_t check, uint8_t factor,
                          uint8_t *factors)
{
    factors[sources->input_at[check]] ^= factor;
    EACH_BIT (column, sources->positions & bits_below(sources->data))
        factors[sources->input_at[column]] ^=
            gf_mul(factor, code_factor(check - sources->data, column));
}

/* Adds the present content of a column, times `factor`, to one output. */
static void add_column(struct sources *sources, uint32_t column, uint8_t factor, uint8_t *factors)
{
    if (has_bit(sources->positions, column)) {
        factors[sources->input_at[column]] ^= factor;
        return;
    }
    if (!sources->solved)
        solve(sources);
    uint32_t count = sources->missing_count;
    uint32_t row = count_bits(~sources->positions & bits_below(column));
    for (uint32_t i = 0; i < count; i++)
        add_remainder(sources, sources->checks[i],
                      gf_mul(factor, sources->inverse[row * count + i]), factors);
}

/* The part that the columns which stay have in a position: from itself if it was read. */
static void add_unchanged(struct sources *sources, uint32_t position, uint32_t changed,
                          uint8_t *factors)
{
    bool was_read = has_bit(sources->positions, position);
    if (was_read)
        factors[sources->input_at[position]] = 1;
    EACH_BIT (column, was_read ? changed : bits_below(sources->data) & ~changed) {
        uint8_t factor = position_factor(sources->data, position, column);
        if (factor != 0)
            add_column(sources, column, factor, factors);
    }
}

void code_recipe(const struct geometry *geometry, uint64_t stripe, const struct plan *plan,
                 const struct band *band, bool has_data, struct recipe *recipe)
{
    struct sources sources = {.data = geometry->grouping.data};
    uint32_t reads = 0;
    EACH_BIT (role, plan->reads) {
        uint32_t position = geometry_position(geometry, stripe, role);
        sources.positions |= bit_of(position);
        sources.input_at[position] = (uint8_t)reads++;
    }
    uint32_t changed = band == NULL ? 0 : bits_below(band->columns) << band->first_column;
    recipe->inputs = reads + (has_data ? count_bits(changed) : 0);
    recipe->outputs = 0;
    EACH_BIT (role, plan->sums) {
        uint32_t position = geometry_position(geometry, stripe, role);
        uint8_t *factors = &recipe->factors[recipe->outputs++ * recipe->inputs];
        memset(factors, 0, reads);
        add_unchanged(&sources, position, changed, factors);
        uint32_t input = reads;
        EACH_BIT (column, has_data ? changed : 0)
            factors[input++] = position_factor(sources.data, position, column);
    }
}
