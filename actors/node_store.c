/* The node's store client: it keeps the view's map current, and turns drafts into swaps. */
#include "actors/node_state.h"
#include "cluster/migration.h"
#include "raid/pages.h"
#include "reactor/coverage.h"

#include <errno.h>

#define RETRY_NS (250 * MILLISECOND_NS)
/* In longer, a recovery may have given up on this node, and a new store reused the revision. */
#define FRESH_NS (4 * SECOND_NS)

static bool is_lost(const struct node *node)
{
    return node->view.store_problem.text[0] != '\0';
}

static void lose_store(struct node *node, const struct problem *problem)
{
    if (node->phase != NODE_STOPPED && strcmp(problem->text, node->view.store_problem.text) != 0)
        seam_log(&node->actor, LOG_LEVEL_ERROR, "%s (until then, %s)", problem->text,
                 node->view.joined ? "I/O carries on, but failovers and changes wait"
                                   : "this node cannot start");
    node->view.store_problem = *problem;
}

static void confirm(struct node *node)
{
    if (is_lost(node))
        seam_log(&node->actor, LOG_LEVEL_INFO, "the store is back");
    node->view.store_problem.text[0] = '\0';
    node->store.request_confirmed = node->store.requests_started;
    node->store.confirmed_ns = node->store.asked_ns; /* the answer may have lain through a pause */
}

static void retry_later(struct node *node)
{
    node->store.read_wanted = true;
    node->store.retry_ns = node_now_ns(node) + RETRY_NS;
}

static enum store_finding take_value(struct node *node, size_t value_bytes, struct problem *problem)
{
    struct store_client *store = &node->store;
    seam_witness(&node->actor, store->value, value_bytes);
    uint32_t value_checksum = checksum(UINT32_MAX, store->value, value_bytes);
    bool is_known = store->finding == STORE_CURRENT && value_bytes > 0 &&
                    store->request.revision == store->seen_revision &&
                    value_checksum == store->seen_checksum &&
                    store->peers_revision <= node->view.map_revision;
    store->seen_revision = store->request.revision;
    store->seen_checksum = value_checksum;
    if (is_known)
        return STORE_CURRENT;
    struct cluster_map map;
    enum store_finding finding = node_judge_value(node, value_bytes, &map, problem);
    if (finding == STORE_CURRENT && value_bytes > 0)
        node_adopt(node, &map);
    return finding;
}

static void on_read(struct node *node, int64_t result)
{
    struct store_client *store = &node->store;
    struct problem problem;
    if (result >= 0) {
        store->finding = take_value(node, (size_t)result, &problem);
    } else if (result == -EBADMSG) {
        store->finding = STORE_LOST;
        store->seen_revision = STORE_REVISION_DAMAGED;
        refuse(&problem, "the store cannot be read, as it is damaged; run `braid cluster recover`");
    } else {
        store->finding = STORE_UNREAD;
        refuse(&problem, "the store cannot be read: %s; check `store` in braid.conf, and the store",
               strerror((int)-result));
    }
    if (store->finding == STORE_CURRENT) {
        confirm(node);
    } else {
        lose_store(node, &problem);
        retry_later(node);
    }
}

/* Whether a failed swap took effect is left to the next read. */
static void on_swapped(struct node *node, int64_t result)
{
    struct store_client *store = &node->store;
    int32_t error_number = result == -ESTALE ? 0 : (int32_t)-result;
    if (error_number != 0 && error_number != store->write_error_number)
        seam_log(&node->actor, LOG_LEVEL_ERROR, "the store cannot be written: %s; retrying",
                 strerror(error_number));
    store->write_error_number = error_number;
    if (result == 0) {
        store->seen_revision = store->request.revision;
        store->seen_checksum = checksum(UINT32_MAX, store->value, store->vector.iov_len);
        store->finding = STORE_CURRENT;
        node_adopt(node, &store->draft);
        confirm(node);
    } else if (result == -ESTALE) {
        COVER("swap of the map lost a race");
        store->read_wanted = true;
    } else {
        retry_later(node);
    }
    node_discard_draft(node);
}

/* A watch that times out is followed by a read as well, which is how a silent outage shows. */
static void on_watched(struct node *node, int64_t result)
{
    struct store_client *store = &node->store;
    if (result < 0 && result != -ETIMEDOUT)
        retry_later(node);
    else if (result < 0 || store->watch.revision == store->seen_revision)
        store->read_wanted = true;
}

void node_store_complete(struct node *node, const struct event *event)
{
    node->store.requests_ended += event->tag != NODE_TAG_WATCH;
    if (event->tag == NODE_TAG_WATCH)
        on_watched(node, event->result);
    else if (node->store.request.kind == OPERATION_STORE_GET)
        on_read(node, event->result);
    else
        on_swapped(node, event->result);
}

struct cluster_map *node_draft(struct node *node)
{
    struct store_client *store = &node->store;
    if (!store->request.pending && node_now_ns(node) - store->confirmed_ns > FRESH_NS)
        store->read_wanted = true;
    if (store->request.pending || store->read_wanted)
        return NULL;
    if (!store->drafted)
        record_copy(cluster_map_schema(), &store->draft, &node->view.map);
    store->drafted = true;
    return &store->draft;
}

/* Given the view's record. */
struct map_volume *node_draft_volume(struct node *node, const struct map_volume *volume)
{
    struct cluster_map *draft = node_draft(node);
    return draft == NULL ? NULL : &draft->volumes[volume - node->view.map.volumes];
}

void node_discard_draft(struct node *node)
{
    record_free(cluster_map_schema(), &node->store.draft);
    node->store.drafted = false;
}

static void submit_request(struct node *node, enum operation_kind kind, size_t bytes)
{
    struct store_client *store = &node->store;
    store->vector = (struct iovec){store->value, bytes};
    store->request = (struct operation){.kind = kind,
                                        .tag = NODE_TAG_STORE,
                                        .vectors = &store->vector,
                                        .vector_count = 1,
                                        .revision = store->seen_revision};
    store->requests_started++;
    store->asked_ns = node_now_ns(node);
    seam_submit(&node->actor, &store->request);
}

/* Old events give way to everything else. */
static size_t pack_draft(struct store_client *store)
{
    struct event_log *log = &store->draft.history;
    for (;;) {
        size_t bytes = map_pack(&store->draft, store->value, STORE_VALUE_BYTES_MAX);
        if (bytes <= STORE_VALUE_BYTES_MAX || log->lines_count == 0)
            return bytes;
        event_log_forget(log, howmany(log->lines_count, 4));
    }
}

static void submit_draft(struct node *node)
{
    migration_align(&node->store.draft);
    node->store.draft.serial++;
    size_t bytes = pack_draft(&node->store);
    if (bytes <= STORE_VALUE_BYTES_MAX)
        submit_request(node, OPERATION_STORE_SWAP, bytes);
    else
        on_swapped(node, -EFBIG);
}

void node_store_replace(struct node *node, struct cluster_map *map)
{
    assert(!node->store.request.pending && !node->store.drafted);
    node->store.draft = *map;
    node->store.drafted = true;
    *map = (struct cluster_map){0};
    submit_draft(node);
}

/* Whatever a peer has read, a get that begins now must find too. */
static uint64_t latest_among_peers(const struct node *node)
{
    uint64_t revision = 0;
    for (uint32_t i = 0; i < node->view.map.nodes_count; i++) {
        uint16_t id = node->view.map.nodes[i].id;
        if (node->view.liveness[id] == LIVENESS_UP)
            revision = MAX(revision, node->view.reports[id].map_revision);
    }
    return revision;
}

void node_store_review(struct node *node)
{
    struct store_client *store = &node->store;
    if (store->drafted && !store->request.pending) {
        node_events_enter(node, &store->draft);
        submit_draft(node);
    }
    if (!store->request.pending && !store->read_wanted)
        store->write_error_number = 0; /* the change is no longer wanted */
    if (store->request.pending || !node->recovery.stock.taken || !node_due(node, store->retry_ns))
        return;
    if (store->read_wanted) {
        store->read_wanted = false;
        store->peers_revision = latest_among_peers(node);
        submit_request(node, OPERATION_STORE_GET, STORE_VALUE_BYTES_MAX);
    } else if (!store->watch.pending) {
        store->watch = (struct operation){
            .kind = OPERATION_STORE_WATCH, .tag = NODE_TAG_WATCH, .revision = store->seen_revision};
        seam_submit(&node->actor, &store->watch);
    }
}
