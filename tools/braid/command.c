#include "tools/braid/command.h"

#include "tools/braid/options.h"

#include <assert.h>
#include <ctype.h>
#include <json.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct option_value *value_of(const struct invocation *call, const char *name)
{
    int count = command_option_count(call->command);
    int index = 0;
    while (index < count && strcmp(call->command->options[index].name, name) != 0)
        index++;
    assert(index < count);
    return &call->values[index];
}

bool option_given(const struct invocation *call, const char *name)
{
    return value_of(call, name)->given;
}

const char *option_text(const struct invocation *call, const char *name)
{
    return value_of(call, name)->text;
}

uint64_t option_number(const struct invocation *call, const char *name)
{
    return value_of(call, name)->number;
}

enum exit_status fail(enum exit_status status, const char *format, ...)
{
    char line[PATH_MAX + 2 * PROBLEM_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    for (char *at = line; *at != '\0'; at++)
        if (iscntrl((unsigned char)*at))
            *at = '?';
    fflush(stdout);
    fprintf(stderr, "braid: %s\n", line);
    return status;
}

void print_json(struct json_object *json)
{
    int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    puts(json_object_to_json_string_ext(json, flags));
    json_object_put(json);
}
