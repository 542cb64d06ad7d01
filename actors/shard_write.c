/*
 * Hosts' writes. A stream of large writes seldom keeps to stripes, so each shares one with the
 * next. Written apart, its two parts would both read before they wrote. So a write keeps its
 * **tail** back while its other stripes are written, and a successor that comes by then takes it
 * along with its own head.
 */
#include "actors/shard_state.h"
#include "reactor/coverage.h"

static uint64_t end_of(const struct shard_request *request)
{
    return request->body.offset_bytes + request->body.length_bytes;
}

static slice tail_data(const struct shard_request *request)
{
    uint32_t bytes = slice_bytes(request->body.data);
    return slice_part(request->body.data, bytes - request->tail_bytes, request->tail_bytes);
}

/* Notes where this one ends, in place of the write that it continues or else of an old one. */
static bool continues_stream(struct shard *shard, const struct shard_request *request)
{
    for (uint32_t i = 0; i < STREAMS_MAX; i++) {
        if (shard->stream_ends_bytes[i] == request->body.offset_bytes) {
            shard->stream_ends_bytes[i] = end_of(request);
            return true;
        }
    }
    shard->stream_ends_bytes[shard->streams_begun++ % STREAMS_MAX] = end_of(request);
    return false;
}

/* A host with one write at a time sends no successor until this one is answered. */
static uint32_t tail_to_keep(struct shard *shard, const struct shard_request *request)
{
    const struct geometry *geometry = &shard->geometry;
    if (geometry_has_copies(geometry) || request->body.length_bytes <= geometry->chunk_bytes ||
        !continues_stream(shard, request) || shard->requests.used == 1 ||
        shard->tails.count == STREAMS_MAX)
        return 0;
    uint32_t bytes = end_of(request) % geometry_stripe_bytes(geometry);
    return bytes % geometry->chunk_bytes == 0 && bytes < request->body.length_bytes ? bytes : 0;
}

static struct shard_request *predecessor_of(const struct shard *shard,
                                            const struct shard_request *request)
{
    LIST_EACH (other, &shard->tails, struct shard_request, link)
        if (end_of(other) == request->body.offset_bytes)
            return other;
    return NULL;
}

/* Returns how much of the request that was. */
static uint32_t join(struct shard *shard, struct shard_request *before,
                     struct shard_request *request)
{
    COVER("two writes joined in one stripe");
    uint32_t stripe_bytes = geometry_stripe_bytes(&shard->geometry);
    uint32_t bytes = (uint32_t)MIN(request->body.length_bytes, stripe_bytes - before->tail_bytes);
    shard_send_job(shard, &(struct stripe_request){
                              .tag = TAG_STRIPE | TAG_JOINT | request->index,
                              .data = tail_data(before),
                              .more_data = slice_part(request->body.data, 0, bytes),
                              .stripe = request->body.offset_bytes / stripe_bytes,
                              .operation = STRIPE_WRITE,
                              .end_bytes = before->tail_bytes + bytes,
                          });
    list_remove(&before->link);
    before->tail_bytes = 0;
    before->pending++;
    request->predecessor = before;
    request->pending++;
    return bytes;
}

void write_start(struct shard *shard, struct shard_request *request)
{
    struct shard_request *before = predecessor_of(shard, request);
    uint32_t head_bytes = before != NULL ? join(shard, before, request) : 0;
    request->tail_bytes = tail_to_keep(shard, request);
    uint32_t bytes = (uint32_t)request->body.length_bytes - head_bytes - request->tail_bytes;
    request_send_stripes(shard, request, STRIPE_WRITE, request->body.offset_bytes + head_bytes,
                         bytes, slice_part(request->body.data, head_bytes, bytes));
    if (request->tail_bytes != 0)
        list_append(&shard->tails, &request->link);
    assert(request->pending > 0);
}

void write_send_tail(struct shard *shard, struct shard_request *request)
{
    request_send_stripes(shard, request, STRIPE_WRITE, end_of(request) - request->tail_bytes,
                         request->tail_bytes, tail_data(request));
    list_remove(&request->link);
    request->tail_bytes = 0;
}

/* A media error may be the fault of either's blocks, so each then tries its own part alone. */
void write_joint_done(struct shard *shard, struct shard_request *request, uint16_t status)
{
    struct shard_request *before = request->predecessor;
    if (status == STATUS_WRITE_FAULT) {
        uint32_t stripe_bytes = geometry_stripe_bytes(&shard->geometry);
        before->tail_bytes = end_of(before) % stripe_bytes;
        uint32_t bytes =
            (uint32_t)MIN(request->body.length_bytes, stripe_bytes - before->tail_bytes);
        write_send_tail(shard, before);
        request_send_stripes(shard, request, STRIPE_WRITE, request->body.offset_bytes, bytes,
                             slice_part(request->body.data, 0, bytes));
        status = STATUS_OK;
    }
    request_part_done(shard, before, status);
    request_part_done(shard, request, status);
}
