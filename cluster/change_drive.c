/* The operator's orders for a drive. The owners of its volumes carry them out: see rebuild.h. */
#include "cluster/change_parts.h"
#include "cluster/relocation.h"
#include "cluster/text.h"

/* The map's record; the draft has its copy in the same place. */
static const struct map_drive *find_drive(const struct edit *edit, const char *name)
{
    return map_find_drive(edit->outlook->map, name, edit->problem);
}

static struct map_drive *draft_of(const struct edit *edit, const struct map_drive *drive)
{
    return &edit->draft->drives[drive - edit->outlook->map->drives];
}

static bool is_working(const struct outlook *outlook, const struct map_drive *drive)
{
    return drive->order != ORDER_FAIL && outlook_drive_health(outlook, drive) == DRIVE_OK;
}

/* The roles that stay sound without that drive, and without those that have their orders. */
static uint32_t roles_staying(const struct outlook *outlook, const struct map_volume *volume,
                              const struct volume_report *report, const struct map_drive *going)
{
    uint32_t roles = outlook_sound_roles(outlook, volume, report);
    EACH_BIT (role, roles) {
        const struct map_drive *drive = map_serving_drive(outlook->map, volume, report, role);
        if (drive == going || drive->order == ORDER_FAIL || drive->order == ORDER_REMOVE)
            roles &= ~bit_of(role);
    }
    return roles;
}

static bool check_volume_survives(const struct edit *edit, const struct map_volume *volume,
                                  const struct map_drive *drive)
{
    const struct volume_report *report = outlook_owner_report(edit->outlook, volume);
    struct grouping grouping = layout_grouping(&volume->spec.layout);
    const char *name = volume->spec.name;
    const char *drive_name = edit->request->drive.name;
    if (!report_is_serving(volume, report))
        return refuse(edit->problem,
                      "volume %s is offline and may need %s; bring it back first (see braid "
                      "status), or delete it",
                      name, drive_name);
    uint32_t role = slot_role(map_slot_on(volume, drive));
    if (map_serving_drive(edit->outlook->map, volume, report, role) != drive)
        return true;
    if (report->health == VOLUME_RESYNCING && grouping.data > 1)
        return refuse(edit->problem,
                      "volume %s has no parity to rely on until its resync ends; wait for that",
                      name);
    uint32_t staying = roles_staying(edit->outlook, volume, report, drive);
    if (count_bits(staying & group_of(grouping, role)) >= grouping.data)
        return true;
    return refuse(edit->problem,
                  "volume %s has no redundancy left to do without %s; %scopy the drive with braid "
                  "drive replace %s",
                  name, drive_name, grouping.members > 1 ? "wait for its rebuild, or " : "",
                  drive_name);
}

static bool check_volumes_survive(const struct edit *edit, const struct map_drive *drive)
{
    const struct cluster_map *map = edit->outlook->map;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        if (!volume_exists(volume) || map_slot_on(volume, drive) == SLOTS_MAX ||
            check_volume_survives(edit, volume, drive))
            continue;
        if (volume_is_destination(volume))
            refuse_for_destination(edit, volume, edit->request->drive.name);
        return false;
    }
    return true;
}

/* Counts the role's newcomer against the drive that it would go to. `with` is NULL for any. */
static bool book_room(const struct edit *edit, struct relocation *relocation,
                      const struct map_volume *volume, uint32_t role, const struct map_drive *with)
{
    const struct map_drive *target =
        with != NULL ? with : relocation_pick(relocation, volume, role);
    if (target == NULL)
        return refuse(edit->problem,
                      "the member of volume %s on %s has nowhere to go: no other drive has room "
                      "for it within the placement rules; add one with braid drive add",
                      volume->spec.name, edit->request->drive.name);
    enum fitness fitness = relocation_fitness(relocation, volume, role, target);
    if (fitness != FIT) {
        refuse_unfit(edit->outlook->map, &volume->spec, target, fitness, edit->problem);
        return refuse(edit->problem, "the member of volume %s cannot go there: %s",
                      volume->spec.name, edit->problem->text);
    }
    relocation_take(relocation, volume, target);
    return true;
}

static void warn_if_elsewhere(const struct edit *edit, const struct map_volume *volume,
                              uint32_t role, const struct map_drive *with)
{
    const struct cluster_map *map = edit->outlook->map;
    const struct map_drive *drive = map_member_drive(map, volume, newcomer_slot(role));
    char name[DRIVE_NAME_BYTES];
    if (with != NULL && drive != with)
        TEXT_SET(edit->change->warning.text,
                 "the member of volume %s is already on its way to %s, and carries on there",
                 volume->spec.name, map_drive_name(map, drive, name));
}

static bool check_room(const struct edit *edit, const struct map_drive *drive,
                       const struct map_drive *with)
{
    const struct cluster_map *map = edit->outlook->map;
    struct relocation relocation = relocation_begin(edit->outlook);
    bool fits = true;
    for (uint32_t i = 0; fits && i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        uint32_t role = map_slot_on(volume, drive);
        if (!volume_exists(volume) || role >= MEMBERS_MAX)
            continue;
        if (layout_slot(&volume->spec.layout, newcomer_slot(role)) != NULL)
            warn_if_elsewhere(edit, volume, role, with);
        else
            fits = book_room(edit, &relocation, volume, role, with);
    }
    relocation_end(&relocation);
    return fits;
}

/* Of what stands in the way of rebuilding the drive's members from the others. */
static void warn_of_bad_sources(const struct edit *edit, const struct map_drive *drive)
{
    const struct outlook *outlook = edit->outlook;
    for (uint32_t i = 0; i < outlook->map->volumes_count; i++) {
        const struct map_volume *volume = &outlook->map->volumes[i];
        if (!volume_is_shown(volume) || map_slot_on(volume, drive) == SLOTS_MAX)
            continue;
        if (!outlook_serving(outlook, volume))
            TEXT_SET(edit->change->warning.text,
                     "volume %s is offline, so its member cannot be rebuilt; see braid status",
                     volume->spec.name);
        else if (scrub_unrepaired(&volume->scrub) > 0)
            TEXT_SET(edit->change->warning.text,
                     "volume %s has mismatches, which its rebuild will hide; note their ranges in "
                     "braid volume show %s",
                     volume->spec.name, volume->spec.name);
    }
}

/* For an order that is carried out even so. */
static void warn_of_obstacles(const struct edit *edit, const struct map_drive *drive)
{
    if (!check_room(edit, drive, NULL))
        edit->change->warning = *edit->problem;
    warn_of_bad_sources(edit, drive);
}

static void warn_of_strays(const struct edit *edit, const struct map_drive *drive)
{
    for (uint32_t i = 0; i < edit->draft->volumes_count; i++) {
        const struct map_volume *volume = &edit->draft->volumes[i];
        if (volume_exists(volume) && map_slot_on(volume, drive) != SLOTS_MAX &&
            !objectives_allow_tier(&volume->spec.objectives, drive))
            TEXT_SET(edit->change->warning.text,
                     "volume %s does not use tier %s, so its member leaves %s as soon as another "
                     "drive can take it",
                     volume->spec.name, drive->tier, edit->request->drive.name);
    }
}

bool change_drive_set(const struct edit *edit)
{
    const struct drive_change *request = &edit->request->drive;
    const struct map_drive *found = find_drive(edit, request->name);
    if (found == NULL || !tier_check(request->tier, edit->problem))
        return false;
    struct map_drive *drive = draft_of(edit, found);
    TEXT_SET(drive->tier, "%s", request->tier);
    drive->tier_given = true;
    warn_of_strays(edit, drive);
    return true;
}

bool change_drive_fail(const struct edit *edit)
{
    const struct map_drive *drive = find_drive(edit, edit->request->drive.name);
    if (drive == NULL || (is_working(edit->outlook, drive) && !check_volumes_survive(edit, drive)))
        return false;
    warn_of_obstacles(edit, drive);
    draft_of(edit, drive)->then_remove |= drive->order == ORDER_REMOVE;
    draft_of(edit, drive)->order = ORDER_FAIL;
    return true;
}

bool change_drive_restore(const struct edit *edit)
{
    const struct map_drive *drive = find_drive(edit, edit->request->drive.name);
    if (drive == NULL)
        return false;
    struct map_drive *restored = draft_of(edit, drive);
    restored->order = ORDER_USE;
    restored->replace_with = (struct uuid){{0}};
    restored->then_remove = false;
    if (outlook_drive_health(edit->outlook, drive) != DRIVE_OK)
        TEXT_SET(edit->change->warning.text,
                 "%s is in use again, but it is still faulty or absent; see braid drive show",
                 edit->request->drive.name);
    return true;
}

/* A drive that is failed or being removed stays so: its members are leaving anyway. */
bool change_drive_replace(const struct edit *edit)
{
    const struct drive_change *request = &edit->request->drive;
    const struct map_drive *drive = find_drive(edit, request->name);
    if (drive == NULL)
        return false;
    const struct map_drive *with = NULL;
    if (request->with[0] != '\0' && (with = find_drive(edit, request->with)) == NULL)
        return false;
    if (with == drive)
        return refuse(edit->problem, "%s cannot replace itself; give --with another drive",
                      request->name);
    if (!check_room(edit, drive, with))
        return false;
    if (!is_working(edit->outlook, drive))
        warn_of_bad_sources(edit, drive);
    draft_of(edit, drive)->replace_with = with != NULL ? with->uuid : (struct uuid){{0}};
    if (drive->order == ORDER_USE)
        draft_of(edit, drive)->order = ORDER_REPLACE;
    return true;
}

bool change_drive_remove(const struct edit *edit)
{
    const struct map_drive *drive = find_drive(edit, edit->request->drive.name);
    if (drive == NULL)
        return false;
    if (drive->order == ORDER_REMOVE || drive->then_remove)
        return true;
    if (!check_volumes_survive(edit, drive))
        return false;
    if (!is_working(edit->outlook, drive))
        warn_of_obstacles(edit, drive);
    else if (!check_room(edit, drive, NULL))
        return false;
    if (drive->order == ORDER_FAIL)
        draft_of(edit, drive)->then_remove = true;
    else
        draft_of(edit, drive)->order = ORDER_REMOVE;
    return true;
}
