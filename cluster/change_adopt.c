/* Makes the record of a volume that begins with what a device holds, or does without that device.
 */
#include "cluster/change_parts.h"
#include "cluster/enrol.h"
#include "cluster/placement.h"
#include "cluster/text.h"
#include "proto/adoption.h"

bool change_check_source(const struct cluster_map *map, const struct drive_query *query,
                         struct problem *problem)
{
    if (query->source[0] != '/')
        return refuse(problem, "'%.64s' is not an absolute path; write it as in /dev/sdb",
                      query->source);
    return enrol_check_plain(query->source, problem) &&
           enrol_check_unadopted(map, query->node, query->source, problem);
}

bool adoption_make_room(struct volume_spec *spec, struct problem *problem)
{
    return adoption_stage(spec) == ADOPT_STAGE_OVER ||
           layout_grow(&spec->layout,
                       adoption_plan(spec).end_stripe * layout_stripe_bytes(&spec->layout),
                       problem);
}

bool change_adopt(const struct edit *edit)
{
    const struct adopted_source *source = &edit->change->source;
    const struct map_node *node = map_node_named(edit->draft, source->node);
    if (!change_check_source(edit->draft, &edit->request->query, edit->problem))
        return false;
    if (node == NULL || node->duty.order != NODE_ORDER_SERVE)
        return refuse(edit->problem, "%s is out of service; see braid node list and node resume",
                      edit->request->query.node);
    struct admin_request request = *edit->request;
    request.create.size_bytes = source->size_bytes;
    if (request.create.block_bytes == 0)
        request.create.block_bytes = source->sector_bytes == 4096 ? 4096 : 512;
    struct edit creation = *edit;
    creation.request = &request;
    if (!change_create(&creation))
        return false;
    map_volume(edit->draft, &edit->change->target)->owner = node->id;
    return true;
}

/* A source that works is not given up: the volume would leave it behind. */
static bool give_up_source(const struct edit *edit, const struct map_volume *volume)
{
    const struct volume_spec *spec = &volume->spec;
    const struct volume_report *report = outlook_owner_report(edit->outlook, volume);
    if (adoption_stage(spec) != ADOPT_STAGE_COPY)
        return refuse(edit->problem, "%s has no source to wait for; see braid volume show %s",
                      spec->name, spec->name);
    if (edit->outlook->liveness[volume->owner] == LIVENESS_UP &&
        (report == NULL || !adoption_lacks_source(report->adoption)))
        return refuse(edit->problem, "%s does not lack its source; see braid volume show %s",
                      spec->name, spec->name);
    TEXT_SET(edit->change->warning.text,
             "what has not been copied to %s now gives hosts media errors", spec->name);
    return true;
}

bool edit_source_wait(const struct edit *edit, struct map_volume *volume)
{
    const struct adopted_source *source = &volume->spec.source;
    if (source->given_up)
        return give_up_source(edit, volume);
    const struct map_node *node = placement_owner_named(edit->outlook, source->node, edit->problem);
    if (node == NULL)
        return refuse(edit->problem,
                      "%s, which has the source, is not in service; see braid node list",
                      source->node);
    if (volume->owner != node->id)
        map_set_owner(volume, node->id, edit->outlook->liveness[volume->owner] == LIVENESS_UP, 0);
    return true;
}
