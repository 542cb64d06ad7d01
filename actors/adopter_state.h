/*
 * The adopter's insides, shared by adopter*.c and describe/ alone. A message only records what has
 * happened, and a review once per turn starts whatever can start. Nothing that fails keeps a buffer
 * or a place: it is given up, and tried again after the next tick.
 */
#pragma once

#include "actors/adopter.h"
#include "actors/source.h"
#include "raid/geometry.h"
#include "raid/grains.h"
#include "raid/pacer.h"
#include "reactor/slab.h"

enum {
    COPIES_MAX = 16,
    COPIES_FOR_HOSTS = 2, /* that the background leaves free */

    /* Tags, after those of the copies. */
    TAG_RECORD = COPIES_MAX,
    TAG_SOURCE,
    TAG_TICK,
    TAG_PACE,
};

/* One grain on its way, a piece at a time. A piece lies within a stripe. */
struct grain_copy {
    enum copy_step {
        GRAIN_IDLE,
        GRAIN_CLAIMING,
        GRAIN_READING,
        GRAIN_NARROWING, /* a block at a time, up to the first that is unreadable */
        GRAIN_PROBING,   /* whether anything else can still be read */
        GRAIN_RETRYING,
        GRAIN_SPOILING,
        GRAIN_WRITING,
    } step;
    uint32_t grain;
    uint64_t offset_bytes; /* of the piece */
    uint32_t piece_bytes;
    uint32_t filled_bytes;
    struct buffer_claim claim;
    struct operation operation;
    struct iovec vector;
    uint64_t read_since_ns;
    uint64_t started_ns;
    bool paced;
    bool met_hosts;
};

/* The record's I/O, one page at a time. */
struct record_keeper {
    enum keeper_phase {
        KEEPER_LOADING,
        KEEPER_STORING,
        KEEPER_WIPING,
        KEEPER_DONE,
    } phase;
    bool busy;
    bool resting;
    bool flush_due;
    bool page_lost;
    uint32_t index; /* a page; while wiping, one of the record's stripes */
    uint32_t copy;
    bool readable[RECORD_COPIES];
    struct buffer_claim claim;
};

struct demand {
    struct list_link link;
    uint32_t index;
    actor_id shard;
    struct grains_wanted run;
    uint64_t arrived_ns;
};

struct adopter {
    struct actor actor;
    actor_id volume;
    actor_id shards[CORES_MAX];
    struct volume_spec spec; /* as it was at the start */
    struct geometry geometry;
    struct adoption_plan plan;
    struct timer tick;
    struct adopter_report reported;

    bool started;
    bool resting; /* the shards have refused a write */
    bool may_wipe;
    bool stopping;
    bool owes_stop;
    uint64_t stop_tag;
    uint32_t jobs; /* with the shards */

    struct source source;
    bool source_given_up;
    enum adoption_state source_trouble; /* or ADOPTION_NONE */
    int32_t source_error_number;

    struct grain_record record;
    struct record_keeper keeper;

    struct slab demand_slots;
    struct list demands;

    uint32_t copies_allowed;
    struct grain_copy copies[COPIES_MAX];
    uint8_t *put_off; /* a bit per grain that has failed since the last tick */
    bool any_put_off;
    bool cannot_spoil;
    uint32_t next_grain; /* in the background */
    struct volume_pace pace;
    struct pacer pacer;
    struct timer pace_timer;
};

static inline bool adopter_may_send(const struct adopter *adopter)
{
    return adopter->started && !adopter->resting && !adopter->stopping;
}

static inline bool source_is_usable(const struct adopter *adopter)
{
    return adopter->source.phase == SOURCE_OPEN && adopter->source_trouble == ADOPTION_NONE;
}

/* adopter.c */
void adopter_send_job(struct adopter *adopter, enum stripe_operation operation,
                      uint64_t offset_bytes, uint32_t length_bytes, slice data, uint64_t tag);

/* adopter_choose.c: which grains go next. */
void demand_arrived(struct adopter *adopter, actor_id shard, const struct grains_wanted *run);
void demands_answer(struct adopter *adopter);
void copies_start(struct adopter *adopter);
void copies_tick(struct adopter *adopter);

/* adopter_copy.c */
uint32_t grain_copy_buffer_bytes(const struct adopter *adopter);
void grain_copy_start(struct adopter *adopter, struct grain_copy *copy, uint32_t grain, bool paced);
void grain_copy_granted(struct adopter *adopter, struct grain_copy *copy);
void grain_copy_was_read(struct adopter *adopter, struct grain_copy *copy, int64_t result);
void grain_copy_was_written(struct adopter *adopter, struct grain_copy *copy,
                            const struct io_done *done);

/* adopter_record.c */
void keeper_review(struct adopter *adopter);
void keeper_granted(struct adopter *adopter);
void keeper_answered(struct adopter *adopter, uint16_t status);
