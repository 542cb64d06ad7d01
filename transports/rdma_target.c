/* The NVMe/RDMA target: a connection's life, from its private data to its close. */
#include "transports/rdma_target.h"

#include "proto/target.h"
#include "reactor/coverage.h"
#include "transports/rdma_failure.h"

#include <errno.h>

static_assert((int)RDMA_CAPSULE_DATA_BYTES == (int)RDMA_TAIL_BYTES_MAX &&
                  sizeof(struct nvme_command) == RDMA_HEAD_BYTES,
              "a capsule is one message: its command the head, and its data the tail");

static struct rdma_target *rdma_target_of(struct target_queue *queue)
{
    return CONTAINER_OF(queue, struct rdma_target, base);
}

void rdma_target_stop(struct rdma_target *target)
{
    if (target->base.state != QUEUE_OPEN)
        return;
    if (target->work_posted > 0)
        COVER("RDMA queue stopped with work posted");
    target->base.state = QUEUE_STOPPING;
    seam_shut_stream(target->base.actor, target->connection);
}

void rdma_target_fail(struct rdma_target *target, const char *reason)
{
    seam_log(target->base.actor, queue_log_level(&target->base),
             "closing an NVMe/RDMA connection: %s", reason);
    rdma_target_stop(target);
}

static void meet(struct rdma_target *target, enum operation_kind kind)
{
    target->meet = (struct operation){.kind = kind,
                                      .handle = target->connection,
                                      .tag = TARGET_TAG_MEETING,
                                      .meeting = &target->meeting};
    seam_submit(target->base.actor, &target->meet);
}

static enum rdma_rejection judge(const struct rdma_target *target,
                                 const struct rdma_queue_request *request)
{
    if (target->meeting.found.heard_bytes < sizeof(*request))
        return RDMA_REJECTED_LENGTH;
    if (request->format != RDMA_RECORD_FORMAT)
        return RDMA_REJECTED_FORMAT;
    if (request->queue > IO_QUEUES_MAX)
        return RDMA_REJECTED_QUEUE;
    if (request->depth_less_one == 0 || request->depth_less_one >= target->base.depth_max)
        return RDMA_REJECTED_DEPTH;
    /* A host may keep one entry of its queue empty, and then needs no room for its answer. */
    if (request->receive_depth < request->depth_less_one)
        return RDMA_REJECTED_RECEIVE_DEPTH;
    return RDMA_NOT_REJECTED;
}

static void on_examined(struct rdma_target *target)
{
    struct rdma_meeting *meeting = &target->meeting;
    struct rdma_queue_request request;
    seam_witness(target->base.actor, &meeting->found, sizeof(meeting->found));
    memcpy(&request, meeting->found.heard, sizeof(request));
    target->base.depth_max = MIN(QUEUE_DEPTH_MAX, meeting->found.limits.depth_max);

    struct rdma_queue_rejection rejection = {RDMA_RECORD_FORMAT, judge(target, &request)};
    meeting->refuses = rejection.reason != RDMA_NOT_REJECTED;
    if (meeting->refuses) {
        /* A request that says nothing is a knock, as of braid doctor. */
        bool knock = request.receive_depth == 0 && request.depth_less_one == 0;
        seam_log(target->base.actor, knock ? LOG_LEVEL_DEBUG : queue_log_level(&target->base),
                 "rejected an NVMe/RDMA connection: %s", rdma_rejection_name(rejection.reason));
        memcpy(meeting->said, &rejection, sizeof(rejection));
    } else {
        meeting->depth = request.depth_less_one + 1;
        struct rdma_queue_acceptance acceptance = {.format = RDMA_RECORD_FORMAT,
                                                   .receive_depth = (uint16_t)meeting->depth};
        memcpy(meeting->said, &acceptance, sizeof(acceptance));
    }
    meet(target, OPERATION_RDMA_ANSWER);
}

static void on_completion(struct rdma_target *target, const struct event *event)
{
    if (event->tag == TARGET_TAG_RECEIVE && event->result >= 0)
        rdma_target_on_arrivals(target, (uint32_t)event->result); /* if only to drop their tails */
    else if (target->base.state != QUEUE_OPEN)
        return;
    else if (event->result < 0 && event->result != -ECONNRESET)
        rdma_target_fail(target, rdma_failure_text((int)-event->result));
    else if (event->result < 0 || target->meeting.refuses)
        rdma_target_stop(target);
    else if (event->tag == TARGET_TAG_CHAIN)
        rdma_target_on_chain(target);
    else if (target->meet.kind == OPERATION_RDMA_EXAMINE)
        on_examined(target);
    else
        rdma_target_listen(target);
}

static void handle(struct target_queue *queue, const struct message *message)
{
    struct rdma_target *target = rdma_target_of(queue);
    switch (message->type) {
    case EVENT_COMPLETION:
        on_completion(target, message_event(message));
        break;
    case EVENT_BUFFER:
        queue_buffer_came(queue, message_event(message));
        break;
    case EVENT_TIMER:
        if (queue->state == QUEUE_OPEN && queue_count_second(queue, "RDMA", true))
            rdma_target_stop(target);
        break;
    default:
        assert(message->type == EVENT_TURN_END);
        rdma_target_flush(target);
    }
}

static bool is_quiet(const struct rdma_target *target)
{
    for (uint32_t i = 0; i < TARGET_CHAINS; i++)
        if (target->chains[i].post.pending)
            return false;
    return !target->meet.pending && !target->receive.pending;
}

static void wind_down(struct rdma_target *target)
{
    if (!is_quiet(target))
        return;
    queue_free_idle_requests(&target->base);
    if (target->base.requests.used > 0)
        return;
    seam_close_stream(target->base.actor, target->connection);
    target->base.state = QUEUE_CLOSED;
}

static struct target_request *next(struct target_queue *queue)
{
    if (queue->state == QUEUE_STOPPING)
        wind_down(rdma_target_of(queue));
    struct rdma_request *request =
        queue->state == QUEUE_OPEN ? rdma_target_take_ready(rdma_target_of(queue)) : NULL;
    if (request == NULL)
        return NULL;
    request->base.state = REQUEST_EXECUTING;
    return &request->base;
}

static void respond(struct target_queue *queue, struct target_request *request, uint16_t status,
                    uint64_t result)
{
    assert(request->state == REQUEST_EXECUTING);
    rdma_target_respond(rdma_target_of(queue), rdma_request_of(request), status, result);
}

static void resume(struct target_queue *queue, struct target_request *request)
{
    rdma_target_resume(rdma_target_of(queue), rdma_request_of(request));
}

static bool hung_up(struct target_queue *queue)
{
    return seam_stream_hung_up(queue->actor, rdma_target_of(queue)->connection);
}

static void stop(struct target_queue *queue)
{
    rdma_target_stop(rdma_target_of(queue));
}

static void destroy(struct target_queue *queue)
{
    slab_destroy(&queue->requests);
    slab_destroy(&rdma_target_of(queue)->parking);
    free(rdma_target_of(queue));
}

static const struct target_queue_ops OPS = {handle, next, respond, resume, hung_up, stop, destroy};

const struct rdma_target *rdma_target_behind(const struct target_queue *queue)
{
    return queue->ops == &OPS ? CONTAINER_OF(queue, struct rdma_target, base) : NULL;
}

struct target_queue *rdma_target_open(struct actor *actor, int32_t connection,
                                      const struct queue_terms *terms)
{
    struct rdma_target *target = allocate(1, sizeof(*target));
    queue_init(&target->base, &OPS, actor, terms, sizeof(struct rdma_request));
    slab_init(&target->parking, RDMA_CAPSULE_DATA_BYTES, QUEUE_DEPTH_MAX);
    target->connection = connection;
    meet(target, OPERATION_RDMA_EXAMINE);
    return &target->base;
}
