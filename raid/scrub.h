/* Judges whether the members of a group agree, and which is wrong. All memory is the caller's. */
#pragma once

#include "raid/geometry.h"

/* The same rows of some members of one group, which are enough to give the rest. */
struct scrub_sample {
    uint64_t stripe;
    uint32_t roles;
    uint32_t block_bytes;
    uint32_t height_bytes;
    uint8_t *content; /* `height_bytes` for each role, in order */
    uint8_t *scratch; /* `height_bytes` for each role beyond those that are needed */
};

/* The first run of rows that disagree alike. Its height is 0 if there is none. */
struct scrub_finding {
    uint32_t row_bytes; /* within the sample */
    uint32_t height_bytes;
    uint32_t culprit; /* as a set: the one role without which the rest agree, or 0 if unknown */
};

struct scrub_finding scrub_judge(const struct geometry *geometry,
                                 const struct scrub_sample *sample);
