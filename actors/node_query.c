/* A query, on a node that has the devices. */
#include "actors/node_state.h"
#include "cluster/hardware.h"
#include "cluster/text.h"

static_assert(sizeof(struct seal) <= SIGHTING_START_BYTES, "a sighting shows whether it has one");

static void forget_sightings(struct node_queries *queries)
{
    free(queries->sightings);
    queries->sightings = NULL;
    queries->sightings_count = 0;
}

static struct drive_answer *add_answer(struct node *node)
{
    struct node_queries *queries = &node->queries;
    struct drive_answer *answer = &queries->answers[queries->answer_count++];
    *answer = (struct drive_answer){.ticket = queries->current.ticket};
    actor_defer(&node->actor);
    return answer;
}

static const struct drive_slot *slot_named(const struct node *node, const char *name)
{
    for (uint32_t i = 0; i < NODE_DRIVES_MAX; i++) {
        const struct drive_slot *slot = &node->devices.slots[i];
        if (slot_in_service(slot) && strcmp(slot->setup.name, name) == 0)
            return slot;
    }
    return NULL;
}

static void refuse_light(struct node *node, const char *cause)
{
    TEXT_SET(add_answer(node)->error, "%s:%s %s", node->setup.name, node->queries.current.drive,
             cause);
}

/* A drive that has gone is still known by where it was. */
static void start_locating(struct node *node)
{
    struct node_queries *queries = &node->queries;
    const struct drive_slot *slot = slot_named(node, queries->current.drive);
    if (slot == NULL || slot->setup.size_bytes == 0) {
        refuse_light(node, "has not been seen since its node started, so its slot is not known; "
                           "see braid drive scan");
    } else if (slot->setup.nameplate.pci_address[0] == '\0') {
        refuse_light(node, "is not a whole NVMe drive in that node, so it has no slot to light");
    } else {
        queries->light = (struct device_light){.on = queries->current.light};
        TEXT_SET(queries->light.pci_address, "%s", hardware_of(&slot->setup.nameplate).pci_address);
        queries->operation =
            (struct operation){OPERATION_LOCATE, .tag = NODE_TAG_QUERY, .light = &queries->light};
        seam_submit(&node->actor, &queries->operation);
    }
}

static void start_scanning(struct node *node)
{
    struct node_queries *queries = &node->queries;
    queries->found = allocate(NODE_SIGHTINGS_MAX, sizeof(*queries->found));
    queries->operation =
        (struct operation){OPERATION_SCAN, .tag = NODE_TAG_QUERY, .item_count = NODE_SIGHTINGS_MAX,
                           .sightings = queries->found};
    seam_submit(&node->actor, &queries->operation);
}

/* A controller that braid has taken from Linux is seen without its namespace. */
static const struct drive_slot *holder_of(const struct node *node, const struct nameplate *seen)
{
    for (uint32_t i = 0; i < NODE_DRIVES_MAX; i++) {
        const struct drive_slot *slot = &node->devices.slots[i];
        struct drive_hardware own = hardware_of(&slot->setup.nameplate);
        if (slot->state == SLOT_OPEN && strcmp(own.pci_address, seen->pci_address) == 0 &&
            own.namespace_id != 0 &&
            (seen->namespace_id == 0 || seen->namespace_id == own.namespace_id))
            return slot;
    }
    return NULL;
}

static void add_sighting(struct node *node, struct device_sighting *found)
{
    struct drive_sighting *entry = RECORD_APPEND(&node->queries, sightings);
    nameplate_terminate(&found->nameplate);
    const struct drive_slot *slot = holder_of(node, &found->nameplate);
    entry->hardware = hardware_of(slot != NULL ? &slot->setup.nameplate : &found->nameplate);
    entry->size_bytes = slot != NULL ? slot->setup.size_bytes : found->size_bytes;
    TEXT_SET(entry->node, "%s", node->setup.name);
    TEXT_SET(entry->device, "%.*s", (int)sizeof(found->name) - 1, found->name);
    if (slot != NULL)
        TEXT_SET(entry->drive, "%s:%s", node->setup.name, slot->setup.name);
    else if (seal_claimed_bytes(found->start) != 0)
        TEXT_SET(entry->reason, "has a braid label");
    else
        TEXT_SET(entry->reason, "%.*s", (int)sizeof(found->use) - 1, found->use);
    entry->state = slot != NULL               ? SIGHTING_OURS
                   : entry->reason[0] != '\0' ? SIGHTING_IN_USE
                                              : SIGHTING_FREE;
}

static void on_scanned(struct node *node, int64_t result)
{
    struct node_queries *queries = &node->queries;
    uint32_t count = (uint32_t)MIN(MAX(result, 0), NODE_SIGHTINGS_MAX);
    seam_witness(&node->actor, queries->found, count * sizeof(*queries->found));
    forget_sightings(queries);
    for (uint32_t i = 0; i < count; i++)
        add_sighting(node, &queries->found[i]);
    free(queries->found);
    queries->found = NULL;
    struct drive_answer *answer = add_answer(node);
    if (result < 0)
        TEXT_SET(answer->error, "%s cannot look for drives: %s", node->setup.name,
                 strerror((int)-result));
}

static void on_located(struct node *node, int64_t result)
{
    char *refusal = node->queries.light.refusal;
    if (result == 0) {
        (void)add_answer(node);
        return;
    }
    seam_witness(&node->actor, refusal, DEVICE_REFUSAL_BYTES);
    refusal[DEVICE_REFUSAL_BYTES - 1] = '\0';
    refuse_light(node, refusal[0] != '\0' ? refusal : "cannot be lit just now; try again");
}

static void on_source_done(struct node *node, int64_t result)
{
    struct drive_answer answer = {.ticket = node->queries.current.ticket};
    if (node_source_examined(node, result, &answer))
        *add_answer(node) = answer;
}

void node_on_query_done(struct node *node, int64_t result)
{
    if (node->queries.source.phase != SOURCE_CLOSED)
        on_source_done(node, result);
    else if (node->queries.operation.kind == OPERATION_SCAN)
        on_scanned(node, result);
    else
        on_located(node, result);
}

/* Marks the answers that this report asks for, and returns a query that has none, or `other`. */
static const struct drive_query *match_queries(const struct node *node,
                                               const struct peer_report *report, bool wanted[],
                                               const struct drive_query *other)
{
    const struct node_queries *queries = &node->queries;
    for (uint32_t i = 0; report != NULL && i < report->queries_count; i++) {
        const struct drive_query *query = &report->queries[i];
        uint32_t index = 0;
        while (index < queries->answer_count && queries->answers[index].ticket != query->ticket)
            index++;
        if (index < queries->answer_count)
            wanted[index] = true;
        else if (other == NULL && query_concerns(query, node->setup.name))
            other = query;
    }
    return other;
}

static void keep_answers(struct node *node, const bool wanted[])
{
    struct node_queries *queries = &node->queries;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < queries->answer_count; i++)
        if (wanted[i])
            queries->answers[kept++] = queries->answers[i];
    if (kept < queries->answer_count)
        actor_defer(&node->actor);
    queries->answer_count = kept;
    if (kept == 0)
        forget_sightings(queries);
}

void node_answers_review(struct node *node)
{
    struct node_queries *queries = &node->queries;
    struct outlook outlook = outlook_of(&node->actor);
    bool wanted[NODE_QUERIES_MAX] = {0};
    const struct drive_query *next = NULL;
    for (uint32_t i = 0; i < outlook.map->nodes_count; i++)
        next =
            match_queries(node, outlook_report(&outlook, outlook.map->nodes[i].id), wanted, next);
    keep_answers(node, wanted);
    if (next == NULL || queries->operation.pending || queries->source.phase != SOURCE_CLOSED ||
        queries->answer_count == NODE_QUERIES_MAX)
        return;
    queries->current = *next;
    if (next->source[0] != '\0')
        source_open(&queries->source, &node->actor, NODE_TAG_QUERY, next->source);
    else if (next->drive[0] != '\0')
        start_locating(node);
    else
        start_scanning(node);
}

void node_answers_report(const struct node *node, struct peer_report *report)
{
    for (uint32_t i = 0; i < node->queries.answer_count; i++)
        *RECORD_APPEND(report, answers) = node->queries.answers[i];
    for (uint32_t i = 0; i < node->queries.sightings_count; i++)
        *RECORD_APPEND(report, sightings) = node->queries.sightings[i];
}

void node_answers_destroy(struct node *node)
{
    free(node->queries.found);
    source_destroy(&node->queries.source);
    free(node->queries.sightings);
}
