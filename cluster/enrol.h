/* How a node and its drives enter the map. */
#pragma once

#include "cluster/map.h"

/* A node as it finds itself. Ids are left zero; the drives are those that carry our label. */
struct enrolment {
    struct map_node node;
    uint32_t drive_count;
    struct map_drive drives[NODE_DRIVES_MAX];
};

bool enrolment_has_addresses(const struct enrolment *enrolment, const struct map_node *node);

/* Brings `draft` up to date with the enrolment, if it is not. On refusal, discard the draft. */
bool enrol(struct cluster_map *draft, const struct enrolment *enrolment, struct problem *problem);
