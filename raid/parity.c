#include "raid/parity.h"

#include <assert.h>
#include <isa-l/erasure_code.h>
#include <isa-l/mem_routines.h>
#include <isa-l/raid.h>
#include <string.h>
#include <sys/param.h>

enum {
    TABLE_BYTES_PER_FACTOR = 32
};

/* False, doing nothing, unless every factor is 0 or 1. */
static bool sum_plainly(const uint8_t *factors, uint32_t count, void *const *inputs, void *output,
                        uint32_t bytes)
{
    void *vectors[RECIPE_INPUTS_MAX + 1];
    int used = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (factors[i] > 1)
            return false;
        if (factors[i] == 1)
            vectors[used++] = inputs[i];
    }
    vectors[used] = output;
    if (used == 0) {
        memset(output, 0, bytes);
    } else if (used == 1) {
        memcpy(output, vectors[0], bytes);
    } else {
        int failed = xor_gen(used + 1, (int)bytes, vectors);
        assert(!failed);
    }
    return true;
}

void parity_compute(const struct recipe *recipe, void *const *inputs, void *const *outputs,
                    uint32_t bytes)
{
    uint8_t tables[TABLE_BYTES_PER_FACTOR * RECIPE_INPUTS_MAX * PARITY_MAX];
    for (uint32_t done = 0; done < recipe->outputs;) {
        const uint8_t *factors = &recipe->factors[done * recipe->inputs];
        if (sum_plainly(factors, recipe->inputs, inputs, outputs[done], bytes)) {
            done++;
            continue;
        }
        int rows = (int)MIN(recipe->outputs - done, PARITY_MAX);
        ec_init_tables((int)recipe->inputs, rows, (uint8_t *)factors, tables);
        ec_encode_data((int)bytes, (int)recipe->inputs, rows, tables, (uint8_t **)inputs,
                       (uint8_t **)&outputs[done]);
        done += rows;
    }
}

bool all_zero(void *memory, uint32_t bytes)
{
    return isal_zero_detect(memory, bytes) == 0;
}
