/* scenario_parse(): the text of docs/simulator.md, one setting or step per line. */
#include "cluster/settings.h"
#include "cluster/volume_limits.h"
#include "proto/codec.h"
#include "reactor/base.h"
#include "tools/sim/gauge.h"
#include "tools/sim/setting.h"
#include "tools/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define TIME_MAX_NS (3600 * SECOND_NS)

enum {
    LINE_BYTES = 256
};

struct parser {
    struct scenario *scenario;
    struct problem *problem;
    const char *word; /* empty at the end of the line */
    char *rest;
    uint64_t latest_at_ns;
};

/* Always true, so that a parser can end with it. */
static bool advance(struct parser *parser)
{
    const char *word = strtok_r(NULL, " \t\r", &parser->rest);
    parser->word = word != NULL ? word : "";
    return true;
}

static bool take(struct parser *parser, const char *word)
{
    return strcmp(parser->word, word) == 0 && advance(parser);
}

static bool expected(struct parser *parser, const char *what)
{
    if (parser->word[0] == '\0')
        return refuse(parser->problem, "the line ends early; expected %s", what);
    return refuse(parser->problem, "found \"%.40s\"; expected %s", parser->word, what);
}

static bool take_choice(struct parser *parser, const struct schema_names *names, uint32_t *choice)
{
    for (*choice = 0; *choice < names->count; ++*choice)
        if (take(parser, names->names[*choice]))
            return true;
    return false;
}

static bool parse_choice(struct parser *parser, const struct schema_names *names, uint32_t *choice)
{
    if (take_choice(parser, names, choice))
        return true;
    struct problem words = {""};
    for (uint32_t i = 0; i < names->count; i++)
        refuse(&words, "%s%s%s", words.text,
               i == 0                 ? ""
               : i + 1 < names->count ? ", "
                                      : " or ",
               names->names[i]);
    return expected(parser, words.text);
}

/* Whether `text` is `prefix` and a number from 1 to `count`. */
static bool is_numbered(const char *text, const char *prefix, uint64_t count, uint32_t *index)
{
    uint64_t number = 0;
    struct problem ignored;
    if (strncmp(text, prefix, strlen(prefix)) != 0 ||
        !number_parse(text + strlen(prefix), &number, &ignored) || number < 1 || number > count)
        return false;
    *index = (uint32_t)number - 1;
    return true;
}

static bool parse_numbered(struct parser *parser, const char *prefix, uint64_t count,
                           bool may_be_all, uint32_t *index)
{
    *index = EVERY;
    if (may_be_all && take(parser, "all"))
        return true;
    if (is_numbered(parser->word, prefix, count, index))
        return advance(parser);
    char what[STEP_TEXT_BYTES];
    (void)snprintf(what, sizeof(what), "%s1 to %s%" PRIu64 "%s", prefix, prefix, count,
                   may_be_all ? ", or all" : "");
    return expected(parser, what);
}

static bool parse_machine(struct parser *parser, uint32_t *machine)
{
    const struct shape *shape = &parser->scenario->shape;
    if (shape->network_drives > 0 && strncmp(parser->word, "target", strlen("target")) == 0) {
        bool found = parse_numbered(parser, "target", shape->nodes, false, machine);
        *machine = shape_target(shape, *machine);
        return found;
    }
    if (strncmp(parser->word, "host", strlen("host")) != 0)
        return parse_numbered(parser, "node", shape->nodes, false, machine);
    if (!parse_numbered(parser, "host", shape->hosts, false, machine))
        return false;
    *machine += shape->nodes;
    return true;
}

static bool parse_drive(struct parser *parser, uint32_t *machine, uint32_t *index)
{
    const struct shape *shape = &parser->scenario->shape;
    char text[LINE_BYTES];
    (void)snprintf(text, sizeof(text), "%s", parser->word);
    char *drive = text;
    const char *node = strsep(&drive, ":");
    if (drive != NULL && is_numbered(node, "node", shape->nodes, machine) &&
        is_numbered(drive, "drive", shape_all_drives(shape), index))
        return advance(parser);
    (void)snprintf(text, sizeof(text), "node1:drive1 to node%" PRIu64 ":drive%u", shape->nodes,
                   shape_all_drives(shape));
    return expected(parser, text);
}

static bool parse_time(struct parser *parser, uint64_t *ns)
{
    if (!time_parse(parser->word, ns, parser->problem) || *ns > TIME_MAX_NS)
        return expected(parser, "a time of at most 1h, such as 2s or 500ms");
    return advance(parser);
}

/* One of these names, from `first` to before `end`. */
static bool parse_among(struct parser *parser, const struct schema_names *names, uint32_t first,
                        uint32_t end, uint32_t *choice)
{
    struct schema_names some = {.names = names->names + first, .count = end - first};
    bool known = parse_choice(parser, &some, choice);
    *choice += first;
    return known;
}

static bool parse_size(struct parser *parser, uint64_t min, uint64_t max, uint64_t *value)
{
    if (size_parse(parser->word, value, parser->problem) && *value >= min && *value <= max)
        return advance(parser);
    char what[STEP_TEXT_BYTES];
    if (max <= UINT16_MAX * 2)
        (void)snprintf(what, sizeof(what), "%" PRIu64 " to %" PRIu64, min, max);
    else
        (void)snprintf(what, sizeof(what), "%s to %s", SIZE_TEXT(min), SIZE_TEXT(max));
    return expected(parser, what);
}

static bool parse_word(struct parser *parser, const struct schema_names *names, uint64_t *value)
{
    uint32_t choice = 0;
    bool known = parse_choice(parser, names, &choice);
    *value = choice;
    return known;
}

static bool parse_assignment(struct parser *parser, struct step *step)
{
    if (!parse_among(parser, setting_key_names(), KEY_WAIT_FOR_SOURCE, KEY_SCRUB_EVERY + 1,
                     &step->key))
        return false;
    if (setting_is_objective(step->key))
        return refuse(parser->problem,
                      "found an objective; expected it in a step like want vol1 tier-1");
    if (setting_is_limit(step->key))
        return refuse(parser->problem,
                      "found a limit; expected it in a step like limit vol1 max-iops 500");
    if (key_choices(step->key) != NULL)
        return parse_word(parser, key_choices(step->key), &step->value);
    if (!key_is_time(step->key))
        return parse_size(parser, 0, TIB, &step->value);
    bool good = parse_time(parser, &step->value);
    step->value /= MILLISECOND_NS;
    return good;
}

static bool count_from_one(uint32_t *index)
{
    ++*index;
    return true;
}

static bool parse_limit(struct parser *parser, struct step *step)
{
    if (!parse_among(parser, setting_key_names(), KEY_MAX_IOPS, KEY_SHARE + 1, &step->key) ||
        !parse_size(parser, 0, TIB, &step->value))
        return false;
    struct assignments set = {.values_count = 1, .values = {{step->key, step->value}}};
    return volume_limits_assign(&(struct volume_limits){0}, &set, parser->problem);
}

static bool parse_pressure(struct parser *parser, struct pressure *pressure)
{
    uint64_t bytes_max = MIN(parser->scenario->shape.volume_bytes, TRANSFER_BYTES_MAX);
    pressure->writes = take(parser, "write");
    return (pressure->writes || take(parser, "read") || expected(parser, "read or write")) &&
           parse_size(parser, 4 * KIB, bytes_max, &pressure->bytes) &&
           (take(parser, "depth") || expected(parser, "depth N")) &&
           parse_size(parser, 1, 16, &pressure->depth) &&
           (!take(parser, "from") || (parse_numbered(parser, "host", parser->scenario->shape.hosts,
                                                     false, &pressure->host) &&
                                      count_from_one(&pressure->host)));
}

static bool parse_layout_change(struct parser *parser, struct relayout *to)
{
    if (take(parser, "raid"))
        return parse_choice(parser, raid_level_names(), &to->level) && count_from_one(&to->level);
    if (take(parser, "data"))
        return parse_size(parser, 1, MEMBERS_MAX, &to->data);
    if (take(parser, "parity"))
        return parse_size(parser, 1, PARITY_MAX, &to->parity);
    if (take(parser, "chunk"))
        return parse_size(parser, CHUNK_BYTES_MIN, CHUNK_BYTES_MAX, &to->chunk_bytes);
    if (take(parser, "failure-domain"))
        return parse_choice(parser, failure_domain_names(), &to->failure_domain) &&
               count_from_one(&to->failure_domain);
    if (take(parser, "on"))
        return parse_drive(parser, &to->first_node, &to->first_drive) &&
               count_from_one(&to->first_node);
    if (take(parser, "home"))
        return parse_numbered(parser, "node", parser->scenario->shape.nodes, false, &to->home) &&
               count_from_one(&to->home);
    return expected(parser, "raid, data, parity, chunk, failure-domain, on or home");
}

static bool parse_relayout(struct parser *parser, struct relayout *to)
{
    bool good = parse_layout_change(parser, to);
    while (good && parser->word[0] != '\0')
        good = parse_layout_change(parser, to);
    return good;
}

static bool parse_condition(struct parser *parser, struct step *step)
{
    const struct shape *shape = &parser->scenario->shape;
    const struct schema_names *names = condition_names();
    if (take(parser, "status"))
        return parse_among(parser, names, CONDITION_OK, CONDITION_WORKING, &step->condition);
    if (strchr(parser->word, ':') != NULL)
        return parse_drive(parser, &step->machine, &step->drive) &&
               parse_among(parser, names, CONDITION_WORKING, CONDITION_DRAINED, &step->condition);
    if (strncmp(parser->word, "node", strlen("node")) == 0)
        return parse_numbered(parser, "node", shape->nodes, false, &step->machine) &&
               parse_among(parser, names, CONDITION_DRAINED, names->count, &step->condition);
    return parse_numbered(parser, "vol", shape->volumes, true, &step->volume) &&
           parse_among(parser, names, 0, CONDITION_OK, &step->condition) &&
           (step->condition != CONDITION_ON ||
            parse_numbered(parser, "node", shape->nodes, false, &step->machine));
}

static bool parse_expectation(struct parser *parser, struct step *step)
{
    if (!parse_condition(parser, step))
        return false;
    bool may_last = step->condition != CONDITION_SERVING &&
                    step->condition != CONDITION_RECOVERING &&
                    (step->condition < CONDITION_VERIFIED || step->condition >= CONDITION_DRAINED);
    bool must_last = condition_is_gauged(step->condition) || step->condition == CONDITION_CONNECTED;
    step->throughout = may_last && take(parser, "for");
    step->optional = !step->throughout && !must_last && take(parser, "or-wait");
    if (step->throughout || step->optional || (!must_last && take(parser, "within")))
        return parse_time(parser, &step->within_ns);
    return expected(parser, must_last  ? "for TIME"
                            : may_last ? "within TIME or for TIME"
                                       : "within TIME");
}

static bool parse_operand(struct parser *parser, struct step *step, const char *letter)
{
    const struct shape *shape = &parser->scenario->shape;
    switch (*letter) {
    case 'n':
    case 'N':
        return parse_numbered(parser, "node", shape->nodes, *letter == 'N', &step->machine);
    case 'v':
    case 'V':
        return parse_numbered(parser, "vol", shape->volumes, *letter == 'V', &step->volume);
    case 'm':
        return parse_machine(parser, letter == action_operands(step->action)
                                         ? &step->machine
                                         : &step->other_machine);
    case 'd':
        return parse_drive(parser, &step->machine, &step->drive);
    case 'D':
        step->other_machine = EVERY;
        return parser->word[0] == '\0' ||
               parse_drive(parser, &step->other_machine, &step->other_drive);
    case 'k':
        return parse_assignment(parser, step);
    case 'K':
        return parse_limit(parser, step);
    case 'P':
        return parse_pressure(parser, &step->pressure);
    case 's':
        return parse_size(parser, shape->volume_bytes, SIM_VOLUME_BYTES_MAX, &step->value);
    case 'o':
        return parse_word(parser, aim_names(), &step->value);
    case 'L':
        return parse_relayout(parser, &step->relayout);
    case 'l':
        return parse_numbered(parser, "link", 1 + shape->spare_links, false, &step->link);
    case 'w':
        return parser->word[0] == '\0' || take_choice(parser, network_names(), &step->network) ||
               expected(parser, "frontend, backend, control or nothing more");
    case 'p':
        return parse_choice(parser, part_names(), &step->part);
    case 'r':
        return parse_choice(parser, reserve_words(), &step->reserve) &&
               (take(parser, "for") || expected(parser, "for TIME")) &&
               parse_time(parser, &step->within_ns);
    default:
        return parse_expectation(parser, step);
    }
}

static bool parse_action(struct parser *parser, struct step *step)
{
    struct problem words = {"one of"};
    for (step->action = 0; step->action < ACTION_COUNT; step->action++) {
        if (take(parser, action_word(step->action)))
            return true;
        refuse(&words, "%s%s %s", words.text, step->action == 0 ? "" : ",",
               action_word(step->action));
    }
    return expected(parser, words.text);
}

static bool parse_step(struct parser *parser, enum timing timing)
{
    if (parser->scenario->steps_count == SCENARIO_STEPS_MAX)
        return refuse(parser->problem, "too many steps; expected at most %d", SCENARIO_STEPS_MAX);
    struct step *step = RECORD_APPEND(parser->scenario, steps);
    step->timing = timing;
    if (timing != TIMING_WITH && !parse_time(parser, &step->time_ns))
        return false;
    if (timing == TIMING_AT && step->time_ns < parser->latest_at_ns)
        return refuse(parser->problem, "time runs backwards; expected %s or later",
                      TIME_TEXT(parser->latest_at_ns));
    if (timing == TIMING_AT)
        parser->latest_at_ns = step->time_ns;
    if (!parse_action(parser, step))
        return false;
    for (const char *letter = action_operands(step->action); *letter != '\0'; letter++)
        if (!parse_operand(parser, step, letter))
            return false;
    return true;
}

static bool parse_value(struct parser *parser, const struct setting *setting)
{
    uint64_t *value = (uint64_t *)((char *)&parser->scenario->shape + setting->offset_bytes);
    return setting->names != NULL ? parse_word(parser, setting->names(), value)
                                  : parse_size(parser, setting->min, setting->max, value);
}

static bool parse_setting(struct parser *parser)
{
    struct problem words = {"at TIME, after TIME, expect, or a setting"};
    for (const struct setting *setting = SETTINGS; setting->word != NULL; setting++) {
        if (take(parser, setting->word))
            return parse_value(parser, setting);
        refuse(&words, "%s%s %s", words.text, setting == SETTINGS ? ":" : ",", setting->word);
    }
    return expected(parser, words.text);
}

static bool parse_words(struct parser *parser)
{
    if (parser->word[0] == '\0')
        return true;
    if (take(parser, "at"))
        return parse_step(parser, TIMING_AT);
    if (take(parser, "after"))
        return parse_step(parser, TIMING_AFTER);
    if (strcmp(parser->word, "expect") == 0)
        return parse_step(parser, TIMING_WITH);
    if (parser->scenario->steps_count > 0)
        return expected(parser, "at TIME, after TIME or expect; settings come before all steps");
    return parse_setting(parser);
}

static bool parse_line(struct parser *parser, const char *text, size_t text_bytes)
{
    const char *comment = memchr(text, '#', text_bytes);
    size_t bytes = comment != NULL ? (size_t)(comment - text) : text_bytes;
    if (memchr(text, '\0', text_bytes) != NULL)
        return refuse(parser->problem, "found a zero byte; expected UTF-8 text");
    if (bytes >= LINE_BYTES)
        return refuse(parser->problem, "the line is too long; expected under %d bytes", LINE_BYTES);
    char line[LINE_BYTES] = "";
    for (size_t i = 0; i < bytes; i++)
        line[i] = (char)tolower((unsigned char)text[i]);

    struct parser words = *parser;
    words.rest = line;
    advance(&words);
    bool good = parse_words(&words) && (words.word[0] == '\0' || expected(&words, "nothing more"));
    parser->latest_at_ns = words.latest_at_ns;
    return good;
}

static bool check_shape(struct shape *shape, struct problem *problem)
{
    shape_complete(shape);
    if (shape_members(shape) > MEMBERS_MAX)
        return refuse(problem, "a volume would have %u members; expected at most %d",
                      shape_members(shape), MEMBERS_MAX);
    if (shape->empty_nodes >= shape->nodes)
        return refuse(problem, "every node would be empty; expected fewer empty-nodes");
    if (shape->volumes + shape->idle_volumes > VOLUMES_MAX)
        return refuse(problem, "there would be %" PRIu64 " volumes; expected at most %d",
                      shape->volumes + shape->idle_volumes, VOLUMES_MAX);
    if ((shape->atomic_bytes & (shape->atomic_bytes - 1)) != 0)
        return refuse(problem, "atomic is %" PRIu64 "; expected a power of two",
                      shape->atomic_bytes);
    return true;
}

bool scenario_parse(struct scenario *scenario, uint64_t seed, const char *text, size_t text_bytes,
                    struct problem *problem)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    *scenario = (struct scenario){.shape = shape_from_seed(seed)};
    struct parser parser = {.scenario = scenario, .problem = problem};
    const char *end = text + text_bytes;
    if (text_bytes >= 3 && memcmp(text, byte_order_mark, 3) == 0)
        text += 3;
    for (uint32_t number = 1; text < end; number++) {
        const char *line_end = text;
        while (line_end < end && *line_end != '\n' && *line_end != '\r')
            line_end++;
        if (!parse_line(&parser, text, line_end - text)) {
            scenario_free(scenario);
            return refuse(problem, "line %u: %s", number, problem->text);
        }
        bool both = end - line_end >= 2 && memcmp(line_end, "\r\n", 2) == 0;
        text = line_end + MIN(end - line_end, 1 + both);
    }
    if (check_shape(&scenario->shape, problem))
        return true;
    scenario_free(scenario);
    return false;
}
