#include "reactor/core.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    LOG_LINE_BYTES = 512
};

void seam_submit(struct actor *actor, struct operation *operation)
{
    assert(!operation->pending && operation->vector_count <= OPERATION_VECTORS_MAX);
    operation->pending = true;
    operation->actor = actor;
    actor->operations_pending++;
    actor->core->seam->submit(actor->core->seam, operation);
}

int32_t seam_open_stream(struct actor *actor, const struct endpoint *endpoint)
{
    return actor->core->seam->open_stream(actor->core->seam, endpoint);
}

void seam_shut_stream(struct actor *actor, int32_t handle)
{
    actor->core->seam->shut_stream(actor->core->seam, handle);
}

void seam_close_stream(struct actor *actor, int32_t handle)
{
    actor->core->seam->close_stream(actor->core->seam, handle);
}

bool seam_stream_hung_up(struct actor *actor, int32_t handle)
{
    return actor->core->seam->stream_hung_up(actor->core->seam, handle);
}

uint64_t seam_random(struct actor *actor)
{
    return actor->core->seam->random(actor->core->seam);
}

uint64_t seam_unix_ns(struct actor *actor)
{
    struct seam *seam = actor->core->seam;
    return seam->unix_ns != NULL ? seam->unix_ns(seam) : 0;
}

void seam_log(struct actor *actor, enum log_level level, const char *format, ...)
{
    struct seam *seam = actor->core->seam;
    if (level > seam->log_level)
        return;
    char text[LOG_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    /* Lines quote what hosts and users sent, which must not pass for lines of their own. */
    for (char *letter = text; *letter != '\0'; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = '?';
    seam->log(seam, level, text);
}

void seam_stop(struct actor *actor, int exit_status)
{
    actor->core->seam->stop(actor->core->seam, exit_status);
}

void seam_witness(struct actor *actor, void *memory, size_t bytes)
{
    struct tap *tap = actor->core->tap;
    if (tap != NULL)
        tap->witness(tap, memory, bytes);
}

void seam_note_payload(struct actor *actor, const void *memory, size_t bytes)
{
    struct tap *tap = actor->core->tap;
    if (tap != NULL)
        tap->payload(tap, memory, bytes);
}

void seam_note_output(struct actor *actor, const void *memory, size_t bytes)
{
    struct tap *tap = actor->core->tap;
    if (tap != NULL)
        tap->output(tap, memory, bytes);
}
