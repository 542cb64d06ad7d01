/* The parts of a status, for people, on stdout. */
#pragma once

#include "proto/status.h"

struct json_object;

/* report.c */

/* A line of `label: text`, with the colons of successive lines aligned. */
__attribute__((format(printf, 2, 3))) void report_line(const char *label, const char *format, ...);

void report_nodes(const struct cluster_status *status);
void report_settings(const struct cluster_settings *settings);

enum {
    PHRASE_BYTES = 128
};

/* In local time, as `2026-12-25 14:05:09`. Returns `text`. */
const char *date_format(uint64_t unix_s, char text[PHRASE_BYTES]);
#define DATE_TEXT(unix_s) date_format((unix_s), (char[PHRASE_BYTES]){0})

/* report_volume.c */

void report_volumes(const struct cluster_status *status);

/* A volume that is only planned has no state or identity to show. */
void report_volume(const struct volume_status *volume, bool planned);

/* Its latest scrub, with the ranges that were left as they are. */
void report_scrub(const struct volume_status *volume);

/* Of a volume with an activity, as `rebuild 25% (1G of 4G) at 100M/s, 31s left`. Returns `text`. */
const char *progress_format(const struct volume_status *volume, char text[PHRASE_BYTES]);
#define PROGRESS_TEXT(volume) progress_format((volume), (char[PHRASE_BYTES]){0})

static inline bool is_migrating(const struct volume_status *volume)
{
    return volume->migration.state != MIGRATION_NONE;
}

/* The layout that it leads to, what that takes, and how far it has got. */
void report_migration(const struct migration_status *migration);

/* As `migrating to raid6 3+2, 25% (1G of 4G), 31s left`, or with what holds it. Returns `text`. */
const char *migration_format(const struct migration_status *migration, char text[PROBLEM_BYTES]);
#define MIGRATION_TEXT(migration) migration_format((migration), (char[PROBLEM_BYTES]){0})

/* report_drive.c */

void report_drives(const struct cluster_status *status);
void report_drive(const struct cluster_status *status, const struct drive_status *drive);

/* The drive's status, and its `volumes`. The caller releases it. */
struct json_object *drive_to_json(const struct cluster_status *status,
                                  const struct drive_status *drive);

/* The member that is on the drive or is being built there, or NULL. */
const struct member_status *member_on(const struct volume_status *volume, const char *drive);

/* The same among the members that the volume is migrating to. */
const struct member_status *new_member_on(const struct volume_status *volume, const char *drive);
