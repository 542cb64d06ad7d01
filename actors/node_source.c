/* `braid volume adopt`, on the node that has the source: its first examination, and its release. */
#include "actors/node_state.h"
#include "cluster/text.h"
#include "proto/adoption.h"

#include <errno.h>

static const struct drive_slot *drive_at(const struct node *node, const char *path)
{
    for (uint32_t i = 0; i < NODE_DRIVES_MAX; i++) {
        const struct drive_slot *slot = &node->devices.slots[i];
        if (slot_in_service(slot) && strcmp(slot->setup.path, path) == 0)
            return slot;
    }
    return NULL;
}

static bool judge(const struct node *node, const struct source *source, struct problem *problem)
{
    const struct drive_slot *drive = drive_at(node, source->found.path);
    if (drive != NULL)
        return refuse(problem, "is this cluster's drive %s:%s; give a device with other data",
                      node->setup.name, drive->setup.name);
    switch (source->error_number) {
    case 0:
        return !source->has_label ||
               refuse(problem, "has the label of a braid drive; give a device with other data");
    case EBUSY:
        return refuse(problem, "is in use: it is mounted, claimed by another program, a braid "
                               "drive or being adopted; free it first");
    case EDEADLK:
        return refuse(problem, "is a braid volume, or lies on one; see braid volume migrate");
    case ENOTBLK:
        return refuse(problem, "is not a file or a block device; correct the path");
    case ENOMEDIUM:
        return refuse(problem, "is empty; make a new volume with braid volume create");
    case EMEDIUMTYPE:
        return refuse(problem, "has sectors of %u bytes; copy it to an image, and adopt that",
                      source->opening.facts.sector_bytes);
    default:
        return refuse(problem, "cannot be read: %s; check the path and the device on that node",
                      strerror(source->error_number));
    }
}

/* It is closed again first, so that the adopter finds it free. */
bool node_source_examined(struct node *node, int64_t result, struct drive_answer *answer)
{
    struct source *source = &node->queries.source;
    source_complete(source, result);
    if (source->phase == SOURCE_OPEN)
        source_close(source);
    if (source->phase != SOURCE_CLOSED)
        return false;
    struct problem problem;
    if (judge(node, source, &problem))
        answer->source = source->found;
    else
        TEXT_SET(answer->error, "%s:%.160s %s", node->setup.name, source->found.path, problem.text);
    return true;
}

void node_source_follow(struct node *node, const struct volume_report *report,
                        const struct map_volume *volume)
{
    enum adoption_stage stage = adoption_stage(&volume->spec);
    bool is_over = (stage == ADOPT_STAGE_COPY && report->adoption == ADOPTION_COPIED) ||
                   (stage == ADOPT_STAGE_WIPE && report->adoption == ADOPTION_WIPED);
    struct map_volume *draft =
        is_over && volume->phase == PHASE_ACTIVE ? node_draft_volume(node, volume) : NULL;
    if (draft == NULL || draft->epoch != volume->epoch)
        return;
    draft->spec.source = (struct adopted_source){
        .size_bytes = stage == ADOPT_STAGE_COPY ? volume->spec.source.size_bytes : 0};
    draft->spec.revision++;
}
