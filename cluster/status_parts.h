/* Shared by the files that build a status. */
#pragma once

#include "cluster/status.h"
#include "cluster/text.h"

/* status.c: all of a status but its volumes and its health. */
void status_outline(const struct outlook *outlook, const struct drive_usage *usage,
                    struct cluster_status *status);

/* status_volume.c: of a volume or a destination, all but a migration. */
void status_of_record(const struct outlook *outlook, const struct map_volume *volume,
                      struct volume_status *status);

/* status_migration.c: adds the migration, once the rest is there. */
void status_add_migration(const struct outlook *outlook, const struct map_volume *volume,
                          struct volume_status *status);

/* status_migration.c: sets its state and reason, for a destination that is not online. */
void status_explain_destination(const struct volume_status *destination,
                                struct volume_status *status);

/* status_adoption.c: adds the source, and a reason if that keeps hosts waiting. */
void status_add_adoption(const struct outlook *outlook, const struct map_volume *volume,
                         struct volume_status *status);

/* status_drive.c: the map's drives, and those that nodes have but could not bring into it. */
void status_list_drives(const struct outlook *outlook, const struct drive_usage *usage,
                        struct cluster_status *status);

/* status_explain.c: fills in `reason` and `note`, once the rest is there. */
void status_explain(const struct outlook *outlook, const struct map_volume *volume,
                    struct volume_status *status);

/* status_explain.c: adds when a rebuild that is needed will start, or why it cannot. */
void status_forecast(const struct outlook *outlook, struct drive_usage *usage,
                     const struct map_volume *volume, uint64_t now_ns,
                     struct volume_status *status);

/* status_health.c: fills in `health` and `reasons`, once the rest is there. */
void status_judge(const struct outlook *outlook, struct cluster_status *status);

/* status_duty.c: adds a reason if the node is out of service. True if no more need be said. */
bool status_judge_duty(const struct outlook *outlook, const struct node_status *node,
                       struct cluster_status *status);

/* status_duty.c: of the nodes that were removed, and of connected hosts. */
void status_list_names(const struct outlook *outlook, struct cluster_status *status);

/* status_fs.c */
void status_list_filesystems(const struct outlook *outlook, struct cluster_status *status);
void status_judge_services(struct cluster_status *status);
void status_judge_filesystems(const struct outlook *outlook, struct cluster_status *status);

/* status_links.c: adds the links that are down, to the nodes and to the reasons. */
void status_judge_links(const struct outlook *outlook, struct cluster_status *status);

/* Returns where to write the reason. Once the list is full, later ones are left out. */
static inline char *add_reason(struct cluster_status *status, enum cluster_health health,
                               char spare[PROBLEM_BYTES])
{
    status->health = MAX(status->health, health);
    return status->reasons_count < REASONS_MAX ? *RECORD_APPEND(status, reasons) : spare;
}

#define ADD_REASON(status, health, ...) \
    text_set(add_reason((status), (health), (char[PROBLEM_BYTES]){0}), PROBLEM_BYTES, __VA_ARGS__)

static inline uint32_t status_online_roles(const struct volume_status *status)
{
    uint32_t roles = 0;
    for (uint32_t role = 0; role < status->members_count; role++)
        if (status->members[role].state == MEMBER_ONLINE)
            roles |= bit_of(role);
    return roles;
}

static inline bool level_has_copies(enum raid_level level)
{
    return level == RAID_1 || level == RAID_10;
}
