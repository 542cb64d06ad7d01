/*
 * Reads an INI file as people save them: any line ending, a byte order mark, indentation, quotes,
 * `#` and `;` comments, long lines. Section headings are allowed and mean nothing.
 */
#pragma once

#include "proto/problem.h"

/* `key` is in lower case with dashes. Returning false ends the reading. */
typedef bool ini_setting(void *context, const char *key, const char *value,
                         struct problem *problem);

/* The problem begins with `path`, and the line's number if one line is at fault. */
bool ini_file_read(const char *path, ini_setting *setting, void *context, struct problem *problem);
