/* Parity arithmetic, on ISA-L. All memory is the caller's, aligned to 32 bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `result` may not be one of the sources. No sources give zeroes. */
void parity_sum(void *result, void *const *sources, uint32_t source_count, uint32_t bytes);

bool all_zero(void *memory, uint32_t bytes);
