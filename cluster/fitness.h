/* Whether a drive can take a member of a volume, be it a new volume or a newcomer. */
#pragma once

#include "cluster/objectives.h"
#include "cluster/outlook.h"

enum fitness {
    FIT,
    UNFIT_CONFINEMENT,
    UNFIT_TIER,
    UNFIT_ORDER,
    UNFIT_DUTY,
    UNFIT_HEALTH,
    UNFIT_RACK,
    UNFIT_SECTOR,
    UNFIT_MEMBERS,
    UNFIT_SPACE,
    UNFIT_SPARE,    /* for a new volume */
    UNFIT_REACH,    /* this and the rest, for a newcomer */
    UNFIT_OCCUPIED, /* by another member of the volume */
    UNFIT_DOMAIN,   /* rule 2 */
    UNFIT_TARGET,   /* rule 2, for the target of network drives */
    UNFIT_COPY,     /* its mirror needs the local copy, or has it already */
    FITNESS_COUNT,
};

/* What the drive alone decides: a value up to UNFIT_SPACE. */
enum fitness fitness_of(const struct outlook *outlook, const struct volume_spec *spec,
                        const struct map_drive *drive, const struct drive_usage *usage);

bool refuse_unfit(const struct cluster_map *map, const struct volume_spec *spec,
                  const struct map_drive *drive, enum fitness fitness, struct problem *problem);

bool same_domain(const struct cluster_map *map, enum failure_domain domain,
                 const struct map_drive *a, const struct map_drive *b);

/* Whether they are network drives that fail together: at one address, or in one subsystem. */
bool same_target(enum failure_domain domain, const struct map_drive *a, const struct map_drive *b);

/* Rule 2: the most members of one group that a failure domain may hold. */
uint32_t domain_members_max(const struct layout *layout);

/* Orders drives by the first of their pairs of costs that differs, and then by name. */
bool is_cheaper_drive(const struct cluster_map *map, const struct map_drive *a,
                      const struct map_drive *b, const uint64_t costs[][2], size_t cost_count);
