#include "tools/debugger/tracker.h"

#include "actors/send.h"
#include "proto/nvme_text.h"

struct tracker *tracker_new(void (*on_hop)(void *context, const struct hop *hop), void *context)
{
    struct tracker *tracker = allocate(1, sizeof(*tracker));
    tracker->on_hop = on_hop;
    tracker->context = context;
    return tracker;
}

static void close_span(struct span *span)
{
    if (span->across != NULL)
        span->across->across = NULL;
    list_remove(&span->by_tag);
    list_remove(&span->by_command);
    free(span);
}

void tracker_free(struct tracker *tracker)
{
    for (uint32_t i = 0; i < TRACKER_BUCKETS; i++)
        LIST_EACH (span, &tracker->by_tag[i], struct span, by_tag)
            close_span(span);
    free(tracker);
}

void tracker_each_open(const struct tracker *tracker,
                       void (*visit)(void *context, const struct span *span), void *context)
{
    for (uint32_t i = 0; i < TRACKER_BUCKETS; i++)
        LIST_EACH (span, &tracker->by_tag[i], struct span, by_tag)
            visit(context, span);
}

static bool is_request(const struct message *message)
{
    return message->type == MESSAGE_volume_request || message->type == MESSAGE_stripe_request ||
           message->type == MESSAGE_nvme_request;
}

static struct request_name name_of(const struct message *request)
{
    if (request->type == MESSAGE_volume_request)
        return (struct request_name){.from = request->from,
                                     .tag = BODY(request, volume_request)->tag};
    if (request->type == MESSAGE_nvme_request)
        return (struct request_name){.from = request->from,
                                     .tag = BODY(request, nvme_request)->tag};
    const struct stripe_request *body = BODY(request, stripe_request);
    return (struct request_name){request->from, body->tag, body->stripe, body->start_bytes};
}

static struct list *tag_bucket(struct tracker *tracker, uint32_t life, actor_id from, uint64_t tag)
{
    return &tracker->by_tag[(from * 31 + tag + life * UINT64_C(1009)) % TRACKER_BUCKETS];
}

/* A member command without the fields that a transport sets. */
static struct member_command bare_command(const struct span *span)
{
    struct member_command command;
    memcpy(&command, BODY(&span->request, nvme_request)->command, sizeof(command));
    command.flags = 0;
    command.id = 0;
    command.sgl = (struct nvme_sgl){0};
    return command;
}

static struct list *command_bucket(struct tracker *tracker, const struct member_command *command)
{
    return &tracker->by_command[(command->token + command->first_block) % TRACKER_BUCKETS];
}

/* Whether the span is in `state`, between these two and under this tag. */
static bool span_is(const struct span *span, enum span_state state, actor_id from,
                    const struct party *receiver, uint64_t tag)
{
    return span->state == state && span->name.from == from && span->name.tag == tag &&
           party_equal(&span->receiver, receiver);
}

static struct span *find_named(struct tracker *tracker, enum span_state state,
                               const struct party *receiver, const struct request_name *name)
{
    LIST_EACH (span, tag_bucket(tracker, receiver->life, name->from, name->tag), struct span,
               by_tag)
        if (span_is(span, state, name->from, receiver, name->tag) &&
            span->name.stripe == name->stripe && span->name.start_bytes == name->start_bytes)
            return span;
    return NULL;
}

static void note_work(struct tracker *tracker, const struct span *span)
{
    if (tracker->step_io == 0)
        tracker->step_io = span->io;
}

static void report(struct tracker *tracker, struct hop hop)
{
    note_work(tracker, hop.span);
    if (tracker->on_hop != NULL)
        tracker->on_hop(tracker->context, &hop);
}

static struct span *open_span(struct tracker *tracker, const struct step *step,
                              struct party receiver, struct request_name name)
{
    struct span *span = allocate(1, sizeof(*span));
    span->number = span->io = ++tracker->spans_made;
    span->sender = step->actor;
    span->receiver = receiver;
    span->sent = step->at;
    span->name = name;
    list_append(tag_bucket(tracker, receiver.life, name.from, name.tag), &span->by_tag);
    return span;
}

static void adopt(const struct span *parent, struct span *child)
{
    if (parent == NULL)
        return;
    child->io = parent->io;
    child->depth = parent->depth + 1;
}

/* The oldest of equal commands is taken for this one: a connection keeps their order. */
static void join_across_link(struct tracker *tracker, struct span *far)
{
    struct member_command command = bare_command(far);
    LIST_EACH (near, command_bucket(tracker, &command), struct span, by_command) {
        struct member_command other = bare_command(near);
        if (memcmp((const uint8_t *)&command, (const uint8_t *)&other, sizeof(command)) != 0)
            continue;
        list_remove(&near->by_command);
        near->across = far;
        far->across = near;
        adopt(near, far);
        report(tracker, (struct hop){HOP_NETWORK_REQUEST, near, near->receiver, far->sender,
                                     near->entered_link, far->sent, NULL});
        return;
    }
}

static void request_sent(struct tracker *tracker, const struct step *step,
                         const struct step_output *output)
{
    struct span *span = open_span(tracker, step, output->to, name_of(&output->what->message));
    struct request_name cause;
    span->request = output->what->message;
    if (shard_find_cause(step->state, &output->what->message, &cause))
        adopt(find_named(tracker, SPAN_TAKEN, &step->actor, &cause), span);
    else if (output->what->message.type == MESSAGE_nvme_request &&
             strcmp(step->actor.class, "path") == 0)
        join_across_link(tracker, span);
    note_work(tracker, span);
}

static void request_taken(struct tracker *tracker, const struct step *step)
{
    struct request_name name = name_of(&step->message);
    struct span *span = find_named(tracker, SPAN_SENT, &step->actor, &name);
    if (span == NULL)
        return;
    span->state = SPAN_TAKEN;
    tracker->step_takes_root = span->depth == 0;
    if (strcmp(step->actor.class, "link") == 0) {
        struct member_command command = bare_command(span);
        span->entered_link = step->at;
        list_append(command_bucket(tracker, &command), &span->by_command);
    }
    report(tracker, (struct hop){HOP_REQUEST, span, span->sender, span->receiver, span->sent,
                                 step->at, NULL});
}

static void mark_answered(struct tracker *tracker, struct span *span, const struct step *step,
                          const struct message *answer)
{
    span->state = SPAN_ANSWERED;
    span->answered = step->at;
    list_remove(&span->by_command);
    /* To the back of its bucket, so that answers under one tag are found in the order sent. */
    struct list *bucket = span->by_tag.list;
    list_remove(&span->by_tag);
    list_append(bucket, &span->by_tag);
    note_work(tracker, span);
    if (span->left_path.step != 0 && BODY(answer, io_done)->status != STATUS_CONNECTION_LOST)
        report(tracker, (struct hop){HOP_NETWORK_ANSWER, span, span->answering_path, span->receiver,
                                     span->left_path, step->at, answer});
}

static void answer_sent(struct tracker *tracker, const struct step *step,
                        const struct message *answer)
{
    uint64_t tag = BODY(answer, io_done)->tag;
    LIST_EACH (span, tag_bucket(tracker, step->actor.life, answer->to, tag), struct span, by_tag) {
        if (span_is(span, SPAN_TAKEN, answer->to, &step->actor, tag) &&
            !(span->request.type == MESSAGE_stripe_request &&
              shard_holds_job(step->state, &span->name))) {
            mark_answered(tracker, span, step, answer);
            return;
        }
    }
}

static void answer_taken(struct tracker *tracker, const struct step *step,
                         const struct party *answerer, uint64_t tag)
{
    actor_id asker = step->actor.id;
    LIST_EACH (span, tag_bucket(tracker, step->actor.life, asker, tag), struct span, by_tag) {
        if (!span_is(span, SPAN_ANSWERED, asker, answerer, tag))
            continue;
        report(tracker, (struct hop){HOP_ANSWER, span, span->receiver, span->sender, span->answered,
                                     step->at, &step->message});
        if (span->across != NULL && span->across->depth < span->depth) {
            span->across->answering_path = step->actor;
            span->across->left_path = step->at;
        }
        close_span(span);
        return;
    }
}

static struct party device_of(const struct party *drive)
{
    return (struct party){.life = drive->life, .node = drive->node, .class = "device"};
}

static void operation_submitted(struct tracker *tracker, const struct step *step,
                                const struct replay_operation *operation)
{
    struct request_name cause;
    struct span *span =
        open_span(tracker, step, device_of(&step->actor),
                  (struct request_name){.from = step->actor.id, .tag = operation->tag});
    span->on_device = true;
    span->operation = *operation;
    span->state = SPAN_ANSWERED; /* a device takes no step of its own */
    span->answered = step->at;
    if (drive_find_cause(step->state, operation->tag, &cause))
        adopt(find_named(tracker, SPAN_TAKEN, &step->actor, &cause), span);
    report(tracker,
           (struct hop){HOP_REQUEST, span, span->sender, span->receiver, step->at, step->at, NULL});
}

static void take_output(struct tracker *tracker, const struct step *step,
                        const struct step_output *output)
{
    if (output->what->kind == REPLAY_SUBMITTED &&
        operation_is_on_device(output->what->operation.kind))
        operation_submitted(tracker, step, &output->what->operation);
    else if (output->what->kind == REPLAY_SENT && is_request(&output->what->message))
        request_sent(tracker, step, output);
    else if (output->what->kind == REPLAY_SENT && output->what->message.type == MESSAGE_io_done)
        answer_sent(tracker, step, &output->what->message);
}

void tracker_take(struct tracker *tracker, const struct step *step)
{
    struct party device = device_of(&step->actor);
    tracker->step_io = 0;
    tracker->step_takes_root = false;
    if (is_request(&step->message))
        request_taken(tracker, step);
    else if (step->message.type == MESSAGE_io_done)
        answer_taken(tracker, step, &step->from, BODY(&step->message, io_done)->tag);
    else if (step->message.type == EVENT_COMPLETION)
        answer_taken(tracker, step, &device, message_event(&step->message)->tag);
    for (uint32_t i = 0; i < step->output_count; i++)
        take_output(tracker, step, &step->outputs[i]);
}

const char *span_text(const struct span *span, char text[MESSAGE_TEXT_BYTES])
{
    return span->on_device ? operation_text(&span->operation, text)
                           : message_text(&span->request, text);
}

const char *hop_text(const struct hop *hop, char text[MESSAGE_TEXT_BYTES])
{
    if (hop->kind == HOP_REQUEST)
        return span_text(hop->span, text);
    if (hop->kind == HOP_ANSWER)
        return message_text(hop->answer, text);
    snprintf(text, MESSAGE_TEXT_BYTES, "network: %s",
             hop->kind == HOP_NETWORK_ANSWER
                 ? STATUS_TEXT(BODY(hop->answer, io_done)->status)
                 : COMMAND_TEXT(COMMANDS_MEMBER, BODY(&hop->span->request, nvme_request)->command));
    return text;
}
