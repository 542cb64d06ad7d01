/* A small text file that is replaced whole and durably, or not at all. */
#pragma once

#include "proto/problem.h"

#include <stdio.h>

struct text_file {
    FILE *stream; /* to print the content to */
    char *text;
    size_t bytes;
};

void text_file_begin(struct text_file *file);

/* Frees the content, whether or not it succeeds. */
bool text_file_commit(struct text_file *file, const char *path, struct problem *problem);

/* Says that `path` could not be written, for the reason in errno. Always returns false. */
bool refuse_write(const char *path, struct problem *problem);
