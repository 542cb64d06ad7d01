#include "cluster/settings.h"
#include "cluster/volume_limits.h"

#define MINUTE_MS UINT64_C(60000)
#define DAY_MS (MINUTE_MS * 60 * 24)
#define TIME_MAX_MS (3650 * DAY_MS)
#define SCRUB_EVERY_MIN_MS 1000
#define RATE_MIN (64 * KIB)
#define RATE_MAX TIB

struct cluster_settings settings_default(void)
{
    return (struct cluster_settings){.rebuild_after_ms = 10 * MINUTE_MS,
                                     .rebuild_floor_bytes_per_second = 16 * MIB,
                                     .scrub_every_ms = 30 * DAY_MS};
}

static bool check_rate(enum setting_key key, uint64_t rate, struct problem *problem)
{
    if (rate == 0 || (rate >= RATE_MIN && rate <= RATE_MAX))
        return true;
    return refuse(problem,
                  "%s is out of range; give bytes per second from 64K to 1T, or 0 for none",
                  setting_key_name(key));
}

bool settings_check(const struct cluster_settings *settings, struct problem *problem)
{
    uint64_t every_ms = settings->scrub_every_ms;
    if (settings->rebuild_after_ms > TIME_MAX_MS)
        return refuse(problem, "rebuild-after is out of range; give at most 3650d");
    if (every_ms != 0 && (every_ms < SCRUB_EVERY_MIN_MS || every_ms > TIME_MAX_MS))
        return refuse(problem, "scrub-every is out of range; give 1s to 3650d, or 0 for never");
    return check_rate(KEY_REBUILD_FLOOR, settings->rebuild_floor_bytes_per_second, problem) &&
           check_rate(KEY_REBUILD_CAP, settings->rebuild_cap_bytes_per_second, problem);
}

static bool assign_flag(bool *flag, const struct assignment *assignment, struct problem *problem)
{
    *flag = assignment->value != 0;
    return assignment->value <= 1 || refuse(problem, "%s cannot be that; give true or false",
                                            setting_key_name(assignment->key));
}

static bool assign(struct cluster_settings *settings, const struct assignment *assignment,
                   struct problem *problem)
{
    switch (assignment->key) {
    case KEY_REBUILD_AFTER:
        settings->rebuild_after_ms = assignment->value;
        return true;
    case KEY_REBUILD_FLOOR:
        settings->rebuild_floor_bytes_per_second = assignment->value;
        return true;
    case KEY_REBUILD_CAP:
        settings->rebuild_cap_bytes_per_second = assignment->value;
        return true;
    case KEY_REBUILD_PAUSED:
        return assign_flag(&settings->rebuild_paused, assignment, problem);
    case KEY_STANDBY_PATHS:
        if (assignment->value >= standby_mode_names()->count)
            return refuse(problem, "standby-paths cannot be that; give inaccessible or forward");
        settings->standby_paths = (enum standby_mode)assignment->value;
        return true;
    case KEY_SCRUB_EVERY:
        settings->scrub_every_ms = assignment->value;
        return true;
    default:
        return refuse(problem, "the cluster has no setting '%s'; see braid cluster set --help",
                      setting_key_name(assignment->key));
    }
}

static bool check_some(const struct assignments *request, struct problem *problem)
{
    return request->values_count > 0 || refuse(problem, "there is nothing to set; give KEY=VALUE");
}

/* A cap may go beneath the floor, and then prevails. Asking for such a floor is a mistake. */
bool settings_assign(struct cluster_settings *settings, const struct assignments *request,
                     struct problem *problem)
{
    bool floor_given = false;
    for (uint32_t i = 0; i < request->values_count; i++) {
        if (!assign(settings, &request->values[i], problem))
            return false;
        floor_given |= request->values[i].key == KEY_REBUILD_FLOOR;
    }
    uint64_t cap = settings->rebuild_cap_bytes_per_second;
    if (floor_given && cap != 0 && settings->rebuild_floor_bytes_per_second > cap)
        return refuse(problem, "rebuild-floor would be above rebuild-cap; lower it, or raise that");
    return check_some(request, problem) && settings_check(settings, problem);
}

static bool assign_volume(struct volume_spec *spec, const struct assignment *assignment,
                          struct problem *problem)
{
    if (setting_is_objective(assignment->key) || setting_is_limit(assignment->key))
        return true; /* see change_set() */
    if (assignment->key == KEY_PROTECTED)
        return assign_flag(&spec->protected, assignment, problem);
    if (assignment->key == KEY_WAIT_FOR_SOURCE) {
        bool waits = !spec->source.given_up;
        bool valid = assign_flag(&waits, assignment, problem);
        spec->source.given_up = !waits;
        return valid;
    }
    if (assignment->key != KEY_JOURNAL)
        return refuse(problem, "a volume has no setting '%s'; see braid volume set --help",
                      setting_key_name(assignment->key));
    if (assignment->value >= journal_mode_names()->count)
        return refuse(problem, "journal cannot be that; give auto or always");
    spec->journal = (enum journal_mode)assignment->value;
    return true;
}

bool settings_assign_volume(struct volume_spec *spec, const struct assignments *request,
                            struct problem *problem)
{
    for (uint32_t i = 0; i < request->values_count; i++)
        if (!assign_volume(spec, &request->values[i], problem))
            return false;
    return check_some(request, problem);
}
