/* The keys of `braid cluster set` and `braid volume set`: defaults, limits and assignment. */
#pragma once

#include "proto/admin.h"

struct cluster_settings settings_default(void);
bool settings_check(const struct cluster_settings *settings, struct problem *problem);

/* After a refusal, some of the values may have been assigned. */
bool settings_assign(struct cluster_settings *settings, const struct assignments *request,
                     struct problem *problem);
bool settings_assign_volume(struct volume_spec *spec, const struct assignments *request,
                            struct problem *problem);

static inline bool setting_is_objective(enum setting_key key)
{
    return key == KEY_TIER || key == KEY_CONFINE_TO || key == KEY_LOCAL_COPY;
}
