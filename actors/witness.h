/* seam_witness() for what the drive and volume actors read from devices and from each other. */
#pragma once

#include "raid/seal.h"
#include "reactor/core.h"

/* Only the record itself: whatever else is in the memory may once have been host data. */
static inline void witness_sealed(struct actor *actor, void *memory, size_t capacity_bytes)
{
    if (capacity_bytes < sizeof(struct seal))
        return;
    uint64_t bytes = MIN(seal_claimed_bytes(memory), capacity_bytes);
    seam_witness(actor, &bytes, sizeof(bytes));
    if (bytes == 0)
        memset(memory, 0, sizeof(struct seal));
    else
        seam_witness(actor, memory, MIN(bytes, capacity_bytes));
}
