/* Changes to a volume that exists. */
#include "cluster/change_parts.h"
#include "cluster/filesystems.h"
#include "cluster/migration.h"
#include "cluster/placement.h"
#include "cluster/relocation.h"
#include "cluster/scrub.h"
#include "cluster/settings.h"
#include "cluster/text.h"
#include "cluster/volume_limits.h"
#include "proto/codec.h"

#include <inttypes.h>

bool change_delete(const struct edit *edit)
{
    struct map_volume *volume = edit_volume(edit, edit->request->delete.name);
    if (volume == NULL) /* but if it was there at first, another deletion has done the work */
        return !uuid_is_zero(&edit->change->target);
    if (volume->spec.protected)
        return refuse(edit->problem,
                      "%s is protected; run braid volume set %s protected=false first",
                      volume->spec.name, volume->spec.name);
    const struct filesystem *fs = map_filesystem_on(edit->draft, &volume->spec.uuid);
    if (fs != NULL)
        return refuse(edit->problem, "%s is part of file system %s; run braid fs delete %s first",
                      volume->spec.name, fs->spec.name, fs->spec.name);
    volume->phase = PHASE_DELETING;
    return true;
}

static bool has_room_for_local_copy(const struct outlook *outlook, struct map_volume volume,
                                    uint16_t home)
{
    struct relocation relocation = relocation_begin(outlook);
    volume.home = home;
    bool fits = relocation_can_meet(&relocation, &volume);
    relocation_end(&relocation);
    return fits;
}

static bool check_objectives_follow(const struct edit *edit, const struct map_volume *volume,
                                    const struct map_node *to)
{
    uint16_t pinned = objectives_pinned_node(edit->draft, volume);
    if (pinned != 0 && pinned != to->id)
        return refuse_pinned(edit->draft, volume, edit->problem);
    return !volume->spec.objectives.local_copy || volume->home == to->id ||
           has_room_for_local_copy(edit->outlook, *volume, to->id) ||
           refuse(edit->problem,
                  "no drive inside %s can take the local copy of %s; add one, or run braid volume "
                  "set %s local-copy=false",
                  to->name, volume->spec.name, volume->spec.name);
}

bool change_move(const struct edit *edit)
{
    const struct volume_move *request = &edit->request->move;
    struct map_volume *volume = edit_volume(edit, request->name);
    const struct map_node *to =
        volume == NULL ? NULL : placement_owner_named(edit->outlook, request->to, edit->problem);
    if (to == NULL || !check_objectives_follow(edit, volume, to))
        return false;
    struct problem pathless;
    bool strands = volume->owner != to->id &&
                   !outlook_check_paths(edit->outlook, to, volume->spec.nsid, &pathless);
    edit->change->refusal_may_pass = strands;
    if (strands && !request->force)
        return refuse(edit->problem, "%s", pathless.text);
    const struct objectives *objectives = &volume->spec.objectives;
    if (!objectives_confine(objectives) || strcmp(objectives->confined_to, to->name) == 0)
        volume->home = to->id;
    volume->next_home = 0;
    struct map_volume *destination = migration_destination(edit->draft, volume);
    if (destination != NULL && !is_tied_to_home(destination))
        destination->home = to->id;
    if (volume->owner != to->id)
        map_set_owner(volume, to->id, edit->outlook->liveness[volume->owner] == LIVENESS_UP, 0);
    if (strands)
        volume->stranding_epoch = volume->epoch;
    return true;
}

bool change_start(const struct edit *edit)
{
    struct volume_start *request = &edit->change->request.start;
    struct map_volume *volume = edit_volume(edit, request->name);
    if (volume == NULL)
        return false;
    const struct volume_report *report = outlook_owner_report(edit->outlook, volume);
    if (request->unverified) {
        volume->unverified = false;
        return true;
    }
    uint32_t torn_id = report == NULL ? 0 : report->torn_id;
    if (request->torn_id == 0)
        request->torn_id = torn_id;
    if (request->torn_id == 0 ||
        (request->torn_id != torn_id && request->torn_id != volume->forced_id))
        return refuse(edit->problem, "%s is not waiting with those torn stripes; see braid status",
                      request->name);
    volume->forced_id = request->torn_id;
    return true;
}

/* Its members are being made to the spec as it is. */
bool edit_check_created(const struct edit *edit, const struct map_volume *volume)
{
    return volume->phase == PHASE_ACTIVE ||
           refuse(edit->problem, "%s is still being created; see braid volume wait %s",
                  volume->spec.name, volume->spec.name);
}

/* The draft has the grown volume. */
static bool check_room(const struct edit *edit, const struct map_volume *volume)
{
    const struct cluster_map *draft = edit->draft;
    struct drive_usage *usage = map_usage(draft);
    const struct map_drive *fullest = NULL;
    uint64_t lacking_bytes = 0;
    EACH_BIT (slot, layout_slots(&volume->spec.layout)) {
        const struct map_drive *drive = map_member_drive(draft, volume, slot);
        uint64_t segments = usage[drive - draft->drives].segments;
        uint64_t bytes = (segments - MIN(segments, drive->segments)) * drive->segment_bytes;
        if (bytes > lacking_bytes) {
            fullest = drive;
            lacking_bytes = bytes;
        }
    }
    free(usage);
    char name[DRIVE_NAME_BYTES];
    return fullest == NULL ||
           refuse(edit->problem,
                  "%s has %" PRIu64 " MiB too little free space for its member of %s; give a "
                  "smaller size, delete a volume, or see braid drive replace",
                  map_drive_name(draft, fullest, name), lacking_bytes / MIB, volume->spec.name);
}

bool change_resize(const struct edit *edit)
{
    const struct volume_resize *request = &edit->request->resize;
    struct map_volume *volume = edit_volume(edit, request->name);
    if (volume == NULL || !edit_check_created(edit, volume) || !edit_check_settled(edit, volume))
        return false;
    struct volume_spec *spec = &volume->spec;
    if (spec->source.size_bytes != 0)
        return refuse(edit->problem,
                      "%s is still being copied from its source; see braid volume show %s",
                      spec->name, spec->name);
    /* Half of the range is beyond any layout, and leaves room to add and to round. */
    uint64_t size_bytes = MIN(request->size_bytes, UINT64_MAX / 2);
    size_bytes =
        roundup(size_bytes + (request->relative ? spec->size_bytes : 0), spec->block_bytes);
    if (size_bytes < spec->size_bytes)
        return refuse(edit->problem,
                      "%s has %" PRIu64 " bytes and cannot shrink; give a larger size, or copy it "
                      "to a new volume",
                      spec->name, spec->size_bytes);
    if (size_bytes == spec->size_bytes)
        return true;
    if (!layout_grow(&spec->layout, size_bytes, edit->problem))
        return refuse(edit->problem, "%s cannot grow so far: %s", spec->name, edit->problem->text);
    spec->size_bytes = size_bytes;
    spec->revision++;
    if (!outlook_serving(edit->outlook, volume))
        TEXT_SET(edit->change->warning.text, "%s is offline, and grows once it is back",
                 spec->name);
    return check_room(edit, volume);
}

/* The data moves, as in any migration, unless it is where the new objectives want it already. */
static bool set_objectives(const struct edit *edit, struct map_volume *volume)
{
    const struct assignments *set = &edit->request->set;
    struct volume_migrate request = {.to.objectives = set->objectives};
    for (uint32_t i = 0; i < set->values_count; i++) {
        request.sets_tiers |= set->values[i].key == KEY_TIER;
        request.sets_confinement |= set->values[i].key == KEY_CONFINE_TO;
        request.sets_local_copy |= set->values[i].key == KEY_LOCAL_COPY;
    }
    return !(request.sets_tiers || request.sets_confinement || request.sets_local_copy) ||
           edit_migrate(edit, volume, &request);
}

bool change_set(const struct edit *edit)
{
    struct map_volume *volume = edit_volume(edit, edit->request->set.name);
    if (volume == NULL || !edit_check_created(edit, volume))
        return false;
    struct volume_spec before = volume->spec;
    if (!settings_assign_volume(&volume->spec, &edit->request->set, edit->problem) ||
        !volume_limits_assign(&volume->limits, &edit->request->set, edit->problem))
        return false;
    if (volume->spec.source.given_up != before.source.given_up && !edit_source_wait(edit, volume))
        return false;
    volume->spec.revision += !record_equal(volume_spec_schema(), &before, &volume->spec);
    return set_objectives(edit, volume);
}

bool change_scrub(const struct edit *edit)
{
    const struct volume_scrub *request = &edit->request->scrub;
    struct map_volume *volume = edit_volume(edit, request->name);
    if (volume == NULL || !edit_check_created(edit, volume))
        return false;
    struct scrub_record *scrub = &volume->scrub;
    if (request->stop && !scrub->running)
        return refuse(edit->problem, "%s is not being scrubbed; see braid volume show %s",
                      request->name, request->name);
    if (request->stop) {
        scrub->stopped = true;
        scrub_end(scrub, edit->change->unix_s);
        return true;
    }
    const struct volume_report *report = outlook_owner_report(edit->outlook, volume);
    if (migration_destination(edit->draft, volume) != NULL)
        TEXT_SET(edit->change->warning.text, "the scrub waits until %s has migrated",
                 request->name);
    else if (report == NULL || report->health != VOLUME_ONLINE)
        TEXT_SET(edit->change->warning.text, "the scrub waits until %s has all of its redundancy",
                 request->name);
    if (!scrub->running || (request->repair && !scrub->repair))
        scrub_start(scrub, request->repair);
    else if (edit->change->warning.text[0] == '\0')
        TEXT_SET(edit->change->warning.text, "a scrub of %s is under way already%s", request->name,
                 scrub->repair ? ", with --repair" : "");
    return true;
}
