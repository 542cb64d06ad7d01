/* Sizes and times as people read them. */
#pragma once

#include <stdint.h>

enum {
    UNITS_TEXT_BYTES = 24
};

struct unit {
    uint64_t scale;
    const char *names[5]; /* the first is the one printed */
};

/* Each table rises, and ends with a zero scale. */
extern const struct unit size_units[];
extern const struct unit time_units[];

/* To three or four digits, in a form that parses: `512B`, `128K`, `1.5T`. Both return `text`. */
const char *size_format(uint64_t bytes, char text[UNITS_TEXT_BYTES]);
const char *time_format(uint64_t ns, char text[UNITS_TEXT_BYTES]);

/* The same, into memory that lasts until the end of the enclosing block. */
#define SIZE_TEXT(bytes) size_format((bytes), (char[UNITS_TEXT_BYTES]){0})
#define TIME_TEXT(ns) time_format((ns), (char[UNITS_TEXT_BYTES]){0})

/* Time that is left, as `45s`, `9m58s` or `26h05m`. */
const char *span_format(uint64_t seconds, char text[UNITS_TEXT_BYTES]);
#define SPAN_TEXT(seconds) span_format((seconds), (char[UNITS_TEXT_BYTES]){0})
