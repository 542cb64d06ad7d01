/* The node's store client: it keeps the view's map current, and turns drafts into swaps. */
#include "actors/node_state.h"
#include "reactor/coverage.h"

#include <errno.h>
#include <inttypes.h>

#define RETRY_NS (250 * MILLISECOND_NS)

static bool is_lost(const struct node *node)
{
    return node->view.store_problem.text[0] != '\0';
}

static void lose_store(struct node *node, const struct problem *problem)
{
    if (strcmp(problem->text, node->view.store_problem.text) != 0)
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
}

static void retry_later(struct node *node)
{
    node->store.read_wanted = true;
    node->store.retry_ns = node_now_ns(node) + RETRY_NS;
}

static bool unpack_map(const struct node *node, size_t value_bytes, struct cluster_map *map,
                       struct problem *problem)
{
    if (frame_unpack(cluster_map_schema(), MAP_VERSION, map, node->store.value, value_bytes,
                     problem) &&
        map_check(map, problem) &&
        (node->view.map_revision == 0 || map_check_successor(&node->view.map, map, problem)))
        return true;
    record_free(cluster_map_schema(), map);
    return refuse(problem, "the store holds a map that cannot be used: %s; restore the store",
                  problem->text);
}

/* A store that has lost its memory is an outage, not an order to drop what it has forgotten. */
static bool take_value(struct node *node, size_t value_bytes, struct problem *problem)
{
    uint64_t revision = node->store.seen_revision;
    if (revision < node->view.map_revision)
        return refuse(problem,
                      "the store has gone back from revision %" PRIu64 " to %" PRIu64
                      "; restore its latest content",
                      node->view.map_revision, revision);
    if (revision == node->view.map_revision && (revision == 0 || !is_lost(node)))
        return true;
    struct cluster_map map;
    if (!unpack_map(node, value_bytes, &map, problem))
        return false;
    node_adopt(node, &map, revision);
    return true;
}

static void on_read(struct node *node, int64_t result)
{
    struct problem problem;
    if (result < 0) {
        refuse(&problem, "the store cannot be read: %s; check `store` in braid.conf, and the store",
               strerror((int)-result));
    } else {
        node->store.seen_revision = node->store.request.revision;
        seam_witness(&node->actor, node->store.value, (size_t)result);
        if (take_value(node, (size_t)result, &problem)) {
            confirm(node);
            return;
        }
    }
    lose_store(node, &problem);
    retry_later(node);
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
        node_adopt(node, &store->draft, store->seen_revision);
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
                                        .revision = node->view.map_revision};
    store->requests_started++;
    seam_submit(&node->actor, &store->request);
}

/* Old events give way to everything else. */
static size_t pack_draft(struct store_client *store)
{
    struct event_log *log = &store->draft.history;
    for (;;) {
        size_t bytes =
            record_pack(cluster_map_schema(), &store->draft, store->value, STORE_VALUE_BYTES_MAX);
        if (bytes <= STORE_VALUE_BYTES_MAX || log->lines_count == 0)
            return bytes;
        event_log_forget(log, howmany(log->lines_count, 4));
    }
}

static void submit_draft(struct node *node)
{
    node_events_enter(node, &node->store.draft);
    size_t bytes = pack_draft(&node->store);
    if (bytes <= STORE_VALUE_BYTES_MAX)
        submit_request(node, OPERATION_STORE_SWAP, bytes);
    else
        on_swapped(node, -EFBIG);
}

void node_store_review(struct node *node)
{
    struct store_client *store = &node->store;
    if (store->drafted && !store->request.pending)
        submit_draft(node);
    if (!store->request.pending && !store->read_wanted)
        store->write_error_number = 0; /* the change is no longer wanted */
    if (store->request.pending || !node_due(node, store->retry_ns))
        return;
    if (store->read_wanted) {
        store->read_wanted = false;
        submit_request(node, OPERATION_STORE_GET, STORE_VALUE_BYTES_MAX);
    } else if (!store->watch.pending) {
        store->watch = (struct operation){
            .kind = OPERATION_STORE_WATCH, .tag = NODE_TAG_WATCH, .revision = store->seen_revision};
        seam_submit(&node->actor, &store->watch);
    }
}
