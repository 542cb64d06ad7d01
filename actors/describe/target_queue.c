#include "transports/target_queue.h"
#include "actors/describe/page.h"
#include "transports/rdma_target.h"

static void describe_rdma_target(struct page page, const struct rdma_target *target)
{
    page_line(page, "RDMA: intake=%u parked=%u line=%u outbox=%u work_out=%u chains_out=%u",
              target->intake.count, target->parking.used, target->line.count, target->outbox.count,
              target->work_posted, target->chains_posted - target->chains_completed);
}

void describe_target_queue(struct page page, const struct target_queue *queue,
                           enum command_set commands)
{
    static const char *const states[] = {
        [QUEUE_OPEN] = "open", [QUEUE_STOPPING] = "stopping", [QUEUE_CLOSED] = "closed"};
    static const char *const request_states[] = {[REQUEST_WAITING] = "waiting for a buffer",
                                                 [REQUEST_RECEIVING] = "receiving",
                                                 [REQUEST_EXECUTING] = "executing",
                                                 [REQUEST_SENDING] = "answering"};
    page_line(page, "queue: %s, id=%u depth=%u held_bytes=%" PRIu64, NAME_OF(states, queue->state),
              queue->terms.id, queue->terms.depth,
              queue->capsules.held_bytes + queue->transfers.held_bytes);
    if (rdma_target_behind(queue) != NULL)
        describe_rdma_target(page, rdma_target_behind(queue));
    page_line(page, "commands: %u", queue->requests.used);
    for (uint32_t tag = 0; tag < queue->requests.capacity; tag++) {
        const struct target_request *request = queue_request(queue, tag);
        if (request->state != REQUEST_FREE)
            page_line(page_indented(page), "%s: %s", COMMAND_TEXT(commands, &request->command),
                      request->held ? "waiting for its volume's limit or share"
                                    : NAME_OF(request_states, request->state));
    }
}
