/*
 * Counts the cache lines that pass between threads, on machines without hardware counters.
 *
 * A program is compiled with -fsanitize=thread, and linked with these files instead of that
 * sanitizer's library. SHARING_BEGIN starts a count, and SHARING_END prints it to standard error:
 *
 *     sharing: begin
 *     sharing: read|write state|payload WRITER NEXT COUNT
 *     sharing: end ACCESSES
 *
 * WRITER is the code that wrote a line last, and NEXT the code on another thread that then read or
 * wrote it, both as offsets in the program. What the kernel and libraries do is not seen, but for
 * the functions in sharing_hooks.c.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#define SHARING_BEGIN SIGRTMIN
#define SHARING_BEGIN_PLANTED (SIGRTMIN + 1) /* the same, with the fault of planted.c */
#define SHARING_END (SIGRTMIN + 2)

void sharing_note(const volatile void *memory, size_t bytes, bool writes, const void *code);

/* What the program maps itself holds data: the arena, and drives in memory. */
void sharing_note_mapping(const void *memory, size_t bytes);

bool sharing_is_planted(void);
