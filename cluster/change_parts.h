/* The changes themselves, for change.c. Each edits the draft, or refuses. */
#pragma once

#include "cluster/change.h"

struct edit {
    struct change *change;
    const struct admin_request *request;
    const struct outlook *outlook;
    struct cluster_map *draft;
    struct problem *problem;
};

/* change.c. Returns the draft's record, and makes it the change's target; or refuses with NULL. */
struct map_volume *edit_volume(const struct edit *edit, const char *name);

/* change_create.c */
bool change_create(const struct edit *edit);

/* The record of a new volume or of a destination, with its drives; and its spec without them. */
bool edit_plan_volume(const struct edit *edit, const struct volume_create *request,
                      struct map_volume *volume);
bool plan_spec(const struct volume_create *request, struct volume_spec *spec,
               struct problem *problem);

/* Once the draft has that record. Refuses if the map has grown too large. */
bool edit_admit_volume(const struct edit *edit, const struct map_volume *volume);

/* change_adopt.c. The second adds the stripes of its record, if it has a source. */
bool change_adopt(const struct edit *edit);
bool adoption_make_room(struct volume_spec *spec, struct problem *problem);
/* For a volume whose source has just been given up, or is waited for again. */
bool edit_source_wait(const struct edit *edit, struct map_volume *volume);

/* change_volume.c */
bool change_delete(const struct edit *edit);
bool change_move(const struct edit *edit);
bool change_start(const struct edit *edit);
bool change_resize(const struct edit *edit);
bool change_set(const struct edit *edit);
bool change_scrub(const struct edit *edit);

/* Refuses while the volume's members are being made. */
bool edit_check_created(const struct edit *edit, const struct map_volume *volume);

/* change_migrate.c */
bool change_migrate(const struct edit *edit);

/*
 * Gives the volume what the request asks for: at once if its members will do, or else by beginning
 * a migration, after which pointers to the draft's volumes are void.
 */
bool edit_migrate(const struct edit *edit, struct map_volume *volume,
                  const struct volume_migrate *request);

/* Refuses while the volume is migrating. */
bool edit_check_settled(const struct edit *edit, const struct map_volume *volume);

/* For a change that would take the node or drive called `needed` from a destination. */
bool refuse_for_destination(const struct edit *edit, const struct map_volume *destination,
                            const char *needed);

/* change_drive.c */
bool change_drive_set(const struct edit *edit);
bool change_drive_fail(const struct edit *edit);
bool change_drive_restore(const struct edit *edit);
bool change_drive_replace(const struct edit *edit);
bool change_drive_remove(const struct edit *edit);

/* change_fs.c */
bool edit_check_ready(const struct edit *edit, const struct filesystem *fs);
bool change_fs_create(const struct edit *edit);
bool change_fs(const struct edit *edit);

/* change_fs_service.c */
bool change_fs_claim(const struct edit *edit, struct filesystem *fs);
bool change_fs_resign(const struct edit *edit, struct filesystem *fs);
bool change_fs_report_service(const struct edit *edit, struct filesystem *fs);

/* change_host.c */
bool change_host_allow(const struct edit *edit);
bool change_host_deny(const struct edit *edit);

/* change_node.c. edit_node() returns the draft's record of the request's node, or refuses. */
struct map_node *edit_node(const struct edit *edit);
bool change_node_resume(const struct edit *edit);
bool change_node_remove(const struct edit *edit);

/* change_drain.c */
bool change_node_drain(const struct edit *edit);

/* change_cluster.c */
bool change_cluster_rebalance(const struct edit *edit);
bool change_cluster_shutdown(const struct edit *edit);
bool change_cluster_upgrade(const struct edit *edit);

/* Whether its members were placed for that home. */
static inline bool is_tied_to_home(const struct map_volume *volume)
{
    return volume->spec.objectives.confined_to[0] != '\0' || volume->spec.objectives.local_copy;
}
