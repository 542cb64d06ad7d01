/*
 * `braid drive add`, on the node that has the device: examine it, judge it, label it, start its
 * drive actor, and let the next enrolment put it in the map. The label takes the request's UUID, so
 * a request that is seen again after a crash is either in the map or can be done again.
 */
#include "actors/node_state.h"
#include "cluster/enrol.h"
#include "cluster/text.h"
#include "raid/label.h"
#include "reactor/drive_serial.h"

#include <errno.h>

static bool is_asked_for(const struct node *node, const struct uuid *uuid)
{
    for (uint32_t i = 0; i < node->view.map.nodes_count; i++) {
        const struct peer_report *report = &node->view.reports[node->view.map.nodes[i].id];
        for (uint32_t j = 0; j < report->additions_count; j++)
            if (uuid_equal(&report->additions[j].uuid, uuid))
                return true;
    }
    return false;
}

void node_refusals_report(const struct node *node, struct peer_report *report)
{
    for (uint32_t i = 0; i < MIN(node->devices.refusals_made, NODE_REFUSALS_MAX); i++)
        if (is_asked_for(node, &node->devices.refusals[i].uuid))
            *RECORD_APPEND(report, refusals) = node->devices.refusals[i];
}

/* `cause` goes on from the device's name. */
static void turn_down(struct node *node, const struct uuid *uuid, const char *path,
                      const char *cause)
{
    struct node_drives *devices = &node->devices;
    struct drive_refusal *refusal =
        &devices->refusals[devices->refusals_made++ % NODE_REFUSALS_MAX];
    refusal->uuid = *uuid;
    TEXT_SET(refusal->error, "%s:%.160s %s", node->setup.name, path, cause);
    seam_log(&node->actor, LOG_LEVEL_INFO, "not added: %s", refusal->error);
    actor_defer(&node->actor);
}

/* Another addition of the same namespace has reached the map first. */
static bool is_outrun(const struct node *node, const struct drive_slot *slot)
{
    const struct map_drive *holder =
        enrol_namespace_holder(&node->view.map, slot->setup.nameplate.identifiers);
    return holder != NULL && !uuid_equal(&holder->uuid, &slot->uuid);
}

static void abandon(struct node *node, struct drive_slot *slot, const struct problem *problem)
{
    turn_down(node, &slot->uuid, slot->setup.path, problem->text);
    if (slot->state != SLOT_OPEN)
        examination_close(&slot->examination);
    slot_release(node, slot, !is_outrun(node, slot));
}

/* Whose drive actor has the device at this path. */
static const struct drive_slot *holder_of(const struct node *node, const char *path)
{
    for (uint32_t i = 0; i < NODE_DRIVES_MAX; i++) {
        const struct drive_slot *slot = &node->devices.slots[i];
        if ((slot->state == SLOT_OPEN || slot->closing) &&
            (strcmp(slot->setup.path, path) == 0 ||
             nameplate_answers_to(&slot->setup.nameplate, path)))
            return slot;
    }
    return NULL;
}

static bool judge_device(const struct examination *found, struct problem *problem)
{
    const struct device_facts *facts = &found->opening.facts;
    if (found->error_number != 0 && facts->refusal[0] != '\0')
        return refuse(problem, "%s", facts->refusal);
    switch (found->error_number) {
    case 0:
        break;
    case EBUSY:
        return refuse(problem, "is in use: it is mounted, claimed by another program or already a "
                               "braid drive; free it first");
    case EDEADLK:
        return refuse(problem, "is a braid volume, or lies on one; give a drive of that node");
    case ENOTBLK:
        return refuse(problem, "is not a file or a block device; correct the path");
    case EMEDIUMTYPE:
        return refuse(problem, "has sectors of %u bytes; format it with 512 or 4096",
                      facts->sector_bytes);
    default:
        return refuse(problem, "cannot be used: %s; check the path and the device on that node",
                      strerror(found->error_number));
    }
    if (!label_plan(&(struct drive_label){0}, facts->size_bytes))
        return refuse(problem, "is too small; a drive needs at least %d MiB",
                      2 * SEGMENT_BYTES_MIN >> 20);
    if (found->copies_unreadable > 0 || facts->search_error_number != 0)
        return refuse(problem, "gives read errors; check the device");
    return true;
}

/* One of our labels that is not in the map is left from an addition or a removal that broke off. */
static bool judge_content(const struct cluster_map *map, const struct examination *found, bool wipe,
                          struct problem *problem)
{
    static const char way_out[] = "if that may be lost, repeat with --wipe";
    const char *signature = found->opening.facts.signature;
    bool ours = found->status == SEAL_GOOD && uuid_equal(&found->cluster, &map->uuid);
    const struct map_drive *known = ours ? map_drive(map, &found->uuid) : NULL;
    char name[DRIVE_NAME_BYTES];
    if (known == NULL)
        known = enrol_namespace_holder(map, found->opening.facts.nameplate.identifiers);
    if (known != NULL)
        return refuse(problem, "is already in this cluster, as %s; see braid drive list",
                      map_drive_name(map, known, name));
    if (wipe)
        return true;
    if (signature[0] != '\0' && !found->begins_with_seal)
        return refuse(problem, "holds %s; %s", signature, way_out);
    if (found->status == SEAL_GOOD && !ours)
        return refuse(problem, "belongs to another cluster; %s", way_out);
    if (found->status == SEAL_DAMAGED || found->status == SEAL_NEWER_FORMAT)
        return refuse(problem, "has a braid label that is damaged, or of a later version; %s",
                      way_out);
    if (found->members > 0 && !enrol_was_removed(map, &found->uuid))
        return refuse(problem, "holds members that the cluster map does not know; %s", way_out);
    return signature[0] == '\0' || refuse(problem, "holds %s; %s", signature, way_out);
}

static bool is_name_taken(const struct node *node, const char *name)
{
    for (uint32_t i = 0; i < NODE_DRIVES_MAX; i++) {
        const struct drive_slot *slot = &node->devices.slots[i];
        if (slot->state >= SLOT_LABELLING && strcmp(slot->setup.name, name) == 0)
            return true;
    }
    return map_drive_named(&node->view.map, node_self(node), name) != NULL;
}

static bool settle_name(const struct node *node, struct drive_setup *setup, struct problem *problem)
{
    if (setup->name[0] != '\0')
        return !is_name_taken(node, setup->name) ||
               refuse(problem, "cannot be named %s, as another drive is; give another --name",
                      setup->name);
    uint32_t ordinal = 1;
    do
        enrol_name_for(setup->path, ordinal++, setup->name);
    while (is_name_taken(node, setup->name));
    return true;
}

static bool judge(struct node *node, struct drive_slot *slot, struct problem *problem)
{
    const char *lasting_name = slot->examination.opening.facts.lasting_name;
    const struct drive_slot *holder =
        holder_of(node, lasting_name[0] != '\0' ? lasting_name : slot->setup.path);
    if (holder != NULL && slot->examination.error_number == EBUSY)
        return refuse(problem, "is already in this cluster, as %s:%s; see braid drive list",
                      node->setup.name, holder->setup.name);
    return judge_device(&slot->examination, problem) &&
           judge_content(&node->view.map, &slot->examination, slot->wipe, problem) &&
           (enrol_has_room(&node->view.map) ||
            refuse(problem, "does not fit in the cluster map; remove a drive or a volume")) &&
           settle_name(node, &slot->setup, problem);
}

/* False if the addition is over. */
static bool continue_judging(struct node *node, struct drive_slot *slot, struct problem *problem)
{
    if (!is_asked_for(node, &slot->uuid))
        return refuse(problem, "was asked for too long ago; repeat the command");
    if (node->store.request_confirmed < slot->request_awaited)
        return node->view.store_problem.text[0] == '\0' ||
               refuse(problem, "is unchanged, as %s", node->view.store_problem.text);
    if (!judge(node, slot, problem))
        return false;
    if (examination_seize(&slot->examination)) {
        slot->state = SLOT_EXAMINING;
        return true;
    }
    slot->state = SLOT_LABELLING;
    examination_label(&slot->examination, &node->view.map.uuid, &slot->uuid);
    return true;
}

static bool continue_addition(struct node *node, struct drive_slot *slot, struct problem *problem)
{
    const struct drive_report *report = &node->drives[slot - node->devices.slots];
    int32_t error_number = slot->examination.error_number;
    if (is_outrun(node, slot))
        return refuse(problem, "has just been added by another command; see braid drive list");
    if (slot->state == SLOT_OPEN)
        return report->fault == FAULT_NONE ||
               refuse(problem, "has failed already (%s); check the device",
                      drive_fault_name(report->fault));
    if (slot->examination.phase != EXAMINATION_ENDED)
        return true;
    if (slot->state == SLOT_EXAMINING) {
        slot->state = SLOT_JUDGING;
        slot->request_awaited = node->store.requests_started + 1;
        node->store.read_wanted = true;
    }
    if (slot->state == SLOT_JUDGING)
        return continue_judging(node, slot, problem);
    if (error_number != 0)
        return refuse(problem, "cannot be written: %s; check the device", strerror(error_number));
    seam_log(&node->actor, LOG_LEVEL_INFO, "adding %s as drive %s", slot->setup.path,
             slot->setup.name);
    if (slot->examination.opening.facts.lasting_name[0] != '\0')
        TEXT_SET(slot->setup.path, "%s", slot->examination.opening.facts.lasting_name);
    slot_open(node, slot, &slot->examination);
    return true;
}

static bool was_taken_up(const struct node *node, const struct uuid *uuid)
{
    for (uint32_t i = 0; i < NODE_DRIVES_MAX; i++)
        if (uuid_equal(&node->devices.slots[i].uuid, uuid))
            return true;
    for (uint32_t i = 0; i < NODE_REFUSALS_MAX; i++)
        if (uuid_equal(&node->devices.refusals[i].uuid, uuid))
            return true;
    return map_drive(&node->view.map, uuid) != NULL || enrol_was_removed(&node->view.map, uuid);
}

static void take_up(struct node *node, const struct drive_addition *addition)
{
    const struct drive_add *request = &addition->request;
    struct problem problem;
    const struct drive_slot *holder = holder_of(node, request->device);
    if (strcmp(request->node, node->setup.name) != 0 || uuid_is_zero(&addition->uuid) ||
        !enrol_check_names(request, &problem) || was_taken_up(node, &addition->uuid) ||
        (holder != NULL && holder->closing))
        return;
    struct drive_slot *slot = slot_take(node);
    if (slot == NULL) {
        refuse(&problem, "would be one more than a node's %d drives; remove one", NODE_DRIVES_MAX);
        turn_down(node, &addition->uuid, request->device, problem.text);
        return;
    }
    *slot = (struct drive_slot){.state = SLOT_EXAMINING,
                                .uuid = addition->uuid,
                                .joining = true,
                                .spare = request->spare,
                                .wipe = request->wipe};
    TEXT_SET(slot->tier, "%s", request->tier);
    TEXT_SET(slot->setup.name, "%s", request->name);
    TEXT_SET(slot->setup.path, "%s", request->device);
    slot_examine(node, slot);
}

void node_add_review(struct node *node)
{
    struct outlook outlook = outlook_of(&node->actor);
    for (uint32_t i = 0; node->phase == NODE_RUNNING && i < outlook.map->nodes_count; i++) {
        const struct peer_report *report = outlook_report(&outlook, outlook.map->nodes[i].id);
        for (uint32_t j = 0; report != NULL && j < report->additions_count; j++)
            take_up(node, &report->additions[j]);
    }
    for (uint32_t i = 0; i < NODE_DRIVES_MAX; i++) {
        struct drive_slot *slot = &node->devices.slots[i];
        struct problem problem;
        if (slot->joining && !continue_addition(node, slot, &problem))
            abandon(node, slot, &problem);
    }
}
