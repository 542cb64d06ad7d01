/*
 * Where one volume may give a media error. A row is ROW_BYTES at one offset of every member. It is
 * excused once faults have gone beyond its redundancy: two members cannot read it, or one cannot
 * while the row is torn or the volume serves without being whole, or the operator has given it up.
 */
#pragma once

#include "tools/sim/scenario.h"

enum {
    ROW_BYTES = 4096
};

struct hazard {
    uint64_t chunk_bytes;
    uint64_t stripe_bytes;
    uint64_t row_count;
    struct hazard_row {
        uint32_t unreadable; /* a bit per node */
        bool torn;
        bool excused;
    } * rows;
    bool ever_spoilt;
    bool whole;
};

void hazard_init(struct hazard *hazard, const struct shape *shape);
void hazard_destroy(struct hazard *hazard);

/* These take offsets within a member's share. */
void hazard_spoil(struct hazard *hazard, uint64_t offset_bytes, uint32_t node);
void hazard_give_up(struct hazard *hazard, uint64_t start_bytes, uint64_t end_bytes);

/* A write to this offset of the volume was cut off. That lasts until the volume is next whole. */
void hazard_tear(struct hazard *hazard, uint64_t offset_bytes);
void hazard_set_whole(struct hazard *hazard, bool whole);

/* The node's member can read everything again. What was lost meanwhile stays excused. */
void hazard_mend(struct hazard *hazard, uint32_t node);

/* Once every excused row has been rewritten. */
void hazard_clear(struct hazard *hazard);

/* The next offset of the volume, going round, in a row that was spoilt. UINT64_MAX if none was. */
uint64_t hazard_next_spoilt(const struct hazard *hazard, uint64_t offset_bytes);

/* Whether any of this range of the volume lies in an excused row. */
bool hazard_excuses(const struct hazard *hazard, uint64_t offset_bytes, uint64_t length_bytes);
