#include "cluster/event_queue.h"

#include "cluster/text.h"
#include "proto/codec.h"

void event_queue_free(struct event_queue *queue)
{
    free(queue->entries);
}

void event_queue_add(struct event_queue *queue, const struct cluster_event *event, uint64_t now_ns)
{
    if (queue->entries_count == 0)
        queue->oldest_ns = now_ns;
    if (queue->entries_count < EVENT_QUEUE_MAX)
        RECORD_APPEND(queue, entries)->event = *event;
    else if (queue->lost++ == 0)
        queue->first_lost = *event;
}

void event_queue_digest(struct event_queue *queue, const struct cluster_event *event)
{
    struct digest *digest = &queue->digests[event->kind];
    if (digest->held) {
        digest->event.more++;
        digest->event.duration_ms = MAX(digest->event.duration_ms, event->duration_ms);
    } else {
        digest->held = true;
        digest->event = *event;
    }
}

uint64_t event_queue_release(struct event_queue *queue, uint64_t now_ns)
{
    uint64_t next_ns = UINT64_MAX;
    for (struct digest *digest = queue->digests; digest < queue->digests + EVENT_KIND_COUNT;
         digest++) {
        if (!digest->held)
            continue;
        uint64_t due_ns = digest->released_ns + digest->gap_ns;
        if (due_ns > now_ns) {
            next_ns = MIN(next_ns, due_ns);
            continue;
        }
        bool rested = now_ns - due_ns > DIGEST_GAP_MAX_NS;
        digest->gap_ns =
            rested ? SECOND_NS : MAX(SECOND_NS, MIN(2 * digest->gap_ns, DIGEST_GAP_MAX_NS));
        digest->released_ns = now_ns;
        digest->held = false;
        event_queue_add(queue, &digest->event, now_ns);
    }
    return next_ns;
}

void event_queue_offer(const struct event_queue *queue, uint16_t self, struct event_log *log)
{
    if (queue->entries_count == 0)
        return;
    for (uint32_t i = 0; i < queue->entries_count; i++)
        if (!queue->entries[i].struck)
            event_log_append(log, &queue->entries[i].event);
    while (log->receipts_count < self)
        (void)RECORD_APPEND(log, receipts);
    log->receipts[self - 1] = queue->first_ticket + queue->entries_count - 1;
}

/* Every node sees another come and go, and the first to tell it speaks for all. */
static void strike(struct event_queue *queue, const struct cluster_event *told)
{
    if (told->kind != KIND_NODE_DOWN && told->kind != KIND_NODE_UP)
        return;
    for (uint32_t i = 0; i < queue->entries_count; i++) {
        struct queued_event *entry = &queue->entries[i];
        if (!entry->struck && entry->event.kind == told->kind &&
            strcmp(entry->event.subject, told->subject) == 0) {
            entry->struck = true;
            return;
        }
    }
}

static void drop_first(struct event_queue *queue, uint32_t count)
{
    if (count == 0)
        return;
    queue->first_ticket += count;
    queue->entries_count -= count;
    memmove(queue->entries, queue->entries + count, queue->entries_count * sizeof(*queue->entries));
}

static void own_up_to_losses(struct event_queue *queue, uint64_t now_ns)
{
    if (queue->lost == 0 || queue->entries_count == EVENT_QUEUE_MAX)
        return;
    struct cluster_event event = queue->first_lost;
    event.kind = KIND_EVENTS_LOST;
    event.duration_ms = 0;
    event.more = queue->lost - 1;
    TEXT_SET(event.text, "had events that found no room while the store was away; see the logs");
    queue->lost = 0;
    event_queue_add(queue, &event, now_ns);
}

void event_queue_settle(struct event_queue *queue, uint16_t self, const struct event_log *log,
                        uint64_t seen_serial, uint64_t now_ns)
{
    if (self <= log->receipts_count &&
        log->receipts[self - 1] - queue->first_ticket < queue->entries_count) {
        drop_first(queue, (uint32_t)(log->receipts[self - 1] - queue->first_ticket) + 1);
        queue->oldest_ns = now_ns;
    }
    struct cluster_event told;
    for (uint32_t i = event_log_after(log, seen_serial); i < log->lines_count; i++)
        if (queue->entries_count > 0 && event_log_read(log, i, &told) && told.node_id != self)
            strike(queue, &told);
    while (queue->entries_count > 0 && queue->entries[0].struck)
        drop_first(queue, 1);
    own_up_to_losses(queue, now_ns);
}

static bool is_about(const struct cluster_event *event, const char *subject, enum event_kind one,
                     enum event_kind other)
{
    return (event->kind == one || event->kind == other) && strcmp(event->subject, subject) == 0;
}

bool event_queue_latest(const struct event_queue *queue, const struct event_log *log,
                        const char *subject, enum event_kind one, enum event_kind other,
                        struct cluster_event *latest)
{
    for (uint32_t i = queue->entries_count; i-- > 0;) {
        *latest = queue->entries[i].event;
        if (!queue->entries[i].struck && is_about(latest, subject, one, other))
            return true;
    }
    char mention[EVENT_SUBJECT_BYTES + 2]; /* to parse only the lines that can match */
    TEXT_SET(mention, " %s\t", subject);
    for (uint32_t i = log->lines_count; i-- > 0;)
        if (strstr(log->lines[i], mention) != NULL && event_log_read(log, i, latest) &&
            is_about(latest, subject, one, other))
            return true;
    return false;
}
