#include "transports/target_queue.h"
#include "actors/describe/page.h"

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
    page_line(page, "commands: %u", queue->requests.used);
    for (uint32_t tag = 0; tag < queue->requests.capacity; tag++) {
        const struct target_request *request = queue_request(queue, tag);
        if (request->state != REQUEST_FREE)
            page_line(page_indented(page), "%s: %s", COMMAND_TEXT(commands, &request->command),
                      NAME_OF(request_states, request->state));
    }
}
