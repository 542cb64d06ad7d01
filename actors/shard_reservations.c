/*
 * A shard's copy of the reservations, by which it judges each request as that arrives. Its volume
 * executes the reservation commands. A deposed owner's copy may be old, so every answer that rests
 * on it waits to be vouched for, as a read does.
 */
#include "actors/shard_state.h"
#include "actors/throttle.h"
#include "actors/witness.h"

void verdict_start(struct shard *shard, struct shard_request *request)
{
    if (!operation_is_reservation(request->body.operation)) {
        list_append(&shard->arrived, &request->link);
        actor_defer(&shard->actor);
        return;
    }
    struct volume_request command = request->body;
    command.tag = TAG_STRIPE | request->index;
    request->pending++;
    SEND_BODY(&shard->actor, shard->volume, volume_request, &command);
}

void shard_adopt_reservations(struct shard *shard, const struct shard_reservations *body)
{
    void *sealed = slice_data(shard->actor.core, body->data);
    witness_sealed(&shard->actor, sealed, slice_bytes(body->data));
    bool sound = reservations_unseal(&shard->reservations, sealed, slice_bytes(body->data));
    assert(sound);
    for (uint32_t index = 0; index < shard->requests.capacity; index++) {
        struct shard_request *request = slab_at(&shard->requests, index);
        if (request->changes_blocks && !request->fenced &&
            !reservations_allow(&shard->reservations, &request->body)) {
            request->fenced = true;
            shard->drain.requests++;
        }
    }
    SEND(&shard->actor, shard->volume, io_done, .tag = body->tag);
}

static void answer_if_drained(struct shard *shard)
{
    if (!shard->drain.asked || shard->drain.requests > 0)
        return;
    SEND(&shard->actor, shard->volume, io_done, .tag = shard->drain.tag,
         .status = shard->drain.status);
    shard->drain = (struct drain){0};
}

void shard_drain(struct shard *shard, uint64_t tag)
{
    assert(!shard->drain.asked);
    throttle_abort(&shard->actor, shard->nsid, &shard->reservations);
    shard->drain.asked = true;
    shard->drain.tag = tag;
    answer_if_drained(shard);
}

void fenced_request_ended(struct shard *shard, const struct shard_request *request)
{
    shard->drain.requests--;
    if (request->status == STATUS_INACCESSIBLE)
        shard->drain.status = STATUS_INACCESSIBLE;
    answer_if_drained(shard);
}
