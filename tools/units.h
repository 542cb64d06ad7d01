/* Numbers, sizes and times as people write them. A problem quotes the text that it refuses. */
#pragma once

#include "proto/problem.h"

#include <stdint.h>

enum {
    UNITS_TEXT_BYTES = 24
};

/* Decimal digits and nothing else. */
bool number_parse(const char *text, uint64_t *number, struct problem *problem);

/* Always binary: `4096`, `128k`, `128KB`, `128KiB`, `1.5T`. A fraction of a byte is dropped. */
bool size_parse(const char *text, uint64_t *bytes, struct problem *problem);

/* `500ms`, `1.5s`, `5m`, `2h`; also ns, us and d. A bare number is seconds. */
bool time_parse(const char *text, uint64_t *ns, struct problem *problem);

/* To three or four digits, in a form that parses: `512B`, `128K`, `1.5T`. Both return `text`. */
const char *size_format(uint64_t bytes, char text[UNITS_TEXT_BYTES]);
const char *time_format(uint64_t ns, char text[UNITS_TEXT_BYTES]);

/* The same, into memory that lasts until the end of the enclosing block. */
#define SIZE_TEXT(bytes) size_format((bytes), (char[UNITS_TEXT_BYTES]){0})
#define TIME_TEXT(ns) time_format((ns), (char[UNITS_TEXT_BYTES]){0})
