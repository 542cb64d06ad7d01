#include "tools/braid/set.h"

#include "cluster/objectives.h"
#include "cluster/settings.h"
#include "cluster/volume_limits.h"
#include "proto/codec.h"
#include "proto/print.h"
#include "reactor/base.h"
#include "tools/braid/commands.h"
#include "tools/braid/hint.h"
#include "tools/braid/limit_flags.h"
#include "tools/braid/objective_flags.h"
#include "tools/braid/report.h"
#include "tools/braid/submit.h"
#include "tools/units.h"

#include <strings.h>

enum {
    WORD_BYTES = 64
};

static bool parse_switch(const char *text, uint64_t *value, struct problem *problem)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *value = i % 2;
        if (strcasecmp(text, words[i]) == 0)
            return true;
    }
    return refuse(problem, "'%.64s' is neither true nor false; write one of those", text);
}

static bool parse_journal(const char *text, uint64_t *value, struct problem *problem)
{
    for (*value = 0; *value < journal_mode_names()->count; ++*value)
        if (strcmp(text, journal_mode_name(*value)) == 0)
            return true;
    return refuse(problem, "'%.64s' is not supported; use auto or always", text);
}

static bool parse_standby(const char *text, uint64_t *value, struct problem *problem)
{
    for (*value = 0; *value < standby_mode_names()->count; ++*value)
        if (strcmp(text, standby_mode_name(*value)) == 0)
            return true;
    return refuse(problem, "'%.64s' is not supported; use inaccessible or forward", text);
}

static bool parse_milliseconds(const char *text, uint64_t *value, struct problem *problem)
{
    uint64_t ns = 0;
    if (!time_parse(text, &ns, problem))
        return false;
    *value = howmany(ns, MILLISECOND_NS);
    return true;
}

/* A size, with or without "/s". */
static bool parse_rate(const char *text, uint64_t *value, struct problem *problem)
{
    size_t length = strlen(text);
    if (length < 2 || length >= WORD_BYTES || strcmp(text + length - 2, "/s") != 0)
        return size_parse(text, value, problem);
    char size[WORD_BYTES];
    snprintf(size, sizeof(size), "%.*s", (int)length - 2, text);
    return size_parse(size, value, problem);
}

static bool parse_objective(enum setting_key key, const char *text, struct objectives *objectives,
                            struct problem *problem)
{
    if (key == KEY_TIER)
        return objective_parse_tiers(text, objectives, problem);
    if (key == KEY_CONFINE_TO)
        return objective_parse_confinement(text, objectives, problem);
    uint64_t value = 0;
    bool parsed = parse_switch(text, &value, problem);
    objectives->local_copy = value != 0;
    return parsed;
}

static const struct setting {
    enum setting_key key;
    enum setting_scope scope;
    bool (*parse)(const char *text, uint64_t *value,
                  struct problem *problem); /* unless an objective */
    const char *zero;                       /* a word for 0, where that is no quantity */
} settings[] = {
    {KEY_PROTECTED, SCOPE_VOLUME, parse_switch, NULL},
    {KEY_WAIT_FOR_SOURCE, SCOPE_VOLUME, parse_switch, NULL},
    {KEY_JOURNAL, SCOPE_VOLUME, parse_journal, NULL},
    {KEY_TIER, SCOPE_VOLUME, NULL, NULL},
    {KEY_CONFINE_TO, SCOPE_VOLUME, NULL, NULL},
    {KEY_LOCAL_COPY, SCOPE_VOLUME, NULL, NULL},
    {KEY_MAX_IOPS, SCOPE_VOLUME, number_parse, "none"},
    {KEY_MAX_BANDWIDTH, SCOPE_VOLUME, parse_rate, "none"},
    {KEY_SHARE, SCOPE_VOLUME, number_parse, NULL},
    {KEY_REBUILD_AFTER, SCOPE_CLUSTER, parse_milliseconds, NULL},
    {KEY_REBUILD_FLOOR, SCOPE_CLUSTER, parse_rate, "none"},
    {KEY_REBUILD_CAP, SCOPE_CLUSTER, parse_rate, "none"},
    {KEY_REBUILD_PAUSED, SCOPE_CLUSTER, parse_switch, NULL},
    {KEY_STANDBY_PATHS, SCOPE_CLUSTER, parse_standby, NULL},
    {KEY_SCRUB_EVERY, SCOPE_CLUSTER, parse_milliseconds, "never"},
};

static const struct setting *find_setting(enum setting_scope scope, const char *key,
                                          struct problem *problem)
{
    static const char *const scopes[] = {[SCOPE_VOLUME] = "volume", [SCOPE_CLUSTER] = "cluster"};
    struct hint hint = {.typed = key};
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings);
         setting++) {
        bool named = strcmp(setting_key_name(setting->key), key) == 0;
        if (named && setting->scope == scope)
            return setting;
        if (named) {
            refuse(problem, "%s is a setting of a %s; use braid %s set", key,
                   scopes[setting->scope], scopes[setting->scope]);
            return NULL;
        }
        if (setting->scope == scope)
            hint_consider(&hint, setting_key_name(setting->key));
    }
    if (hint.best != NULL)
        refuse(problem, "there is no setting '%s'; did you mean %s?", key, hint.best);
    else
        refuse(problem, "there is no setting '%s'; braid %s set --help lists them", key,
               scopes[scope]);
    return NULL;
}

static bool parse_value(const struct setting *setting, const char *text, uint64_t *value,
                        struct problem *problem)
{
    *value = 0;
    return (setting->zero != NULL && strcmp(text, setting->zero) == 0) ||
           setting->parse(text, value, problem);
}

bool assignment_parse(enum setting_scope scope, const char *text, struct assignments *set,
                      struct problem *problem)
{
    const char *equals = strchr(text, '=');
    if (equals == NULL)
        return refuse(problem, "'%.64s' has no value; write KEY=VALUE", text);
    char key[WORD_BYTES];
    snprintf(key, sizeof(key), "%.*s", (int)(equals - text), text);
    const struct setting *setting = find_setting(scope, key, problem);
    if (setting == NULL)
        return false;
    for (uint32_t i = 0; i < set->values_count; i++)
        if (set->values[i].key == setting->key)
            return refuse(problem, "%s is given twice; give it once", key);

    uint64_t value = 0;
    bool parsed = setting->parse == NULL
                      ? parse_objective(setting->key, equals + 1, &set->objectives, problem)
                      : parse_value(setting, equals + 1, &value, problem);
    if (!parsed)
        return refuse(problem, "%s: %s", key, problem->text);
    static_assert(COUNT_OF(settings) <= ASSIGNMENTS_MAX, "each key fits once");
    set->values[set->values_count++] = (struct assignment){setting->key, value};
    return true;
}

bool limit_flags_take(const struct invocation *call, struct volume_limits *limits,
                      struct problem *problem)
{
    struct assignments set = {0};
    for (enum setting_key key = KEY_MAX_IOPS; key <= KEY_SHARE; key++) {
        const char *value = option_text(call, setting_key_name(key));
        if (value == NULL)
            continue;
        struct assignment *assignment = &set.values[set.values_count++];
        const struct setting *setting = find_setting(SCOPE_VOLUME, setting_key_name(key), problem);
        assignment->key = key;
        if (!parse_value(setting, value, &assignment->value, problem))
            return refuse(problem, "--%s: %s", setting_key_name(key), problem->text);
    }
    return volume_limits_assign(limits, &set, problem);
}

static void print_switches(const struct volume_status *volume, const struct assignments *set)
{
    bool given = false;
    for (uint32_t i = 0; i < set->values_count; i++)
        given |= set->values[i].key == KEY_PROTECTED || set->values[i].key == KEY_JOURNAL;
    if (given)
        printf("%s has protected=%s journal=%s\n", volume->name,
               volume->protected ? "true" : "false", journal_mode_name(volume->journal));
}

static void print_source_wait(const struct volume_status *volume, const struct assignments *set)
{
    bool given = false;
    for (uint32_t i = 0; i < set->values_count; i++)
        given |= set->values[i].key == KEY_WAIT_FOR_SOURCE;
    if (given)
        printf("%s has wait-for-source=%s\n", volume->name,
               volume->source.given_up ? "false" : "true");
}

static void print_limits(const struct volume_status *volume, const struct assignments *set)
{
    bool given = false;
    for (uint32_t i = 0; i < set->values_count; i++)
        given |= setting_is_limit(set->values[i].key);
    if (given)
        printf("%s has %s\n", volume->name, LIMITS_TEXT(&volume->limits));
}

static void print_objectives(const struct volume_status *volume, const struct assignments *set)
{
    bool given = false;
    for (uint32_t i = 0; i < set->values_count; i++)
        given |= setting_is_objective(set->values[i].key);
    if (given && volume->migration.state != MIGRATION_NONE)
        printf("Its data is moving; braid volume show %s has the progress.\n", volume->name);
    else if (given)
        printf("Its data is where its objectives want it: %s.\n",
               OBJECTIVES_TEXT(&volume->objectives));
}

static enum exit_status set_volume(const struct invocation *call)
{
    struct admin_request request = {.command = ADMIN_VOLUME_SET};
    struct problem problem;
    if (!TAKE_NAME(request.set.name, call->operands[0], &problem))
        return fail(EXIT_USAGE, "%s", problem.text);
    for (int i = 1; i < call->operand_count; i++)
        if (!assignment_parse(SCOPE_VOLUME, call->operands[i], &request.set, &problem))
            return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct receipt receipt;
    enum exit_status result = submit(&client, &request, &receipt);
    if (result == EXIT_DONE && option_given(call, "wait"))
        result = await_migration(call, &client, &receipt);
    const struct volume_status *volume = &receipt.volume;
    if (result == EXIT_DONE && call->json)
        print_json(record_to_json(volume_status_schema(), volume));
    if (result == EXIT_DONE && !call->json) {
        print_switches(volume, &request.set);
        print_source_wait(volume, &request.set);
        print_limits(volume, &request.set);
        print_objectives(volume, &request.set);
    }
    return result;
}

static enum exit_status set_cluster(const struct invocation *call)
{
    struct admin_request request = {.command = ADMIN_CLUSTER_SET};
    struct problem problem;
    for (int i = 0; i < call->operand_count; i++)
        if (!assignment_parse(SCOPE_CLUSTER, call->operands[i], &request.set, &problem))
            return fail(EXIT_USAGE, "%s", problem.text);

    struct client client = client_for(call);
    struct receipt receipt;
    struct cluster_status status;
    enum exit_status result = submit(&client, &request, &receipt);
    if (result == EXIT_DONE)
        result = status_after(&client, &receipt, &status);
    if (result != EXIT_DONE)
        return result;
    if (call->json)
        print_json(record_to_json(cluster_settings_schema(), &status.settings));
    else
        report_settings(&status.settings);
    record_free(cluster_status_schema(), &status);
    return EXIT_DONE;
}

const struct command volume_set_command = {
    .name = "volume set",
    .operands = "NAME KEY=VALUE...",
    .operands_min = 2,
    .operands_max = OPERANDS_UNLIMITED,
    .summary = "Change a volume's settings",
    .details =
        "Keys:\n"
        "  protected=true|false    refuse volume delete, volume write and bench's writes\n"
        "  journal=auto|always     when to journal writes\n"
        "  wait-for-source=true|false\n"
        "                          while adopting: false serves what is copied without the source\n"
        "  max-iops=N|none         commands a second, of all hosts together\n"
        "  max-bandwidth=RATE|none bytes read and written a second, as in 200M\n"
        "  share=N                 its weight beside busy volumes: 1 to 10000, at first 100\n"
        "  tier=TIER,...|any       the tiers that its members may be in\n"
        "  confine-to=NODE|none    keep its owner and its members on that node\n"
        "  local-copy=true|false   of a mirror: keep one copy on its home, and read that\n"
        "                          (these three move its data, as volume migrate does)\n",
    .example = "braid -C lab volume set vol1 protected=true",
    .options = {WAIT_OPTIONS},
    .run = set_volume,
};

const struct command cluster_set_command = {
    .name = "cluster set",
    .operands = "KEY=VALUE...",
    .operands_min = 1,
    .operands_max = OPERANDS_UNLIMITED,
    .summary = "Change how volumes are rebuilt, scrubbed and reached",
    .details =
        "Keys:\n"
        "  rebuild-after=TIME      how long a node may be away before it is rebuilt\n"
        "  rebuild-floor=RATE      what a rebuild takes, however busy the hosts are\n"
        "  rebuild-cap=RATE|none   what it takes at most\n"
        "  rebuild-paused=true|false\n"
        "  scrub-every=TIME|never  from the end of a volume's scrub to its next\n"
        "  standby-paths=inaccessible|forward\n"
        "                          whether nodes pass I/O on to a volume's owner\n"
        "A rate, as in 50M, is bytes of one member per second, for each volume. Changes take\n"
        "effect at once, and braid status shows the values.\n",
    .example = "braid -C lab cluster set rebuild-after=30m rebuild-cap=200M scrub-every=14d",
    .run = set_cluster,
};
