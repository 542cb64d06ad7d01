/* Messages. Those whose schema alone would show a command or a status as a number are spelt out. */
#include "actors/describe/page.h"
#include "actors/send.h"
#include "proto/print.h"

#define PRINT(...) snprintf(text, MESSAGE_TEXT_BYTES, __VA_ARGS__)

const char *message_type_name(uint32_t type)
{
    static const char *const events[EVENT_TYPE_LIMIT] = {[EVENT_TIMER] = "timer",
                                                         [EVENT_COMPLETION] = "completion",
                                                         [EVENT_BUFFER] = "buffer",
                                                         [EVENT_TURN_END] = "turn_end"};
    if (type < EVENT_TYPE_LIMIT)
        return events[type];
    return message_schema(type) != NULL ? message_schema(type)->name : NULL;
}

static void print_event(const struct message *message, char *text)
{
    const struct event *event = message_event(message);
    const char *name = message_type_name(message->type);
    if (message->type == EVENT_TURN_END)
        PRINT("%s", name);
    else if (message->type != EVENT_COMPLETION)
        PRINT("%s{tag=%#" PRIx64 "}", name, event->tag);
    else if (event->result < 0 && event->result >= -INT32_MAX)
        PRINT("%s{tag=%#" PRIx64 " error=\"%s\"}", name, event->tag, strerror((int)-event->result));
    else
        PRINT("%s{tag=%#" PRIx64 " result=%" PRId64 "}", name, event->tag, event->result);
}

static void print_command(const struct message *message, char *text, uint64_t tag,
                          enum command_set set, const void *command)
{
    PRINT("%s{tag=%#" PRIx64 " %s}", message_type_name(message->type), tag,
          COMMAND_TEXT(set, command));
}

static void print_done(const struct io_done *done, char *text)
{
    if (done->result == 0)
        PRINT("io_done{tag=%#" PRIx64 " %s}", done->tag, STATUS_TEXT(done->status));
    else
        PRINT("io_done{tag=%#" PRIx64 " %s result=%#" PRIx64 "}", done->tag,
              STATUS_TEXT(done->status), done->result);
}

static void print_volume_request(const struct volume_request *request, char *text)
{
    if (request->operation == VOLUME_DEALLOCATE)
        PRINT("volume_request{tag=%#" PRIx64 " deallocate nsid=%u ranges=%zu}", request->tag,
              request->nsid, slice_bytes(request->data) / sizeof(struct nvme_dsm_range));
    else
        PRINT("volume_request{tag=%#" PRIx64 " %s nsid=%u offset_bytes=%" PRIu64
              " length_bytes=%" PRIu64 "}",
              request->tag, volume_operation_name(request->operation), request->nsid,
              request->offset_bytes, request->length_bytes);
}

static void print_stripe_request(const struct stripe_request *request, char *text)
{
    if (request->slots != 0)
        PRINT("stripe_request{tag=%#" PRIx64 " repair stripe=%" PRIu64 " slots=%s}", request->tag,
              request->stripe, ROLES_TEXT(request->slots));
    else
        PRINT("stripe_request{tag=%#" PRIx64 " %s stripe=%" PRIu64 " start_bytes=%u end_bytes=%u}",
              request->tag, stripe_operation_name(request->operation), request->stripe,
              request->start_bytes, request->end_bytes);
}

const char *message_text(const struct message *message, char text[MESSAGE_TEXT_BYTES])
{
    if (message_type_name(message->type) == NULL)
        PRINT("unknown{type=%u}", message->type);
    else if (message->type < EVENT_TYPE_LIMIT)
        print_event(message, text);
    else if (message->type == MESSAGE_nvme_request)
        print_command(message, text, BODY(message, nvme_request)->tag, COMMANDS_MEMBER,
                      BODY(message, nvme_request)->command);
    else if (message->type == MESSAGE_admin_command)
        print_command(message, text, BODY(message, admin_command)->tag, COMMANDS_ADMIN,
                      BODY(message, admin_command)->command);
    else if (message->type == MESSAGE_path_connect)
        print_command(message, text, BODY(message, path_connect)->tag, COMMANDS_ADMIN,
                      BODY(message, path_connect)->command);
    else if (message->type == MESSAGE_io_done)
        print_done(BODY(message, io_done), text);
    else if (message->type == MESSAGE_volume_request)
        print_volume_request(BODY(message, volume_request), text);
    else if (message->type == MESSAGE_stripe_request)
        print_stripe_request(BODY(message, stripe_request), text);
    else
        record_print(message_schema(message->type), message->body, text, MESSAGE_TEXT_BYTES);
    return text;
}
