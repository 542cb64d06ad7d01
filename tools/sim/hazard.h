/*
 * Where one layout may give a media error. A row is ROW_BYTES at one offset of every member. One of
 * its groups is excused once faults have gone beyond its redundancy: more members cannot read it or
 * are not current than the level can lose, or one cannot read it while its parity may be torn, or
 * the operator has given it up.
 */
#pragma once

#include "tools/sim/shape.h"

enum {
    ROW_BYTES = 4096
};

struct hazard {
    struct uuid layout;
    struct grouping grouping;
    uint64_t chunk_bytes;
    uint64_t stripe_bytes;
    uint64_t row_count;
    struct hazard_row {
        uint32_t unreadable; /* roles */
        uint32_t excused;    /* the roles of whole groups */
        bool torn;
    } * rows;
    bool ever_spoilt;
    uint32_t absent; /* the roles without which the volume serves */
    bool resyncing;
};

void hazard_init(struct hazard *hazard, const struct shape *shape);
void hazard_grow(struct hazard *hazard, uint64_t volume_bytes);
void hazard_destroy(struct hazard *hazard);

/* These take offsets within a member's share. */
void hazard_spoil(struct hazard *hazard, uint64_t offset_bytes, uint32_t role);
void hazard_give_up(struct hazard *hazard, uint64_t start_bytes, uint64_t end_bytes);

/* What the other layout of the volume may have lost, this one may lack too, with its checks. */
void hazard_inherit(struct hazard *hazard, const struct hazard *other, uint64_t volume_bytes);

/* The role can read the row again. What was lost meanwhile stays excused. */
void hazard_mend(struct hazard *hazard, uint64_t offset_bytes, uint32_t role);

/* A write to this offset of the volume was cut off. That lasts until the volume next serves. */
void hazard_tear(struct hazard *hazard, uint64_t offset_bytes);
void hazard_serve(struct hazard *hazard, uint32_t absent, bool resyncing);

/* Once every excused row has been rewritten. */
void hazard_clear(struct hazard *hazard);

/* The next offset of the volume, going round, in a row that was spoilt. UINT64_MAX if none was. */
uint64_t hazard_next_spoilt(const struct hazard *hazard, uint64_t offset_bytes);

/* Whether none of its rows is unreadable or excused. */
bool hazard_spares_stripe(const struct hazard *hazard, uint64_t stripe);

/* Counts a row once for each of its groups that is. */
uint64_t hazard_excused_rows(const struct hazard *hazard);

/* Whether any of this range of the volume is excused. */
bool hazard_excuses(const struct hazard *hazard, uint64_t offset_bytes, uint64_t length_bytes);
