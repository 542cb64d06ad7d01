#include "tools/sim/operator.h"

#include "cluster/map.h"
#include "cluster/volume_limits.h"
#include "proto/codec.h"
#include "tools/sim/errand.h"

#define REPEAT_NS (500 * MILLISECOND_NS)
#define LOWER_TIER "1"
#define EXTRA_NAME "extra"

/* One pass over the wishes. */
struct round {
    struct world *world;
    bool sending;
    enum admin_verb lacking; /* the last command that the map does not show */
};

/* Any node takes any command, so it goes to any that runs. */
static void give(struct world *world, const struct admin_request *request)
{
    errand_send(world, world_any_live_node(world), request);
}

static void insist(struct round *round, const struct admin_request *request)
{
    round->lacking = request->command;
    if (round->sending)
        give(round->world, request);
}

static uint64_t setting_in(const struct cluster_settings *settings, enum setting_key key)
{
    return key == KEY_REBUILD_AFTER    ? settings->rebuild_after_ms
           : key == KEY_REBUILD_FLOOR  ? settings->rebuild_floor_bytes_per_second
           : key == KEY_REBUILD_CAP    ? settings->rebuild_cap_bytes_per_second
           : key == KEY_STANDBY_PATHS  ? settings->standby_paths
           : key == KEY_REBUILD_PAUSED ? settings->rebuild_paused
                                       : settings->scrub_every_ms;
}

static void pursue_settings(struct round *round)
{
    struct assignments set = {0};
    for (enum setting_key key = KEY_REBUILD_AFTER; key <= KEY_SCRUB_EVERY; key++) {
        const struct setting_wish *wish = &round->world->wishes.settings[key];
        if (wish->given && setting_in(&round->world->map.settings, key) != wish->value)
            set.values[set.values_count++] = (struct assignment){key, wish->value};
    }
    if (set.values_count > 0)
        insist(round, &(struct admin_request){.command = ADMIN_CLUSTER_SET, .set = set});
}

/* A drive that has been failed stays so while it is replaced or removed. */
static bool has_order(const struct map_drive *record, enum admin_verb verb)
{
    switch (verb) {
    case ADMIN_DRIVE_FAIL:
        return record->order == ORDER_FAIL;
    case ADMIN_DRIVE_REPLACE:
        return record->order == ORDER_REPLACE || !uuid_is_zero(&record->replace_with);
    case ADMIN_DRIVE_REMOVE:
        return record->order == ORDER_REMOVE || record->then_remove;
    case ADMIN_DRIVE_SET:
        return strcmp(record->tier, LOWER_TIER) == 0;
    case ADMIN_DRIVE_RESTORE:
        return record->order == ORDER_USE;
    default:
        return true;
    }
}

static void add_drive(struct round *round, uint32_t node, uint32_t drive, bool spare)
{
    struct admin_request request = {.command = ADMIN_DRIVE_ADD, .add.spare = spare};
    machine_format(&round->world->shape, node, request.add.node);
    (void)snprintf(request.add.name, sizeof(request.add.name), "drive%u", drive + 1);
    world_device(round->world, node, drive, request.add.device);
    insist(round, &request);
}

static void pursue_drive(struct round *round, uint32_t node, uint32_t drive)
{
    struct drive_wish *wish = &round->world->wishes.drives[node][drive];
    if (!wish->to_add && wish->verb == ADMIN_NONE)
        return;
    const struct map_drive *record = world_drive(round->world, node, drive);
    wish->to_add &= record == NULL;
    if (wish->to_add) {
        add_drive(round, node, drive, wish->spare);
    } else if (record != NULL && !has_order(record, wish->verb)) {
        struct admin_request request = {.command = wish->verb, .drive.tier = LOWER_TIER};
        drive_format(node, drive, request.drive.name);
        memcpy(request.drive.with, wish->with, sizeof(wish->with));
        insist(round, &request);
    } else if (wish->verb != ADMIN_DRIVE_RESTORE) {
        wish->verb = ADMIN_NONE;
    }
}

static void insist_on_volume(struct round *round, const struct map_volume *record,
                             struct admin_request request)
{
    char *names[] = {request.set.name, request.resize.name, request.scrub.name,
                     request.bad_blocks.name};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        memcpy(names[i], record->spec.name, NAME_BYTES);
    insist(round, &request);
}

static struct admin_request volume_setting(enum setting_key key, uint64_t value)
{
    return (struct admin_request){.command = ADMIN_VOLUME_SET,
                                  .set = {.values_count = 1, .values = {{key, value}}}};
}

static struct admin_request limits_setting(const struct volume_limits *limits)
{
    return (struct admin_request){
        .command = ADMIN_VOLUME_SET,
        .set = {.values_count = 3,
                .values = {{KEY_MAX_IOPS, limits->iops},
                           {KEY_MAX_BANDWIDTH, limits->bytes_per_second},
                           {KEY_SHARE, limits->share != 0 ? limits->share : SHARE_DEFAULT}}}};
}

/* Its torn stripes would wait for ever for a member that has been destroyed. */
static bool needs_force(const struct world *world, uint32_t volume)
{
    const struct map_volume *record = world_volume(world, volume);
    uint32_t owner = world_node_with_id(world, record->owner);
    if (owner == EVERY || world->nodes[owner].reports[volume].wait != WAIT_TORN)
        return false;
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        EACH_BIT (drive, world->nodes[node].destroyed_drives)
            if (world_slots_on(world, record, node, drive) != 0)
                return true;
    return false;
}

static void pursue_volume(struct round *round, uint32_t volume)
{
    struct world *world = round->world;
    struct volume_wish *wish = &world->wishes.volumes[volume];
    const struct setting_wish *journal = &world->wishes.settings[KEY_JOURNAL];
    const struct setting_wish *waits = &world->wishes.settings[KEY_WAIT_FOR_SOURCE];
    const struct map_volume *record = world_volume(world, volume);
    uint64_t size_bytes = model_bytes(&world->models[volume]);
    wish->scrub &= record->scrub.serial <= wish->scrub_after || record->scrub.repair < wish->repair;
    wish->scrub &= record->spec.layout.parity > 0;
    if (migrator_pursue(world, volume, round->sending))
        round->lacking = ADMIN_VOLUME_MIGRATE;
    if (aim_pursue(world, volume, round->sending))
        round->lacking = ADMIN_VOLUME_SET;
    if (wish->scrub)
        insist_on_volume(
            round, record,
            (struct admin_request){.command = ADMIN_VOLUME_SCRUB, .scrub.repair = wish->repair});
    if (record->spec.size_bytes < size_bytes)
        insist_on_volume(round, record,
                         (struct admin_request){.command = ADMIN_VOLUME_RESIZE,
                                                .resize.size_bytes = size_bytes});
    if (journal->given && record->spec.journal != journal->value)
        insist_on_volume(round, record, volume_setting(KEY_JOURNAL, journal->value));
    if (volume == 0 && waits->given && record->spec.source.given_up == (waits->value != 0))
        insist_on_volume(round, record, volume_setting(KEY_WAIT_FOR_SOURCE, waits->value));
    if (wish->protect && !record->spec.protected)
        insist_on_volume(round, record, volume_setting(KEY_PROTECTED, true));
    if (!record_equal(volume_limits_schema(), &record->limits, &wish->limits))
        insist_on_volume(round, record, limits_setting(&wish->limits));
    if (needs_force(world, volume))
        insist_on_volume(round, record, (struct admin_request){.command = ADMIN_VOLUME_BAD_BLOCKS});
}

static enum admin_verb pursue(struct world *world, bool sending)
{
    struct round round = {world, sending, ADMIN_NONE};
    pursue_settings(&round);
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        for (uint32_t drive = 0; drive < shape_all_drives(&world->shape); drive++)
            pursue_drive(&round, node, drive);
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        pursue_volume(&round, volume);
    if (world->wishes.no_extra && map_volume_named(&world->map, EXTRA_NAME) != NULL)
        insist(&round,
               &(struct admin_request){.command = ADMIN_VOLUME_DELETE, .delete.name = EXTRA_NAME});
    if (sending)
        world->wishes.repeat_ns = sim_now_ns(world->sim) + REPEAT_NS;
    return round.lacking;
}

void operator_attend(struct world *world)
{
    maintenance_attend(world);
    store_loss_attend(world);
    sharing_attend(world);
    pursue(world, sim_now_ns(world->sim) >= world->wishes.repeat_ns);
}

bool operator_is_content(struct world *world, struct problem *problem)
{
    if (!maintenance_is_over(world, problem))
        return false;
    enum admin_verb lacking = pursue(world, false);
    return lacking == ADMIN_NONE ||
           refuse(problem, "the command %s has had no effect", admin_verb_name(lacking));
}

void operator_tidy_up(struct world *world)
{
    struct wishes *wishes = &world->wishes;
    world->sharing.on = false;
    for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
        wishes->volumes[volume].limits = (struct volume_limits){0};
    wishes->settings[KEY_REBUILD_CAP].value = 0;
    wishes->settings[KEY_REBUILD_PAUSED].value = false;
    wishes->settings[KEY_SCRUB_EVERY].value = 0;
    for (uint32_t node = 0; node < world->shape.nodes; node++) {
        for (uint32_t drive = 0; drive < shape_all_drives(&world->shape); drive++) {
            bool destroyed = has_bit(world->nodes[node].destroyed_drives, drive);
            struct drive_wish *wish = &wishes->drives[node][drive];
            wish->verb = destroyed ? ADMIN_DRIVE_REMOVE : ADMIN_DRIVE_RESTORE;
            wish->with[0] = '\0';
            wishes->no_extra |= destroyed; /* no step waits for it to be whole, so it may be lost */
        }
    }
    pursue(world, true);
}

struct admin_request operator_creation(const struct shape *shape, const char *name,
                                       uint64_t size_bytes)
{
    struct admin_request request = {
        .command = ADMIN_VOLUME_CREATE,
        .create = {.size_bytes = size_bytes,
                   .level = (enum raid_level)shape->level,
                   .data = (uint32_t)shape->data,
                   .parity = (uint32_t)shape->parity,
                   .chunk_bytes = (uint32_t)shape->chunk_bytes,
                   .block_bytes = (uint32_t)shape->block_bytes,
                   .journal = (enum journal_mode)shape->journal,
                   .failure_domain = (enum failure_domain)shape->failure_domain},
    };
    (void)snprintf(request.create.name, sizeof(request.create.name), "%s", name);
    return request;
}

/* These few are given once. */
static void give_once(struct world *world, const struct step *step, uint32_t volume)
{
    struct admin_request request = operator_creation(&world->shape, EXTRA_NAME, MIB);
    request.command = step->action == ACTION_MOVE     ? ADMIN_VOLUME_MOVE
                      : step->action == ACTION_CREATE ? ADMIN_VOLUME_CREATE
                      : step->action == ACTION_DELETE ? ADMIN_VOLUME_DELETE
                                                      : ADMIN_VOLUME_BAD_BLOCKS;
    request.delete = (struct volume_delete){.name = EXTRA_NAME};
    memcpy(request.move.name, world_volume(world, volume)->spec.name, NAME_BYTES);
    memcpy(request.bad_blocks.name, request.move.name, NAME_BYTES);
    machine_format(&world->shape, step->machine, request.move.to);
    give(world, &request);
}

static void wish_for_volume(struct world *world, const struct step *step, uint32_t volume)
{
    struct volume_wish *wish = &world->wishes.volumes[volume];
    if (step->action == ACTION_PROTECT) {
        wish->protect = true;
    } else if (step->action == ACTION_LIMIT) {
        struct admin_request request = volume_setting(step->key, step->value);
        bool valid = volume_limits_assign(&wish->limits, &request.set, &(struct problem){0});
        assert(valid);
    } else if (step->action == ACTION_MIGRATE || step->action == ACTION_CANCEL) {
        migrator_apply(world, step, volume);
    } else if (step->action == ACTION_WANT) {
        aim_apply(world, volume, (enum aim)step->value);
    } else if (step->action == ACTION_RESIZE) {
        world_grow(world, volume, step->value);
    } else if (step->action == ACTION_SCRUB || step->action == ACTION_REPAIR) {
        wish->scrub = true;
        wish->repair = step->action == ACTION_REPAIR;
        wish->scrub_after = world_volume(world, volume)->scrub.serial;
    } else {
        give_once(world, step, volume);
    }
}

static void wish_for_drive(struct world *world, const struct step *step)
{
    static const enum admin_verb verbs[ACTION_COUNT] = {[ACTION_FAIL] = ADMIN_DRIVE_FAIL,
                                                        [ACTION_DEMOTE] = ADMIN_DRIVE_SET,
                                                        [ACTION_RESTORE] = ADMIN_DRIVE_RESTORE,
                                                        [ACTION_REPLACE] = ADMIN_DRIVE_REPLACE,
                                                        [ACTION_REMOVE] = ADMIN_DRIVE_REMOVE};
    struct drive_wish *wish = &world->wishes.drives[step->machine][step->drive];
    wish->verb = verbs[step->action];
    wish->with[0] = '\0';
    if (step->action == ACTION_REPLACE && step->other_machine != EVERY)
        drive_format(step->other_machine, step->other_drive, wish->with);
    if (wish->verb == ADMIN_NONE)
        *wish = (struct drive_wish){.to_add = true, .spare = step->action == ACTION_ADD_SPARE};
}

void operator_apply(struct world *world, const struct step *step)
{
    if (step->action == ACTION_SET)
        world->wishes.settings[step->key] = (struct setting_wish){true, step->value};
    else if (action_operands(step->action)[0] == 'd')
        wish_for_drive(world, step);
    else
        for (uint32_t volume = 0; volume < world->shape.volumes; volume++)
            if (step->volume == EVERY || step->volume == volume)
                wish_for_volume(world, step, volume);
    pursue(world, true);
}
