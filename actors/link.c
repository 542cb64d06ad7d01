#include "actors/link.h"

#include "actors/describe/page.h"
#include "proto/backend.h"
#include "reactor/coverage.h"
#include "transports/association.h"

#include <stdio.h>

#define COMMAND_TIMEOUT_NS (5 * SECOND_NS)
#define SUSPECTED_SILENCE_NS (250 * MILLISECOND_NS)
#define BACKOFF_MIN_NS (10 * MILLISECOND_NS)
#define BACKOFF_MAX_NS (80 * MILLISECOND_NS)
#define RETEST_NS (500 * MILLISECOND_NS)

enum {
    QUEUE_ENTRIES = 256,
    MEMBER_COMMANDS_MAX = 64,
    MEMBER_BYTES_MAX = 4 * MIB,
    REQUESTS_MAX = 1 << 24, /* never reached: each sender's own table bounds what it has out */
    ACCOUNT_BUCKETS = 61,
    TAG_BACKOFF = ASSOCIATION_TAGS,
    TAG_RETEST,
};
static_assert((int)BUFFER_BYTES_MAX <= (int)MEMBER_BYTES_MAX, "any request can get credit");

/* One member's use of the connection. It exists while the member has requests in flight. */
struct account {
    struct list_link link; /* in its bucket */
    uint32_t index;
    uint32_t handle;
    uint32_t commands;
    uint64_t bytes;
    struct list waiting; /* for credit */
};

struct request {
    struct association_command command;
    uint32_t index;
    actor_id sender;
    uint64_t tag;
    struct account *account;
};

struct link {
    struct actor actor;
    struct route_changed route;
    struct association_setup setup;
    struct association association;
    enum association_state seen_state;

    struct slab requests;
    struct list unsent; /* while there is no connection */
    struct slab accounts;
    struct list buckets[ACCOUNT_BUCKETS];

    uint64_t backoff_ns; /* 0 unless the last thing that happened was a failure */
    uint64_t next_attempt_ns;
    struct timer backoff_timer;

    bool cut; /* as the node was last told */
    struct timer retest_timer;
};

static struct request *pop_request(struct list *list)
{
    return LIST_ITEM(list_pop(list), struct request, command.io.link);
}

static void answer(struct link *link, struct request *request, uint16_t status, uint64_t result)
{
    SEND(&link->actor, request->sender, io_done, .tag = request->tag, .result = result,
         .status = status);
    slab_give(&link->requests, request->index);
}

static void fail_all(struct link *link, struct list *requests)
{
    while (requests->count > 0)
        answer(link, pop_request(requests), STATUS_CONNECTION_LOST, 0);
}

static struct account *account_for(struct link *link, uint32_t handle)
{
    struct list *bucket = &link->buckets[handle % ACCOUNT_BUCKETS];
    LIST_EACH (account, bucket, struct account, link)
        if (account->handle == handle)
            return account;
    uint32_t index = 0;
    struct account *account = slab_take(&link->accounts, &index);
    account->index = index;
    account->handle = handle;
    list_append(bucket, &account->link);
    return account;
}

static bool has_credit(const struct account *account)
{
    const struct request *next = LIST_ITEM(account->waiting.first, struct request, command.io.link);
    return next != NULL && account->commands < MEMBER_COMMANDS_MAX &&
           account->bytes + next->command.io.data_bytes <= MEMBER_BYTES_MAX;
}

static void spend_credit(struct link *link, struct account *account)
{
    while (has_credit(account)) {
        struct request *request = pop_request(&account->waiting);
        account->commands++;
        account->bytes += request->command.io.data_bytes;
        association_submit(&link->association, QUEUE_IO, &request->command);
    }
}

static void admit(struct link *link, struct request *request)
{
    request->account = account_for(link, request->command.io.entry.nsid);
    list_append(&request->account->waiting, &request->command.io.link);
    spend_credit(link, request->account);
}

static void finish(struct link *link, struct request *request)
{
    struct account *account = request->account;
    if (request->command.io.status == STATUS_CONNECTION_LOST)
        COVER("member command lost with its link");
    account->commands--;
    account->bytes -= request->command.io.data_bytes;
    answer(link, request, request->command.io.status, request->command.io.result);

    if (link->association.state == ASSOCIATION_READY)
        spend_credit(link, account);
    if (account->commands == 0) {
        fail_all(link, &account->waiting);
        list_remove(&account->link);
        slab_give(&link->accounts, account->index);
    }
}

/* A cut keeps volumes away from this node, so the link tests it until it has healed. */
static void set_cut(struct link *link, bool cut)
{
    if (cut != link->cut)
        SEND(&link->actor, view_of(&link->actor)->node, link_changed, .node = link->route.node,
             .cut = cut);
    link->cut = cut;
    if (cut && !link->route.suspected)
        timer_start(&link->actor, &link->retest_timer, RETEST_NS, TAG_RETEST);
    else
        timer_stop(&link->retest_timer);
}

static void note_connected(struct link *link)
{
    seam_log(&link->actor, link->backoff_ns != 0 ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
             "connected to the back end at %s", link->route.address);
    link->backoff_ns = 0;
    set_cut(link, false);
    while (link->unsent.count > 0)
        admit(link, pop_request(&link->unsent));
}

static void note_failure(struct link *link, const struct problem *problem)
{
    seam_log(&link->actor, link->backoff_ns == 0 ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
             "no connection to the back end at %s: %s", link->route.address, problem->text);
    link->backoff_ns = MIN(MAX(2 * link->backoff_ns, BACKOFF_MIN_NS), BACKOFF_MAX_NS);
    link->next_attempt_ns = link->actor.core->now_ns + link->backoff_ns;
    fail_all(link, &link->unsent);
    set_cut(link, true);
}

static void connect_when_allowed(struct link *link)
{
    uint64_t now_ns = link->actor.core->now_ns;
    if (link->association.state != ASSOCIATION_CLOSED || timer_running(&link->backoff_timer))
        return;
    if (now_ns < link->next_attempt_ns) {
        timer_start(&link->actor, &link->backoff_timer, link->next_attempt_ns - now_ns,
                    TAG_BACKOFF);
        return;
    }
    struct address address;
    struct problem problem;
    if (!address_parse(link->route.address, &address, &problem)) {
        note_failure(link, &problem);
        return;
    }
    link->seen_state = ASSOCIATION_OPENING;
    association_open(&link->association, &address);
}

static void take_request(struct link *link, actor_id sender, const struct nvme_request *body)
{
    uint32_t index = 0;
    struct request *request = slab_take(&link->requests, &index);
    assert(request != NULL);
    request->index = index;
    request->sender = sender;
    request->tag = body->tag;
    memcpy(&request->command.io.entry, body->command, sizeof(body->command));
    if (body->data != 0) {
        request->command.io.data = slice_data(link->actor.core, body->data);
        request->command.io.data_bytes = slice_bytes(body->data);
    }

    if (link->association.state == ASSOCIATION_READY) {
        admit(link, request);
    } else {
        list_append(&link->unsent, &request->command.io.link);
        connect_when_allowed(link);
    }
}

static void take_route(struct link *link, const struct route_changed *route)
{
    if (strcmp(route->address, link->route.address) != 0)
        association_close(&link->association, "the peer has just moved there");
    link->route = *route;
    link->association.silence_timeout_ns = route->suspected ? SUSPECTED_SILENCE_NS : 0;
    if (link->cut && !route->suspected)
        connect_when_allowed(link);
}

static void follow_association(struct link *link, const struct message *message)
{
    struct association *association = &link->association;
    association_handle(association, message);
    struct association_command *command = NULL;
    while ((command = association_take(association)) != NULL)
        finish(link, CONTAINER_OF(command, struct request, command));

    if (association->state == link->seen_state)
        return;
    if (link->seen_state == ASSOCIATION_READY && message->type == EVENT_TIMER)
        COVER("link timed out");
    link->seen_state = association->state;
    if (association->state == ASSOCIATION_READY)
        note_connected(link);
    else if (association->state == ASSOCIATION_CLOSED)
        note_failure(link, &association->problem);
}

static void handle(struct actor *actor, const struct message *message)
{
    struct link *link = CONTAINER_OF(actor, struct link, actor);
    switch (message->type) {
    case MESSAGE_nvme_request:
        take_request(link, message->from, BODY(message, nvme_request));
        break;
    case MESSAGE_route_changed:
        take_route(link, BODY(message, route_changed));
        break;
    case EVENT_TIMER:
    case EVENT_COMPLETION:
    case EVENT_TURN_END:
        if (message_event(message)->tag >= TAG_BACKOFF)
            connect_when_allowed(link);
        else
            follow_association(link, message);
        break;
    default:
        UNEXPECTED_MESSAGE();
    }
}

static void destroy(struct actor *actor)
{
    struct link *link = CONTAINER_OF(actor, struct link, actor);
    association_destroy(&link->association);
    slab_destroy(&link->requests);
    slab_destroy(&link->accounts);
}

actor_id link_spawn(struct core *core, const struct route_changed *route, bool watchful)
{
    static const struct actor_class class = {"link", sizeof(struct link), handle, destroy};
    struct link *link = actor_spawn(core, &class);
    const struct core_view *view = view_of(&link->actor);

    struct association_setup *setup = &link->setup;
    (void)snprintf(setup->subsystem_nqn, NVME_NQN_LENGTH, BACKEND_NQN_PREFIX "%s",
                   view->cluster_name);
    (void)snprintf(setup->host_nqn, NVME_NQN_LENGTH, "nqn.2026-12.io.braid.node:%s:core%u",
                   view->node_name, core->index);
    setup->backend = true;
    setup->keep_alive_ns = watchful ? COMMAND_TIMEOUT_NS : 0;
    setup->queue_entries = QUEUE_ENTRIES;
    setup->handshake_timeout_ns = COMMAND_TIMEOUT_NS;
    setup->command_timeout_ns = COMMAND_TIMEOUT_NS;

    association_init(&link->association, &link->actor, setup, 0);
    slab_init(&link->requests, sizeof(struct request), REQUESTS_MAX);
    slab_init(&link->accounts, sizeof(struct account), REQUESTS_MAX);
    link->route = *route;
    set_cut(link, watchful);
    take_route(link, route);
    return link->actor.id;
}

static void describe_request(struct page page, const void *item)
{
    const struct request *request = item;
    page_line(page, "%s, from %s: %s", COMMAND_TEXT(COMMANDS_MEMBER, &request->command.io.entry),
              ACTOR_TEXT(request->sender), request->command.timed.list != NULL ? "out" : "waiting");
}

void describe_link(struct page page)
{
    const struct link *link = (const struct link *)page.actor;
    page_line(page, "to: node=%u address=%s suspected=%s", link->route.node, link->route.address,
              yes_or_no(link->route.suspected));
    describe_association(page, &link->association);
    page_slab(page, "requests", &link->requests, describe_request);
}
