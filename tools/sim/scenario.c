#include "tools/sim/scenario.h"

#include "reactor/buffer.h"
#include "tools/sim/setting.h"
#include "tools/units.h"

#include <inttypes.h>
#include <stdlib.h>

#define ACTION_WORD(constant, word, operands) word,
#define ACTION_OPERANDS(constant, word, operands) operands,

const char *action_word(enum action action)
{
    static const char *const words[] = {ALL_ACTIONS(ACTION_WORD)};
    return words[action];
}

const char *action_operands(enum action action)
{
    static const char *const operands[] = {ALL_ACTIONS(ACTION_OPERANDS)};
    return operands[action];
}

const struct schema_names *reserve_words(void)
{
    static const char *const words[RESERVE_COUNT] = {
        [RESERVE_FRONT] = "front",       [RESERVE_CAPSULE] = "capsule",
        [RESERVE_RECOVERY] = "recovery", [RESERVE_CONTROL] = "control",
        [RESERVE_STRIPE] = "stripe",     [RESERVE_BACK] = "back",
        [RESERVE_FORWARD] = "forward",   [RESERVE_COPY] = "copy"};
    static const struct schema_names names = {.names = words, .count = RESERVE_COUNT};
    return &names;
}

bool step_is_fault(const struct step *step)
{
    switch (step->action) {
    case ACTION_RESTART:
    case ACTION_RESUME:
    case ACTION_HEAL:
    case ACTION_MEND_ADAPTER:
    case ACTION_MEND:
    case ACTION_MEND_SOURCE:
    case ACTION_STORE_UP:
    case ACTION_UNDRAIN:
    case ACTION_INSTALL:
    case ACTION_ROLL_BACK:
    case ACTION_UPGRADE:
    case ACTION_STORE_SNAPSHOT:
    case ACTION_RECOVER:
    case ACTION_BURST:
    case ACTION_PRESS:
    case ACTION_EASE:
    case ACTION_LIMIT:
    case ACTION_SCRAPE:
    case ACTION_TRESPASS:
    case ACTION_CONTEND:
    case ACTION_USURP:
    case ACTION_CONCEDE:
    case ACTION_SHARE:
    case ACTION_UNSHARE:
    case ACTION_FORCE_START:
    case ACTION_ADD:
    case ACTION_ADD_SPARE:
    case ACTION_RESTORE:
    case ACTION_SET:
    case ACTION_PROTECT:
    case ACTION_SCRUB:
    case ACTION_REPAIR:
    case ACTION_EXPECT:
        return false;
    default:
        return true;
    }
}

void scenario_free(struct scenario *scenario)
{
    free(scenario->steps);
    *scenario = (struct scenario){0};
}

static const char *numbered(const char *prefix, uint32_t index, char text[NAME_BYTES])
{
    if (index == EVERY)
        (void)snprintf(text, NAME_BYTES, "all");
    else
        (void)snprintf(text, NAME_BYTES, "%s%u", prefix, index + 1);
    return text;
}

const char *machine_format(const struct shape *shape, uint32_t machine, char text[NAME_BYTES])
{
    if (machine != EVERY && machine >= shape_target(shape, 0))
        return numbered("target", machine - shape_target(shape, 0), text);
    if (machine != EVERY && machine >= shape->nodes)
        return numbered("host", machine - (uint32_t)shape->nodes, text);
    return numbered("node", machine, text);
}

const char *drive_format(uint32_t node, uint32_t drive, char text[DRIVE_NAME_BYTES])
{
    (void)snprintf(text, DRIVE_NAME_BYTES, "node%u:drive%u", node + 1, drive + 1);
    return text;
}

static void append(char text[STEP_TEXT_BYTES], const char *separator, const char *word)
{
    size_t used_bytes = strlen(text);
    (void)snprintf(text + used_bytes, STEP_TEXT_BYTES - used_bytes, "%s%s", separator, word);
}

/* As people write it if that is exact, else in a smaller unit. */
static const char *exact_time(uint64_t ns, char text[UNITS_TEXT_BYTES])
{
    uint64_t parsed_ns = 0;
    struct problem ignored;
    if (time_parse(time_format(ns, text), &parsed_ns, &ignored) && parsed_ns == ns)
        return text;
    bool whole = ns % MICROSECOND_NS == 0;
    (void)snprintf(text, UNITS_TEXT_BYTES, "%" PRIu64 "%s", whole ? ns / MICROSECOND_NS : ns,
                   whole ? "us" : "ns");
    return text;
}

static const char *exact_size(uint64_t bytes, char text[UNITS_TEXT_BYTES])
{
    bool whole = bytes != 0 && bytes % KIB == 0;
    (void)snprintf(text, UNITS_TEXT_BYTES, "%" PRIu64 "%s", whole ? bytes / KIB : bytes,
                   whole ? "K" : "");
    return text;
}

static void append_assignment(const struct step *step, char text[STEP_TEXT_BYTES])
{
    char value[UNITS_TEXT_BYTES];
    append(text, " ", setting_key_name(step->key));
    append(text, " ",
           key_choices(step->key) != NULL ? key_choices(step->key)->names[step->value]
           : key_is_time(step->key)       ? exact_time(step->value * MILLISECOND_NS, value)
                                          : exact_size(step->value, value));
}

static void append_expectation(const struct shape *shape, const struct step *step,
                               char text[STEP_TEXT_BYTES])
{
    char name[DRIVE_NAME_BYTES];
    append(text, " ",
           step->condition >= CONDITION_DRAINED   ? machine_format(shape, step->machine, name)
           : step->condition >= CONDITION_WORKING ? drive_format(step->machine, step->drive, name)
           : step->condition >= CONDITION_OK      ? "status"
                                                  : numbered("vol", step->volume, name));
    append(text, " ", condition_name(step->condition));
    if (step->condition == CONDITION_ON)
        append(text, " ", machine_format(shape, step->machine, name));
    append(text,
           step->throughout ? " for "
           : step->optional ? " or-wait "
                            : " within ",
           exact_time(step->within_ns, name));
}

static void append_relayout(const struct shape *shape, const struct relayout *to,
                            char text[STEP_TEXT_BYTES])
{
    char name[DRIVE_NAME_BYTES];
    if (to->level != 0)
        append(text, " raid ", raid_level_name(to->level - 1));
    if (to->data != 0)
        append(text, " data ", exact_size(to->data, name));
    if (to->parity != 0)
        append(text, " parity ", exact_size(to->parity, name));
    if (to->chunk_bytes != 0)
        append(text, " chunk ", exact_size(to->chunk_bytes, name));
    if (to->failure_domain != 0)
        append(text, " failure-domain ", failure_domain_name(to->failure_domain - 1));
    if (to->first_node != 0)
        append(text, " on ", drive_format(to->first_node - 1, to->first_drive, name));
    if (to->home != 0)
        append(text, " home ", machine_format(shape, to->home - 1, name));
}

static void append_operand(const struct shape *shape, const struct step *step, const char *letter,
                           char text[STEP_TEXT_BYTES])
{
    char name[DRIVE_NAME_BYTES];
    bool second = letter != action_operands(step->action) && letter[-1] == 'm';
    switch (*letter) {
    case 'd':
        append(text, " ", drive_format(step->machine, step->drive, name));
        break;
    case 'D':
        if (step->other_machine != EVERY)
            append(text, " ", drive_format(step->other_machine, step->other_drive, name));
        break;
    case 'k':
    case 'K':
        append_assignment(step, text);
        break;
    case 'P':
        append(text, step->pressure.writes ? " write " : " read ",
               exact_size(step->pressure.bytes, name));
        append(text, " depth ", exact_size(step->pressure.depth, name));
        if (step->pressure.host != 0)
            append(text, " from ", numbered("host", step->pressure.host - 1, name));
        break;
    case 's':
        append(text, " ", exact_size(step->value, name));
        break;
    case 'o':
        append(text, " ", aim_name(step->value));
        break;
    case 'L':
        append_relayout(shape, &step->relayout, text);
        break;
    case 'v':
    case 'V':
        append(text, " ", numbered("vol", step->volume, name));
        break;
    case 'l':
        append(text, " ", numbered("link", step->link, name));
        break;
    case 'w':
        if (step->network != NETWORK_ALL)
            append(text, " ", network_name(step->network));
        break;
    case 'p':
        append(text, " ", part_name(step->part));
        break;
    case 'r':
        append(text, " ", reserve_words()->names[step->reserve]);
        append(text, " for ", exact_time(step->within_ns, name));
        break;
    case 'e':
        append_expectation(shape, step, text);
        break;
    default:
        append(text, " ",
               machine_format(shape, second ? step->other_machine : step->machine, name));
    }
}

const char *step_format(const struct shape *shape, const struct step *step,
                        char text[STEP_TEXT_BYTES])
{
    text[0] = '\0';
    append(text, "", action_word(step->action));
    for (const char *letter = action_operands(step->action); *letter != '\0'; letter++)
        append_operand(shape, step, letter, text);
    return text;
}

static void print_setting(const struct shape *shape, const struct setting *setting, FILE *file)
{
    uint64_t value = *(const uint64_t *)((const char *)shape + setting->offset_bytes);
    char text[UNITS_TEXT_BYTES];
    (void)fprintf(file, "%s %s\n", setting->word,
                  setting->names != NULL ? setting->names()->names[value]
                                         : exact_size(value, text));
}

void scenario_print(const struct scenario *scenario, FILE *file)
{
    char text[STEP_TEXT_BYTES];
    for (const struct setting *setting = SETTINGS; setting->word != NULL; setting++)
        print_setting(&scenario->shape, setting, file);
    for (uint32_t i = 0; i < scenario->steps_count; i++) {
        const struct step *step = &scenario->steps[i];
        if (step->timing != TIMING_WITH)
            (void)fprintf(file, "%s %s ", step->timing == TIMING_AT ? "at" : "after",
                          exact_time(step->time_ns, text));
        (void)fprintf(file, "%s\n", step_format(&scenario->shape, step, text));
    }
}
