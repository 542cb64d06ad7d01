/*
 * Lends a migration's stripes their buffers. They are taken as a host's would be, before the lane,
 * as a job that held its lane could wait for ever for the buffers of the writes behind it.
 */
#include "actors/volume_state.h"

enum {
    PIECE_BYTES_MAX = 2 * CHUNK_BYTES_MAX
};

/* One plan reads from one group, and with copies that is one column. */
static uint32_t piece_bytes(const struct geometry *geometry)
{
    return MIN(geometry->grouping.data * geometry->chunk_bytes, PIECE_BYTES_MAX);
}

static uint32_t stripe_end_bytes(const struct volume *volume, uint32_t index)
{
    uint64_t stripe_bytes = geometry_stripe_bytes(&volume->geometry);
    return (uint32_t)MIN(stripe_bytes, volume->spec.size_bytes -
                                           volume->sweep.window[index].stripe * stripe_bytes);
}

void copy_send_piece(struct volume *volume, uint32_t index)
{
    struct copy *copy = &volume->migration.copies[index];
    uint32_t bytes =
        MIN(piece_bytes(&volume->geometry), stripe_end_bytes(volume, index) - copy->done_bytes);
    copy->lent = true;
    volume_send_job(volume,
                    (struct stripe_request){.data = slice_part(copy->claim.buffer, 0, bytes),
                                            .stripe = volume->sweep.window[index].stripe,
                                            .operation = STRIPE_COPY,
                                            .start_bytes = copy->done_bytes,
                                            .end_bytes = copy->done_bytes + bytes},
                    FOR_COPY, index);
    copy->done_bytes += bytes;
}

/* Hosts that queue for buffers are never met on a drive, so copies give way before they must. */
static bool crowds_hosts(const struct volume *volume)
{
    const struct reserve_state *reserve = &volume->actor.core->buffers.reserves[RESERVE_FRONT];
    return reserve->used_bytes > reserve->size_bytes / 2;
}

void copy_start(struct volume *volume, uint32_t index)
{
    struct copy *copy = &volume->migration.copies[index];
    assert(!copy->lent);
    *copy = (struct copy){.met_hosts = crowds_hosts(volume)};
    if (buffer_claim(&volume->actor, &copy->claim, RESERVE_FRONT, piece_bytes(&volume->geometry),
                     FOR_COPY | index << 8))
        copy_send_piece(volume, index);
}

void copy_answered(struct volume *volume, uint32_t index, const struct io_done *done, bool in_term)
{
    struct copy *copy = &volume->migration.copies[index];
    copy->lent = false;
    union stripe_tally piece = {.result = done->result};
    copy->met_hosts |= piece.met_hosts != 0;
    if (piece.mismatches != 0)
        recopy_note_loss(volume);
    if (in_term && done->status == STATUS_OK &&
        copy->done_bytes < stripe_end_bytes(volume, index)) {
        copy_send_piece(volume, index);
        return;
    }
    buffer_drop(&copy->claim);
    union stripe_tally tally = {.met_hosts = copy->met_hosts};
    if (in_term)
        sweep_job_answered(volume, index,
                           &(struct io_done){.result = tally.result, .status = done->status});
}

void copies_stop(struct volume *volume)
{
    for (uint32_t index = 0; index < SWEEP_WINDOW; index++)
        if (!volume->migration.copies[index].lent)
            buffer_drop(&volume->migration.copies[index].claim);
}
