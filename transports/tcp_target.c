/* The NVMe/TCP target: responses, and a connection's life. tcp_target_receive.c takes its PDUs. */
#include "transports/tcp_target.h"

static struct tcp_target *tcp_target_of(struct target_queue *queue)
{
    return CONTAINER_OF(queue, struct tcp_target, base);
}

void tcp_target_stop(struct tcp_target *target)
{
    if (target->base.state == QUEUE_OPEN)
        target->base.state = QUEUE_STOPPING;
    wire_shut(&target->wire);
}

void tcp_target_terminate(struct tcp_target *target, enum pdu_fault fault, uint32_t information)
{
    seam_log(target->base.actor, queue_log_level(&target->base),
             "closing an NVMe/TCP connection: %s (PDU type %#x, detail %#x)", pdu_fault_name(fault),
             target->wire.reader.header.common.type, information);
    target->base.state = QUEUE_STOPPING;
    wire_send_termination(&target->wire, &target->termination, fault, information);
    timer_start(target->base.actor, &target->base.second, SECOND_NS, QUEUE_TIMER_TAG);
}

static void send_data(struct tcp_target *target, struct tcp_request *request, uint8_t flags)
{
    uint32_t bytes = request->base.command.sgl.length_bytes;
    request->transfer.header.transfer = (struct pdu_transfer){
        .common = {.type = PDU_C2H_DATA, .flags = flags},
        .command_id = request->base.command.id,
        .length_bytes = bytes,
    };
    const void *data = target->wire.digests & PDU_DATA_DIGEST
                           ? tcp_request_data(target, request)
                           : slice_to_send(target->base.actor->core, request->base.claim.buffer);
    wire_send(&target->wire, &request->transfer, data, bytes);
}

static void send_completion(struct tcp_target *target, struct tcp_request *request, uint16_t status,
                            uint64_t result)
{
    request->response.header.response = (struct pdu_response){
        .common.type = PDU_RESPONSE,
        .completion = queue_completion(&target->base, &request->base, status, result),
    };
    wire_send(&target->wire, &request->response, NULL, 0);
}

void tcp_target_respond(struct tcp_target *target, struct tcp_request *request, uint16_t status,
                        uint64_t result)
{
    if (!queue_begin_response(&target->base, &request->base))
        return;
    bool has_data = request_returns_data(&request->base, status);
    bool data_says_all = has_data && result == 0 && target->base.terms.flow_control_off;
    if (has_data)
        send_data(target, request, data_says_all ? PDU_LAST | PDU_SUCCESS : PDU_LAST);
    else
        queue_release_buffer(&target->base, &request->base);
    if (!data_says_all)
        send_completion(target, request, status, result);
}

static void collect_sent(struct tcp_target *target)
{
    for (struct wire_pdu *pdu; (pdu = wire_take_sent(&target->wire)) != NULL;) {
        if (pdu == &target->termination)
            tcp_target_stop(target);
        else if (pdu->header.common.type == PDU_RESPONSE)
            queue_free_request(&target->base,
                               &CONTAINER_OF(pdu, struct tcp_request, response)->base);
        else if (pdu->header.common.flags & PDU_SUCCESS)
            queue_free_request(&target->base,
                               &CONTAINER_OF(pdu, struct tcp_request, transfer)->base);
    }
}

/* On a queue that is not open, the second is the host's time to take its termination request. */
static void on_second(struct tcp_target *target)
{
    if (target->base.state != QUEUE_OPEN ||
        queue_count_second(&target->base, "TCP", target->wire.reader.state != READER_PAUSED))
        tcp_target_stop(target);
}

static void handle(struct target_queue *queue, const struct message *message)
{
    struct tcp_target *target = tcp_target_of(queue);
    switch (message->type) {
    case EVENT_COMPLETION:
        wire_complete(&target->wire, message_event(message));
        if (target->wire.shut)
            tcp_target_stop(target);
        collect_sent(target);
        break;
    case EVENT_BUFFER:
        queue_buffer_came(queue, message_event(message));
        break;
    case EVENT_TIMER:
        on_second(target);
        break;
    default:
        assert(message->type == EVENT_TURN_END);
        wire_flush(&target->wire);
    }
}

static void wind_down(struct tcp_target *target)
{
    if (!target->wire.shut || !wire_quiet(&target->wire))
        return;
    collect_sent(target);
    tcp_target_free_parked(target);
    queue_free_idle_requests(&target->base);
    if (target->base.requests.used > 0)
        return;
    seam_close_stream(target->base.actor, target->wire.stream);
    target->base.state = QUEUE_CLOSED;
}

static struct target_request *next(struct target_queue *queue)
{
    struct tcp_request *request = tcp_target_receive(tcp_target_of(queue));
    if (request != NULL) {
        request->base.state = REQUEST_EXECUTING;
        return &request->base;
    }
    if (queue->state == QUEUE_STOPPING)
        wind_down(tcp_target_of(queue));
    return NULL;
}

static void respond(struct target_queue *queue, struct target_request *request, uint16_t status,
                    uint64_t result)
{
    assert(request->state == REQUEST_EXECUTING);
    tcp_target_respond(tcp_target_of(queue), CONTAINER_OF(request, struct tcp_request, base),
                       status, result);
}

static void resume(struct target_queue *queue, struct target_request *request)
{
    tcp_target_resume(tcp_target_of(queue), CONTAINER_OF(request, struct tcp_request, base));
}

static bool hung_up(struct target_queue *queue)
{
    return seam_stream_hung_up(queue->actor, tcp_target_of(queue)->wire.stream);
}

static void stop(struct target_queue *queue)
{
    tcp_target_stop(tcp_target_of(queue));
}

static void destroy(struct target_queue *queue)
{
    tcp_target_free_parked(tcp_target_of(queue));
    slab_destroy(&queue->requests);
    free(tcp_target_of(queue));
}

struct target_queue *tcp_target_open(struct actor *actor, int32_t stream,
                                     const struct queue_terms *terms)
{
    static const struct target_queue_ops ops = {handle,  next, respond, resume,
                                                hung_up, stop, destroy};
    struct tcp_target *target = allocate(1, sizeof(*target));
    queue_init(&target->base, &ops, actor, terms, sizeof(struct tcp_request));
    wire_init(&target->wire, actor, stream, WIRE_CONTROLLER, 0);
    return &target->base;
}
