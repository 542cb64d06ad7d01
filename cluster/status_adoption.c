/* What a volume's status says of its source. */
#include "cluster/status_parts.h"
#include "proto/adoption.h"

#include <errno.h>

static void explain_trouble(const struct volume_report *report, struct volume_status *status)
{
    const struct adopted_source *source = &status->source;
    if (source->given_up && adoption_lacks_source(report->adoption))
        TEXT_SET(status->reason,
                 "what was not copied from %s:%.160s gives media errors; save the rest and delete "
                 "the volume, or bring that source back and set wait-for-source=true",
                 source->node, source->path);
    else if (report->adoption == ADOPTION_NO_SOURCE && report->source_error_number == EREMOTE)
        TEXT_SET(status->reason,
                 "what is not yet copied waits, as its source is on another node; run braid volume "
                 "move %s --to %s",
                 status->name, source->node);
    else if (report->adoption == ADOPTION_NO_SOURCE)
        TEXT_SET(status->reason,
                 "what is not yet copied waits, as its source %s:%.160s cannot be read: %s; bring "
                 "that device back and leave it unmounted, or set wait-for-source=false",
                 source->node, source->path, strerror(report->source_error_number));
    else if (report->adoption == ADOPTION_OTHER_SOURCE)
        TEXT_SET(status->reason,
                 "what is not yet copied waits, as its source %s:%.160s has changed or is another "
                 "device; put the original there, or set wait-for-source=false",
                 source->node, source->path);
    else if (report->adoption == ADOPTION_NO_RECORD)
        TEXT_SET(status->reason, "its record of what has been copied is unreadable, so all I/O "
                                 "waits; bring back any missing member, or delete the volume");
    else if (report->adoption == ADOPTION_BAD_BLOCKS)
        TEXT_SET(status->reason,
                 "its source %s:%.160s has unreadable blocks, which wait to be listed as lost; see "
                 "braid volume bad-blocks, and rewrite some if the list is full",
                 source->node, source->path);
}

void status_add_adoption(const struct outlook *outlook, const struct map_volume *volume,
                         struct volume_status *status)
{
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    enum adoption_stage stage = adoption_stage(&volume->spec);
    status->source = volume->spec.source;
    if (stage != ADOPT_STAGE_COPY) {
        status->adoption = stage == ADOPT_STAGE_WIPE ? ADOPTION_COPIED : ADOPTION_NONE;
        return;
    }
    bool is_known = report != NULL && report->adoption != ADOPTION_NONE;
    status->adoption = is_known ? report->adoption : ADOPTION_COPYING;
    TEXT_ADD(status->note, "what is not yet copied is only as safe as %s:%.160s",
             status->source.node, status->source.path);
    if (adoption_pins_owner(&volume->spec) && outlook->liveness[volume->owner] != LIVENESS_UP)
        TEXT_SET(status->reason,
                 "only %s has its source, and is down; bring that node back, or run braid volume "
                 "set %s wait-for-source=false to reach what is copied",
                 status->source.node, status->name);
    /* A degraded volume lists no block as lost, and its own reason says how to mend that. */
    bool has_worse = status->state == VOLUME_OFFLINE ||
                     (status->state != VOLUME_ONLINE && status->adoption == ADOPTION_BAD_BLOCKS);
    if (is_known && !has_worse)
        explain_trouble(report, status);
}
