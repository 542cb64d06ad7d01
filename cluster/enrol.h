/* How a node and its drives enter the map, and how a drive leaves it. */
#pragma once

#include "cluster/outlook.h"
#include "proto/admin.h"

/* A node as it finds itself. Ids are left zero; the drives are those that carry our label. */
struct enrolment {
    struct map_node node;
    bool starting; /* rather than running, with news of a drive */
    uint32_t drive_count;
    struct map_drive drives[NODE_DRIVES_MAX];
    uint32_t configured_count;
    char configured[NODE_DRIVES_MAX][NAME_BYTES]; /* the names of the drives in its braid.conf */
};

bool enrolment_has_addresses(const struct enrolment *enrolment, const struct map_node *node);

/* Brings `draft` up to date with the enrolment, if it is not. On refusal, discard the draft. */
bool enrol(struct cluster_map *draft, const struct enrolment *enrolment, struct problem *problem);

/* Of a drive or a source. While an adopter holds the latter, it is busy under any other path. */
bool enrol_check_plain(const char *path, struct problem *problem);
bool enrol_check_unadopted(const struct cluster_map *map, const char *node, const char *path,
                           struct problem *problem);

/* What can be said against a `drive add` without its device: of its words alone, and in all. */
bool enrol_check_names(const struct drive_add *add, struct problem *problem);
bool enrol_check_addition(const struct outlook *outlook, const struct drive_add *add,
                          struct problem *problem);

/* The network drive whose namespace has these identifiers, or NULL. */
const struct map_drive *enrol_namespace_holder(const struct cluster_map *map, uint64_t identifiers);

bool enrol_has_room(const struct cluster_map *map);

/* `/dev/nvme1n1` gives `nvme1n1`, or with an ordinal of 2 `nvme1n1-2`. */
void enrol_name_for(const char *path, uint32_t ordinal, char name[NAME_BYTES]);

/* Whether the drive is under ORDER_REMOVE, and the map can do without it. */
bool enrol_may_remove(const struct cluster_map *map, const struct uuid *uuid);
void enrol_remove(struct cluster_map *draft, const struct uuid *uuid);

/* Whether it is among the last drives that were removed. */
bool enrol_was_removed(const struct cluster_map *map, const struct uuid *uuid);

/* Whether a drive in a node's braid.conf has been removed, and is to be left alone. */
bool enrol_passes_over(const struct cluster_map *map, const char *node, const char *drive);

/* Makes `map`, which must be empty, a new cluster's first. An open cluster's fingerprint is 0. */
bool map_found(struct cluster_map *map, const char *name, struct uuid uuid,
               uint64_t key_fingerprint, struct problem *problem);
