/* Hosts' reads and writes, cut into chunks and stripes. */
#include "actors/shard_state.h"
#include "reactor/coverage.h"

void request_answer(struct shard *shard, struct shard_request *request)
{
    assert(request->pending == 0);
    counters_add(shard->traffic, &request->body, request->status,
                 shard->actor.core->now_ns - request->arrived_ns);
    SEND(&shard->actor, request->from, io_done, .tag = request->body.tag, .status = request->status,
         .result = request->met_hosts && uuid_is_zero(&request->body.host) ? REPAIR_MET_HOSTS : 0);
    if (request->fenced)
        fenced_request_ended(shard, request);
    request->changes_blocks = false;
    list_remove(&request->link);
    slab_give(&shard->requests, request->index);
}

void request_send_stripes(struct shard *shard, struct shard_request *request,
                          enum stripe_operation operation, uint64_t offset_bytes,
                          uint64_t length_bytes, slice data)
{
    uint32_t stripe_bytes = geometry_stripe_bytes(&shard->geometry);
    for (uint64_t done_bytes = 0; done_bytes < length_bytes;) {
        uint64_t stripe = (offset_bytes + done_bytes) / stripe_bytes;
        uint32_t start_bytes = (uint32_t)((offset_bytes + done_bytes) % stripe_bytes);
        uint32_t bytes = (uint32_t)MIN(length_bytes - done_bytes, stripe_bytes - start_bytes);
        shard_send_job(shard,
                       &(struct stripe_request){
                           .tag = TAG_STRIPE | request->index,
                           .data = data == 0 ? 0 : slice_part(data, (uint32_t)done_bytes, bytes),
                           .stripe = stripe,
                           .operation = operation,
                           .start_bytes = start_bytes,
                           .end_bytes = start_bytes + bytes,
                       });
        request->pending++;
        done_bytes += bytes;
    }
}

bool request_next_range(struct shard *shard, struct shard_request *request)
{
    const struct volume_request *body = &request->body;
    uint32_t index = request->next_range++;
    if (body->operation != VOLUME_DEALLOCATE) {
        request->cursor_bytes = body->offset_bytes;
        request->end_bytes = body->offset_bytes + body->length_bytes;
        return index == 0;
    }
    if (index == slice_bytes(body->data) / sizeof(struct nvme_dsm_range))
        return false;
    const struct nvme_dsm_range *ranges = slice_data(shard->actor.core, body->data);
    request->cursor_bytes = ranges[index].slba * shard->block_bytes;
    request->end_bytes = request->cursor_bytes + (uint64_t)ranges[index].nlb * shard->block_bytes;
    return true;
}

void request_arrived(struct shard *shard, actor_id from, const struct volume_request *body)
{
    uint32_t index = 0;
    bool refusing = shard->mode == SHARD_REFUSING;
    struct shard_request *request = refusing ? NULL : slab_take(&shard->requests, &index);
    if (request == NULL) {
        uint16_t status = refusing ? STATUS_INACCESSIBLE : NVME_SC_CMD_INTERRUPTED;
        counters_add(shard->traffic, body, status, 0);
        SEND(&shard->actor, from, io_done, .tag = body->tag, .status = status);
        return;
    }
    request->index = index;
    request->from = from;
    request->body = *body;
    request->arrived_ns = shard->actor.core->now_ns;
    if (!reservations_allow(&shard->reservations, body))
        request->status = STATUS_RESERVATION_CONFLICT;
    request->is_verdict = request->status != STATUS_OK || body->operation >= VOLUME_FLUSH;
    request->changes_blocks = !request->is_verdict && body->operation != VOLUME_READ;
    if (grain_gate_holds(shard, request))
        return;
    if (request->is_verdict) {
        verdict_start(shard, request);
    } else if (body->operation == VOLUME_WRITE) {
        write_start(shard, request);
    } else if (body->operation == VOLUME_SPOIL) {
        request_send_stripes(shard, request, STRIPE_SPOIL, body->offset_bytes, body->length_bytes,
                             0);
    } else {
        list_append(&shard->arrived, &request->link);
        actor_defer(&shard->actor);
    }
}

/* The member from which a column can be read as it is, or MEMBERS_MAX. */
static uint32_t direct_source(const struct shard *shard, uint64_t stripe, uint32_t column)
{
    const struct geometry *geometry = &shard->geometry;
    uint32_t role = plan_role_to_read(geometry, stripe, column, shard->access);
    bool readable = has_bit(shard->access.readable, role);
    if (!geometry_has_copies(geometry))
        return readable ? role : MEMBERS_MAX;
    if (shard->access.parity_in_doubt)
        return MEMBERS_MAX;
    return readable ? role : first_bit(group_of(geometry->grouping, role) & shard->access.readable);
}

static void read_within_chunk(struct shard *shard, struct shard_request *request,
                              uint64_t offset_bytes, slice data)
{
    const struct geometry *geometry = &shard->geometry;
    uint64_t chunk = offset_bytes >> __builtin_ctz(geometry->chunk_bytes);
    uint64_t stripe = chunk / geometry->data;
    uint32_t role = direct_source(shard, stripe, (uint32_t)(chunk % geometry->data));
    if (role == MEMBERS_MAX) {
        request_send_stripes(shard, request, STRIPE_READ, offset_bytes, slice_bytes(data), data);
        return;
    }
    uint64_t row_bytes = offset_bytes & (geometry->chunk_bytes - 1);
    request->pending++;
    shard_call(shard,
               (struct call){.purpose = CALL_READ,
                             .caller = request->index,
                             .slot = role,
                             .offset_bytes = offset_bytes,
                             .data = data},
               command_on_blocks(MEMBER_READ, stripe * geometry->chunk_bytes + row_bytes,
                                 slice_bytes(data)));
}

/* To reconstruct a column, its neighbours are read. So a host that wants those too gets them then.
 */
static bool needs_parity(const struct shard *shard, uint64_t offset_bytes, uint32_t length_bytes)
{
    const struct geometry *geometry = &shard->geometry;
    if (geometry_has_copies(geometry) || shard->access.readable == bits_below(geometry->members))
        return false;
    uint64_t last = (offset_bytes + length_bytes - 1) / geometry->chunk_bytes;
    for (uint64_t chunk = offset_bytes / geometry->chunk_bytes; chunk <= last; chunk++)
        if (direct_source(shard, chunk / geometry->data, chunk % geometry->data) == MEMBERS_MAX)
            return true;
    return false;
}

static void start_read(struct shard *shard, struct shard_request *request)
{
    uint32_t chunk_bytes = shard->geometry.chunk_bytes;
    uint32_t stripe_bytes = geometry_stripe_bytes(&shard->geometry);
    uint32_t length_bytes = (uint32_t)request->body.length_bytes;
    request->clock = shard->clock;
    for (uint32_t done_bytes = 0; done_bytes < length_bytes;) {
        uint64_t offset_bytes = request->body.offset_bytes + done_bytes;
        uint32_t bytes = MIN(length_bytes - done_bytes, stripe_bytes - offset_bytes % stripe_bytes);
        if (needs_parity(shard, offset_bytes, bytes)) {
            request_send_stripes(shard, request, STRIPE_READ, offset_bytes, bytes,
                                 slice_part(request->body.data, done_bytes, bytes));
        } else {
            bytes = MIN(bytes, chunk_bytes - (offset_bytes & (chunk_bytes - 1)));
            read_within_chunk(shard, request, offset_bytes,
                              slice_part(request->body.data, done_bytes, bytes));
        }
        done_bytes += bytes;
    }
}

static bool is_vouched(const struct shard *shard, const struct shard_request *request)
{
    return request->clock <= shard->vouched_clock;
}

void requests_release_vouched(struct shard *shard)
{
    LIST_EACH (request, &shard->unvouched, struct shard_request, link)
        if (is_vouched(shard, request))
            request_answer(shard, request);
}

static void expire(struct shard *shard, struct list *requests, uint64_t arrived_before_ns)
{
    LIST_EACH (request, requests, struct shard_request, link) {
        if (request->arrived_ns < arrived_before_ns) {
            COVER("waiting read sent elsewhere");
            request->status = STATUS_INACCESSIBLE;
            request_answer(shard, request);
        }
    }
}

void requests_expire(struct shard *shard, uint64_t arrived_before_ns)
{
    expire(shard, &shard->arrived, arrived_before_ns);
    expire(shard, &shard->unvouched, arrived_before_ns);
    grain_gate_turn_away(shard, arrived_before_ns);
}

/* Starting a turn's reads together lets each one's call vouch for all the others. */
void requests_turn_end(struct shard *shard)
{
    if (shard->mode == SHARD_REFUSING)
        requests_expire(shard, UINT64_MAX);
    if (shard->mode != SHARD_SERVING)
        return;

    bool was_idle = shard->calls.used == 0;
    uint64_t clock_to_vouch = 0;
    shard->clock++;
    LIST_EACH (request, &shard->arrived, struct shard_request, link) {
        list_remove(&request->link);
        if (shard->destination.in_step && !request->confirmed) {
            destination_confirm(shard, request);
            continue;
        }
        if (request->is_verdict) {
            request->clock = shard->clock;
            list_append(&shard->unvouched, &request->link);
            continue;
        }
        if (request->body.operation != VOLUME_READ) {
            zeroing_continue(shard, request);
            continue;
        }
        start_read(shard, request);
        /* With no other traffic to count on, asking now saves a second round trip. */
        if (was_idle)
            clock_to_vouch = shard->clock;
    }
    LIST_EACH (request, &shard->unvouched, struct shard_request, link)
        clock_to_vouch = MAX(clock_to_vouch, request->clock);
    if (clock_to_vouch != 0)
        vouches_ask(shard, clock_to_vouch);
}

void request_part_done(struct shard *shard, struct shard_request *request, uint16_t status)
{
    /* "Inaccessible" wins, as the host will then try all of it again. */
    if (request->status == STATUS_OK || status == STATUS_INACCESSIBLE)
        request->status = status;
    if (--request->pending == 0 && request->tail_bytes != 0 && request->status == STATUS_OK)
        write_send_tail(shard, request);
    if (request->pending > 0)
        return;

    enum volume_operation operation = request->body.operation;
    bool failed =
        request->is_verdict ? status == STATUS_INACCESSIBLE : request->status != STATUS_OK;
    bool has_written =
        !request->is_verdict && (operation == VOLUME_WRITE || operation == VOLUME_SPOIL);
    if (failed || has_written || (operation == VOLUME_READ && is_vouched(shard, request))) {
        request_answer(shard, request);
    } else {
        list_append(operation == VOLUME_READ ? &shard->unvouched : &shard->arrived, &request->link);
        actor_defer(&shard->actor);
    }
}

/* What a host has read must stay so. A read in the stripe's lane sees only finished writes. */
void request_read_answered(struct shard *shard, const struct call *call, const struct io_done *done)
{
    struct shard_request *request = slab_at(&shard->requests, call->caller);
    bool unsettled = done->status == STATUS_OK && (done->result & READ_UNSETTLED) != 0;
    if (unsettled)
        COVER("read repeated behind an open write");
    if (done->status != STATUS_OK || unsettled)
        request_send_stripes(shard, request, STRIPE_READ, call->offset_bytes,
                             slice_bytes(call->data), call->data);
    request_part_done(shard, request, STATUS_OK);
}
