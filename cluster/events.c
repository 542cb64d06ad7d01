#include "cluster/events.h"

#include "cluster/text.h"
#include "proto/codec.h"
#include "reactor/base.h"

#include <ctype.h>
#include <inttypes.h>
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
    assert(oldest_count > 0 && oldest_count <= log->lines_count);
    log->lines_count -= oldest_count;
    memmove(log->lines, log->lines + oldest_count, log->lines_count * sizeof(*log->lines));
}

void event_log_append(struct event_log *log, const struct cluster_event *event)
{
    if (log->lines_count == EVENTS_MAX)
        event_log_forget(log, 1);
    log->last_serial++;
    text_set(*RECORD_APPEND(log, lines), EVENT_LINE_BYTES,
             "%" PRIu64 " %u %" PRIu64 " %u %s %s\t%s", event->unix_ms, event->node_id,
             event->duration_ms, event->more, event_kind_name(event->kind), event->subject,
             event->text);
}

uint32_t event_log_after(const struct event_log *log, uint64_t serial)
{
    uint64_t later = log->last_serial - MIN(serial, log->last_serial);
    return log->lines_count - (uint32_t)MIN(later, log->lines_count);
}

/* Each of these takes a field and the character that ends it off the line. */
static bool take_word(const char **line, char end, char *word, size_t capacity_bytes)
{
    const char *stop = strchr(*line, end);
    if (stop == NULL || (size_t)(stop - *line) >= capacity_bytes)
        return false;
    *(char *)mempcpy(word, *line, stop - *line) = '\0';
    *line = stop + 1;
    return true;
}

static bool take_number(const char **line, uint64_t max, uint64_t *number)
{
    char *stop = NULL;
    if (!isdigit((unsigned char)**line))
        return false;
    *number = strtoull(*line, &stop, 10);
    *line = stop + 1;
    return *stop == ' ' && *number <= max;
}

static bool take_kind(const char **line, enum event_kind *kind)
{
    char name[NAME_BYTES];
    if (!take_word(line, ' ', name, sizeof(name)))
        return false;
    for (uint32_t candidate = 0; candidate < EVENT_KIND_COUNT; candidate++) {
        *kind = candidate;
        if (strcmp(name, event_kind_name(*kind)) == 0)
            return true;
    }
    return false;
}

bool event_log_read(const struct event_log *log, uint32_t index, struct cluster_event *event)
{
    const char *line = log->lines[index];
    uint64_t node_id = 0;
    uint64_t more = 0;
    *event = (struct cluster_event){.serial = log->last_serial - (log->lines_count - 1 - index)};
    if (!take_number(&line, INT64_MAX, &event->unix_ms) ||
        !take_number(&line, NODES_MAX, &node_id) ||
        !take_number(&line, INT64_MAX / MILLISECOND_NS, &event->duration_ms) ||
        !take_number(&line, UINT32_MAX, &more) || !take_kind(&line, &event->kind) ||
        !take_word(&line, '\t', event->subject, sizeof(event->subject)))
        return false;
    event->node_id = (uint16_t)node_id;
    event->more = (uint32_t)more;
    TEXT_SET(event->text, "%s", line);
    return true;
}

struct event_list event_log_list(const struct event_log *log, uint64_t after_serial)
{
    uint32_t first = event_log_after(log, after_serial);
    struct event_list list = {.events = allocate(log->lines_count - first, sizeof(*list.events))};
    for (uint32_t i = first; i < log->lines_count; i++)
        list.events_count += event_log_read(log, i, &list.events[list.events_count]);
    return list;
}
