/* Filling in the TEXT fields of records. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* As printf, into an array, cut to fit. */
#define TEXT_SET(array, ...) text_set((array), sizeof(array), __VA_ARGS__)

__attribute__((format(printf, 3, 4))) void text_set(char *text, size_t capacity_bytes,
                                                    const char *format, ...);

/* The same, as a further clause after what the array holds. */
#define TEXT_ADD(array, ...) text_add((array), sizeof(array), __VA_ARGS__)

__attribute__((format(printf, 3, 4))) void text_add(char *text, size_t capacity_bytes,
                                                    const char *format, ...);

/* FNV-1a, continued from `hash`. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t hash_text(uint64_t hash, const char *text);
