/* A volume's dealings with its adopter, which it has for as long as it has shards. */
#include "actors/adopter.h"
#include "actors/volume_state.h"
#include "proto/adoption.h"

void adoption_open(struct volume *volume)
{
    if (adoption_stage(&volume->spec) == ADOPT_STAGE_OVER)
        return;
    struct core *core = volume->actor.core;
    struct adoption_plan plan = adoption_plan(&volume->spec);
    volume->adopter = adopter_spawn(core, volume->actor.id, &volume->spec, volume->shards);
    adoption_pass_pace(volume);
    for (uint32_t i = 0; adoption_stage(&volume->spec) == ADOPT_STAGE_COPY && i < core->core_count;
         i++)
        SEND(&volume->actor, volume->shards[i], shard_gate, .adopter = volume->adopter,
             .grain_bytes = plan.grain_bytes, .grains = plan.grains);
}

/*
 * An owner that is still creating would make a lost member anew, so nothing is written before that
 * is over. The members have this spec, so if it says to wipe the record, no later owner needs that.
 */
void adoption_follow_map(struct volume *volume)
{
    const struct map_volume *record = volume->adopter != 0 ? volume_record(volume) : NULL;
    if (record != NULL && record->phase == PHASE_ACTIVE)
        SEND(&volume->actor, volume->adopter, adopter_start,
             .source_given_up = volume->spec.source.given_up,
             .wipe = adoption_stage(&volume->spec) == ADOPT_STAGE_WIPE);
}

void adoption_pass_pace(struct volume *volume)
{
    if (volume->adopter != 0)
        SEND_BODY(&volume->actor, volume->adopter, volume_pace, &volume->pace);
}

void adoption_close(struct volume *volume)
{
    if (volume->adopter != 0)
        SEND(&volume->actor, volume->adopter, adopter_stop,
             .tag = volume_new_tag(volume, FOR_STEP, 0));
    volume->adopter = 0;
}

void adoption_on_report(struct volume *volume, const struct adopter_report *report)
{
    const struct adopted_source *source = &volume->spec.source;
    bool is_news = report->state != volume->adoption.state;
    volume->adoption = *report;
    if (!is_news || adoption_stage(&volume->spec) != ADOPT_STAGE_COPY)
        return;
    if (report->state == ADOPTION_COPYING || report->state == ADOPTION_COPIED)
        VOLUME_LOG(volume, LOG_LEVEL_INFO, "%s %s", adoption_state_name(report->state),
                   source->path);
    else
        VOLUME_LOG(volume, LOG_LEVEL_ERROR, "cannot go on copying %s: %s", source->path,
                   report->error_number != 0 ? strerror(report->error_number)
                                             : adoption_state_name(report->state));
}

void adoption_describe(const struct volume *volume, struct volume_report *report)
{
    if (adoption_stage(&volume->spec) == ADOPT_STAGE_OVER)
        return;
    report->adoption = volume->adoption.state;
    report->source_error_number = volume->adoption.error_number;
}

struct volume_progress adoption_progress(const struct volume *volume)
{
    if (adoption_stage(&volume->spec) != ADOPT_STAGE_COPY)
        return (struct volume_progress){.nsid = volume->spec.nsid};
    return (struct volume_progress){.nsid = volume->spec.nsid,
                                    .activity = ACTIVITY_ADOPT,
                                    .held = volume->pace.held,
                                    .done_bytes = volume->adoption.copied_bytes,
                                    .total_bytes = volume->spec.source.size_bytes};
}
