#include "actors/local_link.h"

#include "actors/describe/page.h"
#include "actors/route.h"
#include "reactor/coverage.h"
#include "transports/initiator.h"

#define TICK_NS (250 * MILLISECOND_NS)

enum {
    /* Ticks rather than time, so that a pause of this process is not taken for a hang. */
    TIMEOUT_TICKS = 20,
    SHARES_PER_RESERVE = 8,
    REQUESTS_MAX = 1 << 24, /* never reached: each sender's own table bounds what it has out */
};

/* One drive's use of the buffers. */
struct share {
    uint64_t held_bytes;
    struct list waiting;
};

enum errand_step {
    ERRAND_WAITING, /* for its drive's share */
    ERRAND_CLAIMING,
    ERRAND_OUT,
    ERRAND_ABANDONED, /* answered, though the drive still has it */
};

struct errand {
    struct list_link open;
    struct list_link queued;
    uint32_t index;
    enum errand_step step;
    actor_id sender;
    struct nvme_request body;
    actor_id drive;
    struct share *share;
    uint32_t start_tick;
    struct buffer_claim copy;
};

struct local_link {
    struct actor actor;
    struct slab errands;
    struct list open; /* unanswered, oldest first */
    struct share shares[NODE_DRIVES_MAX];
    struct timer timer;
    uint32_t tick;
};

static const struct member_command *command_of(const struct nvme_request *body)
{
    return (const struct member_command *)body->command;
}

static bool gives_data(const struct errand *errand)
{
    return command_sends_data((const struct nvme_command *)errand->body.command);
}

static void copy_slice(const struct local_link *link, slice to, slice from)
{
    memcpy(slice_data(link->actor.core, to), slice_data(link->actor.core, from), slice_bytes(to));
}

static void hand_over(struct local_link *link, struct errand *errand)
{
    struct nvme_request request = errand->body;
    request.tag = errand->index;
    request.data = errand->copy.buffer;
    if (request.data != 0 && gives_data(errand))
        copy_slice(link, request.data, errand->body.data);
    errand->step = ERRAND_OUT;
    SEND_BODY(&link->actor, errand->drive, nvme_request, &request);
}

static void spend_share(struct local_link *link, struct share *share)
{
    const struct reserve_state *reserve = &link->actor.core->buffers.reserves[RESERVE_BACK];
    while (share->waiting.count > 0 &&
           share->held_bytes < reserve->size_bytes / SHARES_PER_RESERVE) {
        struct errand *errand = LIST_ITEM(list_pop(&share->waiting), struct errand, queued);
        uint32_t bytes = slice_bytes(errand->body.data);
        errand->step = ERRAND_CLAIMING;
        share->held_bytes += bytes;
        if (bytes == 0 ||
            buffer_claim(&link->actor, &errand->copy, RESERVE_BACK, bytes, errand->index))
            hand_over(link, errand);
    }
}

static void take_request(struct local_link *link, actor_id sender, const struct nvme_request *body)
{
    const struct core_view *view = view_of(&link->actor);
    const struct drive_view *drive = route_to_drive(view, command_of(body));
    if (drive == NULL) {
        SEND(&link->actor, sender, io_done, .tag = body->tag, .status = STATUS_MEMBER_MISSING);
        return;
    }
    uint32_t index = 0;
    struct errand *errand = slab_take(&link->errands, &index);
    assert(errand != NULL);
    errand->index = index;
    errand->sender = sender;
    errand->body = *body;
    errand->drive = drive->actor;
    errand->share = &link->shares[drive - view->drives];
    errand->start_tick = link->tick;
    list_append(&link->open, &errand->open);
    list_append(&errand->share->waiting, &errand->queued);
    spend_share(link, errand->share);
    if (!timer_running(&link->timer))
        timer_start(&link->actor, &link->timer, TICK_NS, 0);
}

static void answer(struct local_link *link, struct errand *errand, uint16_t status, uint64_t result)
{
    SEND(&link->actor, errand->sender, io_done, .tag = errand->body.tag, .result = result,
         .status = status);
    list_remove(&errand->open);
    list_remove(&errand->queued);
    if (errand->step != ERRAND_WAITING)
        errand->share->held_bytes -= slice_bytes(errand->body.data);
}

static void discard(struct local_link *link, struct errand *errand)
{
    buffer_drop(&errand->copy);
    slab_give(&link->errands, errand->index);
}

static void take_answer(struct local_link *link, const struct io_done *done)
{
    struct errand *errand = slab_at(&link->errands, (uint32_t)done->tag);
    struct share *share = errand->share;
    if (errand->step == ERRAND_OUT) {
        if (done->status == STATUS_OK && errand->body.data != 0 && !gives_data(errand))
            copy_slice(link, errand->body.data, errand->copy.buffer);
        answer(link, errand, done->status, done->result);
    }
    discard(link, errand);
    spend_share(link, share);
}

static void give_up(struct local_link *link, struct errand *errand)
{
    answer(link, errand, STATUS_CONNECTION_LOST, 0);
    if (errand->step != ERRAND_OUT) {
        discard(link, errand);
        return;
    }
    COVER("own drive's command abandoned");
    errand->step = ERRAND_ABANDONED;
}

static void tick(struct local_link *link)
{
    link->tick++;
    LIST_EACH (errand, &link->open, struct errand, open)
        if (link->tick - errand->start_tick > TIMEOUT_TICKS)
            give_up(link, errand);
    for (uint32_t index = 0; index < view_of(&link->actor)->drive_count; index++)
        spend_share(link, &link->shares[index]);
    if (link->open.count > 0)
        timer_start(&link->actor, &link->timer, TICK_NS, 0);
}

static void handle(struct actor *actor, const struct message *message)
{
    struct local_link *link = (struct local_link *)actor;
    switch (message->type) {
    case MESSAGE_nvme_request:
        take_request(link, message->from, BODY(message, nvme_request));
        break;
    case MESSAGE_io_done:
        take_answer(link, BODY(message, io_done));
        break;
    case EVENT_BUFFER:
        hand_over(link, slab_at(&link->errands, (uint32_t)message_event(message)->tag));
        break;
    case EVENT_TIMER:
        tick(link);
        break;
    default:
        UNEXPECTED_MESSAGE();
    }
}

static void destroy(struct actor *actor)
{
    slab_destroy(&((struct local_link *)actor)->errands);
}

actor_id local_link_spawn(struct core *core)
{
    static const struct actor_class class = {"local_link", sizeof(struct local_link), handle,
                                             destroy};
    struct local_link *link = actor_spawn(core, &class);
    slab_init(&link->errands, sizeof(struct errand), REQUESTS_MAX);
    return link->actor.id;
}

static void describe_errand(struct page page, const void *item)
{
    static const char *const steps[] = {[ERRAND_WAITING] = "waiting",
                                        [ERRAND_CLAIMING] = "waiting for a buffer",
                                        [ERRAND_OUT] = "out",
                                        [ERRAND_ABANDONED] = "given up"};
    const struct errand *errand = item;
    page_line(page, "%s, from %s: %s", COMMAND_TEXT(COMMANDS_MEMBER, errand->body.command),
              ACTOR_TEXT(errand->sender), NAME_OF(steps, errand->step));
}

void describe_local_link(struct page page)
{
    page_slab(page, "requests", &((const struct local_link *)page.actor)->errands, describe_errand);
}
