/* Filling in the TEXT fields of records. */
#pragma once

#include <stddef.h>

/* As printf, into an array, cut to fit. */
#define TEXT_SET(array, ...) text_set((array), sizeof(array), __VA_ARGS__)

__attribute__((format(printf, 3, 4))) void text_set(char *text, size_t capacity_bytes,
                                                    const char *format, ...);
