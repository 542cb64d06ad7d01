/*
 * Copies one grain. No host has touched it, so the volume has either zeroes there or what an
 * earlier attempt wrote. A block of the source is given up only if it fails to be read both before
 * and after another succeeds: a source that has gone away loses nothing.
 */
#include "actors/adopter_state.h"
#include "proto/backend.h"
#include "raid/parity.h"
#include "reactor/coverage.h"

#include <errno.h>

static uint64_t tag_of(const struct adopter *adopter, const struct grain_copy *copy)
{
    return (uint64_t)(copy - adopter->copies);
}

uint32_t grain_copy_buffer_bytes(const struct adopter *adopter)
{
    return (uint32_t)MIN(geometry_stripe_bytes(&adopter->geometry), MIB);
}

static uint32_t sector_bytes(const struct adopter *adopter)
{
    return adopter->source.opening.facts.sector_bytes;
}

/* The least that can be both read and given up. */
static uint32_t next_block_bytes(const struct adopter *adopter, const struct grain_copy *copy)
{
    return MIN(MAX(sector_bytes(adopter), adopter->spec.block_bytes),
               copy->piece_bytes - copy->filled_bytes);
}

static void end(struct adopter *adopter, struct grain_copy *copy)
{
    buffer_drop(&copy->claim);
    copy->step = GRAIN_IDLE;
    if (copy->paced)
        pacer_answered(&adopter->pacer, copy->started_ns, adopter->actor.core->now_ns,
                       copy->met_hosts || adopter->demands.count > 0);
}

static void abandon(struct adopter *adopter, struct grain_copy *copy)
{
    adopter->next_grain = MIN(adopter->next_grain, copy->grain);
    end(adopter, copy);
}

static void submit_read(struct adopter *adopter, struct grain_copy *copy, enum copy_step step,
                        uint64_t offset_bytes, uint32_t bytes)
{
    if (adopter->stopping || !source_is_usable(adopter)) {
        abandon(adopter, copy);
        return;
    }
    char *memory = (char *)slice_data(adopter->actor.core, copy->claim.buffer) + copy->filled_bytes;
    uint64_t present_bytes = MIN(bytes, adopter->spec.source.size_bytes - offset_bytes);
    copy->step = step;
    copy->read_since_ns = adopter->actor.core->now_ns;
    copy->vector = (struct iovec){memory, roundup(present_bytes, sector_bytes(adopter))};
    if (copy->vector.iov_len < bytes)
        memset(memory + copy->vector.iov_len, 0, bytes - copy->vector.iov_len);
    copy->operation = (struct operation){.kind = OPERATION_READ,
                                         .handle = adopter->source.handle,
                                         .tag = tag_of(adopter, copy),
                                         .vectors = &copy->vector,
                                         .vector_count = 1,
                                         .offset_bytes = offset_bytes};
    seam_submit(&adopter->actor, &copy->operation);
}

static void read_block(struct adopter *adopter, struct grain_copy *copy, enum copy_step step)
{
    submit_read(adopter, copy, step, copy->offset_bytes + copy->filled_bytes,
                next_block_bytes(adopter, copy));
}

static void next_piece(struct adopter *adopter, struct grain_copy *copy)
{
    uint32_t stripe_bytes = geometry_stripe_bytes(&adopter->geometry);
    uint64_t end_bytes =
        MIN((copy->grain + 1) * adopter->plan.grain_bytes, adopter->spec.size_bytes);
    copy->offset_bytes += copy->piece_bytes;
    if (copy->offset_bytes == end_bytes) {
        grains_mark(&adopter->record, copy->grain);
        end(adopter, copy);
        return;
    }
    uint64_t left_bytes =
        MIN(end_bytes - copy->offset_bytes, stripe_bytes - copy->offset_bytes % stripe_bytes);
    copy->piece_bytes = (uint32_t)MIN(left_bytes, grain_copy_buffer_bytes(adopter));
    copy->filled_bytes = 0;
    submit_read(adopter, copy, GRAIN_READING, copy->offset_bytes, copy->piece_bytes);
}

void grain_copy_granted(struct adopter *adopter, struct grain_copy *copy)
{
    next_piece(adopter, copy);
}

void grain_copy_start(struct adopter *adopter, struct grain_copy *copy, uint32_t grain, bool paced)
{
    *copy = (struct grain_copy){.step = GRAIN_CLAIMING,
                                .grain = grain,
                                .offset_bytes = grain * adopter->plan.grain_bytes,
                                .started_ns = adopter->actor.core->now_ns,
                                .paced = paced};
    if (paced)
        pacer_started(&adopter->pacer, copy->started_ns);
    if (buffer_claim(&adopter->actor, &copy->claim, RESERVE_COPY, grain_copy_buffer_bytes(adopter),
                     tag_of(adopter, copy)))
        grain_copy_granted(adopter, copy);
}

static void write_piece(struct adopter *adopter, struct grain_copy *copy, uint32_t bytes)
{
    slice data = slice_part(copy->claim.buffer, 0, bytes);
    copy->piece_bytes = bytes;
    if (seam_witness_decision(&adopter->actor,
                              all_zero(slice_data(adopter->actor.core, data), bytes))) {
        COVER("source's zeroes left unwritten");
        next_piece(adopter, copy);
        return;
    }
    copy->step = GRAIN_WRITING;
    adopter_send_job(adopter, STRIPE_WRITE, copy->offset_bytes, bytes, data, tag_of(adopter, copy));
}

static void spoil_block(struct adopter *adopter, struct grain_copy *copy)
{
    copy->step = GRAIN_SPOILING;
    copy->piece_bytes = next_block_bytes(adopter, copy);
    adopter_send_job(adopter, STRIPE_SPOIL, copy->offset_bytes, copy->piece_bytes, 0,
                     tag_of(adopter, copy));
}

static void on_block_read(struct adopter *adopter, struct grain_copy *copy)
{
    copy->filled_bytes += next_block_bytes(adopter, copy);
    if (copy->filled_bytes == copy->piece_bytes)
        write_piece(adopter, copy, copy->piece_bytes);
    else
        read_block(adopter, copy, GRAIN_NARROWING);
}

static void on_media_error(struct adopter *adopter, struct grain_copy *copy)
{
    if (copy->step == GRAIN_READING)
        read_block(adopter, copy, GRAIN_NARROWING);
    else if (copy->filled_bytes > 0)
        write_piece(adopter, copy, copy->filled_bytes);
    else if (copy->step == GRAIN_NARROWING)
        submit_read(adopter, copy, GRAIN_PROBING, adopter->source.sound_offset_bytes,
                    sector_bytes(adopter));
    else
        spoil_block(adopter, copy);
}

/* Linux gives ENODATA for a drive's medium error, and EILSEQ for a failed guard. */
static bool may_be_media_error(int64_t result)
{
    return result == -EIO || result == -ENODATA || result == -EILSEQ || result == -EBADMSG;
}

void grain_copy_was_read(struct adopter *adopter, struct grain_copy *copy, int64_t result)
{
    if (result < 0 && (copy->step == GRAIN_PROBING || !may_be_media_error(result))) {
        COVER("source lost while it is copied");
        adopter->source_trouble = ADOPTION_NO_SOURCE;
        adopter->source_error_number = (int32_t)-result;
    }
    if (adopter->stopping || !source_is_usable(adopter))
        abandon(adopter, copy);
    else if (result < 0)
        on_media_error(adopter, copy);
    else if (copy->step == GRAIN_READING)
        write_piece(adopter, copy, copy->piece_bytes);
    else if (copy->step == GRAIN_PROBING)
        read_block(adopter, copy, GRAIN_RETRYING);
    else
        on_block_read(adopter, copy);
}

/* A degraded volume lists no block as lost, but other grains need not wait for that. */
static void put_off(struct adopter *adopter, struct grain_copy *copy)
{
    COVER("grain with unreadable blocks put off");
    setbit(adopter->put_off, copy->grain);
    adopter->any_put_off = adopter->cannot_spoil = true;
    end(adopter, copy);
}

void grain_copy_was_written(struct adopter *adopter, struct grain_copy *copy,
                            const struct io_done *done)
{
    copy->met_hosts |= (done->result & REPAIR_MET_HOSTS) != 0;
    if (done->status == STATUS_OK) {
        if (copy->step == GRAIN_SPOILING)
            COVER("source's unreadable block given up");
        next_piece(adopter, copy);
    } else if (copy->step == GRAIN_SPOILING || done->status != STATUS_INACCESSIBLE) {
        put_off(adopter, copy);
    } else {
        adopter->resting = true;
        abandon(adopter, copy);
    }
}
