/* Parity arithmetic, on ISA-L. All memory is the caller's, aligned to 32 bytes. */
#pragma once

#include "raid/code.h"

/* No output may be one of the inputs. No inputs give zeroes. */
void parity_compute(const struct recipe *recipe, void *const *inputs, void *const *outputs,
                    uint32_t bytes);

bool all_zero(void *memory, uint32_t bytes);
