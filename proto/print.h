/* Records as people and scripts read them. Text that is not UTF-8 is replaced, never passed on. */
#pragma once

#include "proto/schema.h"

struct json_object;

/* The caller releases it with json_object_put(). */
struct json_object *record_to_json(const struct schema *schema, const void *record);

/* One line, as `name{field=value ...}`, cut to fit. Returns `text`. */
const char *record_print(const struct schema *schema, const void *record, char *text,
                         size_t capacity_bytes);
