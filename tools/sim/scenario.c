#include "tools/sim/scenario.h"

#include "tools/units.h"

#include <stdio.h>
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
    if (machine != EVERY && machine >= shape->nodes)
        return numbered("host", machine - (uint32_t)shape->nodes, text);
    return numbered("node", machine, text);
}

static void append(char text[STEP_TEXT_BYTES], const char *separator, const char *word)
{
    size_t used_bytes = strlen(text);
    (void)snprintf(text + used_bytes, STEP_TEXT_BYTES - used_bytes, "%s%s", separator, word);
}

static void append_operand(const struct shape *shape, const struct step *step, const char *letter,
                           char text[STEP_TEXT_BYTES])
{
    char name[NAME_BYTES];
    bool second = letter != action_operands(step->action) && letter[-1] == 'm';
    switch (*letter) {
    case 'd':
        append(text, " ", machine_format(shape, step->machine, name));
        append(text, ":", numbered("drive", step->drive, name));
        break;
    case 'v':
    case 'V':
        append(text, " ", numbered("vol", step->volume, name));
        break;
    case 'w':
        if (step->network != NETWORK_ALL)
            append(text, " ", network_name(step->network));
        break;
    case 'k':
        append(text, " ", step->parity ? "parity" : "data");
        break;
    case 'c':
        append(text, " ", condition_name(step->condition));
        if (step->condition == CONDITION_ON)
            append(text, " ", machine_format(shape, step->machine, name));
        append(text, " within ", TIME_TEXT(step->within_ns));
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
