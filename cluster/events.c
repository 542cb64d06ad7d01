#include "cluster/events.h"

#include "cluster/text.h"
#include "proto/codec.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

struct cluster_event *event_add(struct event_list *list, enum event_kind kind, const char *subject,
                                const char *format, ...)
{
    struct cluster_event *event = RECORD_APPEND(list, events);
    event->kind = kind;
    TEXT_SET(event->subject, "%s", subject);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(event->text, sizeof(event->text), format, arguments);
    va_end(arguments);
    return event;
}

void event_log_forget(struct event_log *log, uint32_t oldest_count)
{
    assert(oldest_count > 0 && oldest_count <= log->events_count);
    log->events_count -= oldest_count;
    memmove(log->events, log->events + oldest_count, log->events_count * sizeof(*log->events));
}

void event_log_append(struct event_log *log, const struct cluster_event *event)
{
    if (log->events_count == EVENTS_MAX)
        event_log_forget(log, 1);
    struct cluster_event *entry = RECORD_APPEND(log, events);
    *entry = *event;
    entry->serial = ++log->last_serial;
}

uint32_t event_log_after(const struct event_log *log, uint64_t serial)
{
    uint32_t index = log->events_count;
    while (index > 0 && log->events[index - 1].serial > serial)
        index--;
    return index;
}
