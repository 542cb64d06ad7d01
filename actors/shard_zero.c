/*
 * Write Zeroes and Deallocate, which are the same here. A request alternates between asking the
 * members where written space next begins and zeroing a few stripes from there, so that discarding
 * a new volume, as mkfs does, takes no time.
 */
#include "actors/shard_state.h"

enum {
    STRIPES_AT_ONCE = 32
};

/* What no current member has written is zero on a missing one too, as it follows from them. */
static void find_written(struct shard *shard, struct shard_request *request)
{
    uint32_t chunk_bytes = shard->geometry.chunk_bytes;
    uint64_t stripe = request->cursor_bytes / geometry_stripe_bytes(&shard->geometry);
    request->found_bytes = UINT64_MAX;
    request->finding = true;
    EACH_BIT (role, shard->access.readable) {
        request->pending++;
        shard_call(shard,
                   (struct call){.purpose = CALL_FIND, .caller = request->index, .slot = role},
                   command_on_blocks(MEMBER_FIND_WRITTEN, stripe * chunk_bytes, chunk_bytes));
    }
}

static void skip_unwritten(const struct shard *shard, struct shard_request *request)
{
    uint64_t stripe_bytes = geometry_stripe_bytes(&shard->geometry);
    uint64_t stripe = request->found_bytes / shard->geometry.chunk_bytes;
    if (stripe > request->end_bytes / stripe_bytes)
        request->cursor_bytes = request->end_bytes;
    else
        request->cursor_bytes = MAX(request->cursor_bytes, stripe * stripe_bytes);
}

static void zero_stripes(struct shard *shard, struct shard_request *request)
{
    uint64_t stripe_bytes = geometry_stripe_bytes(&shard->geometry);
    uint64_t start_bytes = request->cursor_bytes;
    request->cursor_bytes =
        MIN(request->end_bytes, (start_bytes / stripe_bytes + STRIPES_AT_ONCE) * stripe_bytes);
    request_send_stripes(shard, request, STRIPE_WRITE, start_bytes,
                         request->cursor_bytes - start_bytes, 0);
}

void zeroing_continue(struct shard *shard, struct shard_request *request)
{
    if (shard->actor.core->now_ns - request->arrived_ns > PATIENCE_NS) {
        /* The host sends it again, and what is already unwritten is then skipped. */
        request->status = STATUS_INACCESSIBLE;
        request_answer(shard, request);
        return;
    }
    if (request->fenced) {
        request->status = NVME_SC_CMD_ABORTED_PREMEPT;
        request_answer(shard, request);
        return;
    }
    if (request->finding) {
        request->finding = false;
        skip_unwritten(shard, request);
        if (request->cursor_bytes < request->end_bytes) {
            zero_stripes(shard, request);
            return;
        }
    }
    while (request->cursor_bytes == request->end_bytes) {
        if (!request_next_range(shard, request)) {
            request_answer(shard, request);
            return;
        }
    }
    find_written(shard, request);
}

void zeroing_found(struct shard *shard, struct shard_request *request, const struct io_done *done)
{
    /* A member that did not answer may have written anything. */
    request->found_bytes = done->status == STATUS_OK ? MIN(request->found_bytes, done->result) : 0;
    request_part_done(shard, request, STATUS_OK);
}
