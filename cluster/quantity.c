#include "cluster/quantity.h"

#include "proto/limits.h"
#include "reactor/base.h"

#include <stdio.h>

const struct unit size_units[] = {
    {1, {"B", "", "bytes"}},         {KIB, {"K", "KB", "KiB"}},
    {MIB, {"M", "MB", "MiB"}},       {GIB, {"G", "GB", "GiB"}},
    {TIB, {"T", "TB", "TiB"}},       {KIB * TIB, {"P", "PB", "PiB"}},
    {MIB * TIB, {"E", "EB", "EiB"}}, {0},
};

const struct unit time_units[] = {
    {1, {"ns"}},
    {MICROSECOND_NS, {"us"}},
    {MILLISECOND_NS, {"ms"}},
    {SECOND_NS, {"s", "", "sec", "seconds"}},
    {60 * SECOND_NS, {"m", "min", "minutes"}},
    {3600 * SECOND_NS, {"h", "hours"}},
    {86400 * SECOND_NS, {"d", "days"}},
    {0},
};

static const char *format_quantity(uint64_t value, const struct unit *unit, char *text)
{
    while (unit[1].scale != 0 && value >= unit[1].scale)
        unit++;
    double scaled = (double)value / (double)unit->scale;
    int decimals = scaled < 10 ? 2 : scaled < 100 ? 1 : 0;
    int length = snprintf(text, UNITS_TEXT_BYTES, "%.*f", decimals, scaled);
    while (decimals > 0 && text[length - 1] == '0')
        length--;
    if (text[length - 1] == '.')
        length--;
    snprintf(text + length, UNITS_TEXT_BYTES - length, "%s", unit->names[0]);
    return text;
}

const char *size_format(uint64_t bytes, char text[UNITS_TEXT_BYTES])
{
    return format_quantity(bytes, size_units, text);
}

const char *time_format(uint64_t ns, char text[UNITS_TEXT_BYTES])
{
    return format_quantity(ns, ns == 0 ? &time_units[3] : time_units, text);
}

const char *span_format(uint64_t seconds, char text[UNITS_TEXT_BYTES])
{
    uint32_t rest = (uint32_t)MIN(seconds, UINT32_MAX);
    if (rest < 60)
        (void)snprintf(text, UNITS_TEXT_BYTES, "%us", rest);
    else if (rest < 3600)
        (void)snprintf(text, UNITS_TEXT_BYTES, "%um%02us", rest / 60, rest % 60);
    else
        (void)snprintf(text, UNITS_TEXT_BYTES, "%uh%02um", rest / 3600, rest / 60 % 60);
    return text;
}
