/* How the node starts: it finds or founds the map, starts its drives, and enters the map. */
#include "actors/node_state.h"
#include "cluster/enrol.h"
#include "cluster/objectives.h"
#include "cluster/text.h"
#include "proto/drive_url.h"

#define PROBE_WAIT_NS (3 * SECOND_NS)

static void found_cluster(struct node *node)
{
    struct problem problem;
    struct cluster_map *draft = node_may_found(node) ? node_draft(node) : NULL;
    const struct node_setup *setup = &node->setup;
    if (draft != NULL && !map_found(draft, setup->cluster_name, node_random_uuid(node),
                                    setup->key_fingerprint, &problem))
        node_fail(node, &problem);
}

static bool has_right_key(const struct node_setup *setup, const struct cluster_map *map,
                          struct problem *problem)
{
    if (setup->key_fingerprint == map->key_fingerprint)
        return true;
    if (map->key_fingerprint == 0)
        return refuse(problem, "cluster %s was founded without a key; remove `key-file`",
                      map->name);
    return refuse(
        problem, "%s cluster %s's key; copy it from another node, and name it in `key-file`",
        setup->key_fingerprint == 0 ? "this node lacks" : "the key file does not hold", map->name);
}

void node_first_map(struct node *node)
{
    const struct cluster_map *map = &node->view.map;
    if (strcmp(map->name, node->setup.cluster_name) != 0) {
        struct problem problem;
        refuse(
            &problem,
            "the store belongs to cluster %s, not %s; correct `cluster` or `store` in braid.conf",
            map->name, node->setup.cluster_name);
        node_fail(node, &problem);
        return;
    }
    struct problem refusal;
    if (!has_right_key(&node->setup, map, &refusal)) {
        node_fail(node, &refusal);
        return;
    }
    /* An earlier process may have used any epoch that is already in the map. */
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        if (!volume_exists(volume))
            continue;
        node->terms[volume->spec.nsid].volume = volume->spec.uuid;
        node->terms[volume->spec.nsid].spent_epoch = volume->epoch;
    }
    node->phase = NODE_PROBING;
    node->phase_deadline_ns = node_now_ns(node) + PROBE_WAIT_NS;
    node->enrolment_wanted = true;
    node_drives_start(node);
}

static uint32_t copy_addresses(const struct network_setup *network, char addresses[][ADDRESS_BYTES])
{
    for (uint32_t i = 0; i < network->count; i++)
        text_set(addresses[i], ADDRESS_BYTES, "%s", network->ports[i].address);
    return network->count;
}

static const char *tier_of(const struct node *node, const struct drive_slot *slot)
{
    if (slot->tier[0] != '\0')
        return slot->tier;
    if (node->setup.tier[0] != '\0')
        return node->setup.tier;
    return is_drive_url(slot->setup.path) ? TIER_NETWORK : TIER_INSIDE;
}

void node_describe_drive(const struct node *node, uint32_t index, struct map_drive *drive)
{
    const struct drive_slot *slot = &node->devices.slots[index];
    const struct drive_report *report = &node->drives[index];
    uint32_t atomic_bytes =
        node->setup.atomic_bytes != 0 ? node->setup.atomic_bytes : slot->setup.atomic_bytes;
    *drive = (struct map_drive){.uuid = report->uuid,
                                .size_bytes = slot->setup.size_bytes,
                                .sector_bytes = slot->setup.sector_bytes,
                                .atomic_bytes = MAX(atomic_bytes, slot->setup.sector_bytes),
                                .spare = slot->spare,
                                .tier_given = slot->tier[0] != '\0',
                                .segment_bytes = report->segment_bytes,
                                .segments = report->segments};
    drive->remote = drive_url_identity(slot->setup.path, slot->setup.nameplate.identifiers);
    TEXT_SET(drive->tier, "%s", tier_of(node, slot));
    TEXT_SET(drive->name, "%s", slot->setup.name);
    TEXT_SET(drive->path, "%s", slot->configured ? "" : slot->setup.path);
}

static void describe_self(const struct node *node, struct enrolment *enrolment)
{
    const struct node_setup *setup = &node->setup;
    struct map_node *entry = &enrolment->node;
    *enrolment = (struct enrolment){.starting = !node->view.joined};
    entry->release = view_of(&node->actor)->release;
    TEXT_SET(entry->name, "%s", setup->name);
    TEXT_SET(entry->rack, "%s", setup->rack);
    entry->frontend_count = copy_addresses(&setup->frontend, entry->frontend);
    entry->backend_count = copy_addresses(&setup->backend, entry->backend);
    entry->control_count = copy_addresses(&setup->control, entry->control);
    for (; enrolment->configured_count < setup->drive_count; enrolment->configured_count++)
        TEXT_SET(enrolment->configured[enrolment->configured_count], "%s",
                 setup->drives[enrolment->configured_count].name);
    for (uint32_t i = 0; i < NODE_DRIVES_MAX; i++)
        if (!uuid_is_zero(&node->drives[i].uuid) && node->drives[i].fault == FAULT_NONE)
            node_describe_drive(node, i, &enrolment->drives[enrolment->drive_count++]);
}

/* Two processes under one id would both act on its epochs. */
void node_check_identity(struct node *node)
{
    struct enrolment enrolment;
    describe_self(node, &enrolment);
    const struct map_node *entry = map_node(&node->view.map, node_self(node));
    if (enrolment_has_addresses(&enrolment, entry))
        return;
    struct problem problem;
    refuse(&problem, "another process has joined as %s, at %s; give each node its own name",
           entry->name, entry->control[0]);
    node_fail(node, &problem);
}

static void enrol_self(struct node *node)
{
    struct cluster_map *draft = node_draft(node);
    if (draft == NULL)
        return;
    struct enrolment enrolment;
    struct problem problem;
    describe_self(node, &enrolment);
    bool allowed = enrol(draft, &enrolment, &problem);
    if (allowed && !record_equal(cluster_map_schema(), draft, &node->view.map))
        return;
    node_discard_draft(node);
    node->enrolment_wanted = false;
    if (!allowed && node->view.joined)
        seam_log(&node->actor, LOG_LEVEL_ERROR, "cannot add a drive to the map: %s", problem.text);
    else if (!allowed)
        node_fail(node, &problem);
}

static void accept_peers(struct node *node)
{
    for (uint32_t i = 0; !node->accepts_peers && i < node->setup.control.count; i++)
        acceptor_spawn(node->actor.core, node->setup.control.ports[i].listener, SESSION_FEED);
    node->accepts_peers = true;
}

static void join(struct node *node)
{
    struct actor *actor = &node->actor;
    const struct cluster_map *map = &node->view.map;
    uint16_t self = map_node_named(map, node->setup.name)->id;
    view_of(actor)->node_id = self;
    node->phase = NODE_RUNNING;
    node->view.joined = true;
    node->view.liveness[self] = LIVENESS_UP;
    seam_log(actor, LOG_LEVEL_INFO, "joined cluster %s as %s (node id %u)", map->name,
             node->setup.name, self);

    node_publish_map(node);
    node_report_review(node);
    accept_peers(node);
    timer_start(actor, &node->heartbeat, HEARTBEAT_NS, NODE_TAG_HEARTBEAT);
    actor_defer(actor);
}

void node_join_review(struct node *node)
{
    if (node->view.store_problem.text[0] != '\0')
        accept_peers(node); /* one of them may be recovering the map */
    if (node->phase == NODE_SEEKING) {
        found_cluster(node);
        return;
    }
    node_drives_review(node);
    if (node->phase == NODE_PROBING && !node_drives_have_reported(node) &&
        !node_due(node, node->phase_deadline_ns))
        return;
    if (node->enrolment_wanted)
        enrol_self(node);
    if (node->phase == NODE_PROBING && !node->enrolment_wanted)
        join(node);
}
