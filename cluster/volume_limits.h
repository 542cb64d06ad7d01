/* A volume's limits and share, as operators give them and read them. */
#pragma once

#include "proto/admin.h"

enum {
    LIMITS_TEXT_BYTES = 96
};

bool volume_limits_check(const struct volume_limits *limits, struct problem *problem);

/* Takes those of the values that are limits, and checks the result. */
bool volume_limits_assign(struct volume_limits *limits, const struct assignments *request,
                          struct problem *problem);

/* As `volume set` takes them: `max-iops=none max-bandwidth=200M share=100`. Returns `text`. */
const char *volume_limits_format(const struct volume_limits *limits, char text[LIMITS_TEXT_BYTES]);
#define LIMITS_TEXT(limits) volume_limits_format((limits), (char[LIMITS_TEXT_BYTES]){0})

static inline bool volume_limits_exist(const struct volume_limits *limits)
{
    return limits->iops != 0 || limits->bytes_per_second != 0 || limits->share != 0;
}

static inline bool setting_is_limit(enum setting_key key)
{
    return key == KEY_MAX_IOPS || key == KEY_MAX_BANDWIDTH || key == KEY_SHARE;
}
