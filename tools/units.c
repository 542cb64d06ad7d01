#include "tools/units.h"

#include "reactor/base.h"

#include <string.h>
#include <strings.h>

static const char digits[] = "0123456789";

enum reading {
    READING_GOOD,
    READING_MALFORMED,
    READING_TOO_LARGE,
};

static uint64_t scale_of(const struct unit *units, const char *name)
{
    for (const struct unit *unit = units; unit->scale != 0; unit++)
        for (size_t i = 0; i < COUNT_OF(unit->names) && unit->names[i] != NULL; i++)
            if (strcasecmp(unit->names[i], name) == 0)
                return unit->scale;
    return 0;
}

static bool read_whole(const char *text, size_t length, uint64_t *whole)
{
    *whole = 0;
    for (size_t i = 0; i < length; i++)
        if (__builtin_mul_overflow(*whole, 10, whole) ||
            __builtin_add_overflow(*whole, text[i] - '0', whole))
            return false;
    return true;
}

/* Exact, and rounded down: working from the last digit keeps every step below 10 * scale. */
static uint64_t scale_fraction(const char *text, size_t length, uint64_t scale)
{
    uint64_t part = 0;
    while (length > 0)
        part = ((uint64_t)(text[--length] - '0') * scale + part) / 10;
    return part;
}

static enum reading read_quantity(const char *text, const struct unit *units, uint64_t *value)
{
    size_t whole_length = strspn(text, digits);
    const char *fraction = text + whole_length + (text[whole_length] == '.');
    size_t fraction_length = strspn(fraction, digits);
    const char *name = fraction + fraction_length;
    uint64_t scale = scale_of(units, name + strspn(name, " "));
    if (whole_length + fraction_length == 0 || scale == 0)
        return READING_MALFORMED;

    uint64_t whole = 0;
    if (!read_whole(text, whole_length, &whole) || __builtin_mul_overflow(whole, scale, &whole) ||
        __builtin_add_overflow(whole, scale_fraction(fraction, fraction_length, scale), &whole))
        return READING_TOO_LARGE;
    *value = whole;
    return READING_GOOD;
}

bool number_parse(const char *text, uint64_t *number, struct problem *problem)
{
    size_t length = strspn(text, digits);
    if (length == 0 || text[length] != '\0')
        return refuse(problem, "'%.64s' is not a whole number; write digits only, as in 4", text);
    if (!read_whole(text, length, number))
        return refuse(problem, "'%.64s' is too large; write a number below 2^64", text);
    return true;
}

bool size_parse(const char *text, uint64_t *bytes, struct problem *problem)
{
    enum reading reading = read_quantity(text, size_units, bytes);
    if (reading == READING_MALFORMED)
        return refuse(problem, "'%.64s' is not a size; write it like 4096, 128K or 1.5T", text);
    if (reading == READING_TOO_LARGE)
        return refuse(problem, "'%.64s' is too large; write a size below 16E", text);
    return true;
}

bool time_parse(const char *text, uint64_t *ns, struct problem *problem)
{
    enum reading reading = read_quantity(text, time_units, ns);
    if (reading == READING_MALFORMED)
        return refuse(problem, "'%.64s' is not a time; write it like 500ms, 2s or 5m", text);
    /* Callers add a time to a clock, so it leaves them half of the range. */
    if (reading == READING_TOO_LARGE || *ns > INT64_MAX)
        return refuse(problem, "'%.64s' is too long; write a time below 100000d", text);
    return true;
}
