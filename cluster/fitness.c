#include "cluster/fitness.h"

#include "cluster/duty.h"

#include <inttypes.h>

enum fitness fitness_of(const struct outlook *outlook, const struct volume_spec *spec,
                        const struct map_drive *drive, const struct drive_usage *usage)
{
    if (!objectives_allow_node(outlook->map, &spec->objectives, drive))
        return UNFIT_CONFINEMENT;
    if (!objectives_allow_tier(&spec->objectives, drive))
        return UNFIT_TIER;
    if (drive->order != ORDER_USE)
        return UNFIT_ORDER;
    if (!duty_serves(outlook->map, drive->node))
        return UNFIT_DUTY;
    if (!outlook_staying(outlook, drive->node) || outlook_drive_health(outlook, drive) != DRIVE_OK)
        return UNFIT_HEALTH;
    if (failure_domain_of(spec) == DOMAIN_RACK &&
        map_node(outlook->map, drive->node)->rack[0] == '\0')
        return UNFIT_RACK;
    if (drive->sector_bytes > spec->block_bytes)
        return UNFIT_SECTOR;
    if (usage->members >= DRIVE_MEMBERS_MAX)
        return UNFIT_MEMBERS;
    return usage->segments + drive_segments_for(drive, &spec->layout) > drive->segments
               ? UNFIT_SPACE
               : FIT;
}

bool refuse_unfit(const struct cluster_map *map, const struct volume_spec *spec,
                  const struct map_drive *drive, enum fitness fitness, struct problem *problem)
{
    static const char *const texts[FITNESS_COUNT] = {
        [UNFIT_ORDER] = "has been taken out of use; see braid drive restore",
        [UNFIT_DUTY] = "is on a node that is drained or being removed; see braid node resume",
        [UNFIT_HEALTH] = "is faulty or on a node that is down; bring it back (see braid status)",
        [UNFIT_RACK] = "is on a node with no rack; set rack in that node's braid.conf",
        [UNFIT_SECTOR] = "has sectors larger than the blocks; it needs --block-size 4096",
        [UNFIT_MEMBERS] = "holds as many members as a drive can; delete a volume or add drives",
        [UNFIT_SPARE] = "is a spare, which is kept for rebuilds; add drives without --spare",
        [UNFIT_REACH] = "is out of the reach of the volume's owner; check the network",
        [UNFIT_OCCUPIED] = "already has a member of the volume; choose another drive",
        [UNFIT_COPY] = "would not leave just one copy on the volume's home; choose another drive",
    };
    char name[DRIVE_NAME_BYTES];
    map_drive_name(map, drive, name);
    if (fitness == UNFIT_CONFINEMENT || fitness == UNFIT_TIER)
        return refuse(problem, "%s is outside the volume's objectives (%s); see braid drive list",
                      name, OBJECTIVES_TEXT(&spec->objectives));
    if (fitness == UNFIT_SPACE)
        return refuse(problem,
                      "%s has too little free space for a member of %" PRIu64
                      " MiB; add drives, delete a volume, or ask for less",
                      name, howmany(layout_member_bytes(&spec->layout), MIB));
    if (fitness == UNFIT_TARGET)
        return refuse(problem,
                      "%s breaks rule 2 (no NVMe-oF target holds more members than the level can "
                      "lose); pick a drive elsewhere",
                      name);
    if (fitness != UNFIT_DOMAIN)
        return refuse(problem, "%s %s", name, texts[fitness]);
    const char *domain = failure_domain_name(failure_domain_of(spec));
    return refuse(problem,
                  "%s breaks rule 2 (no %s holds more than %u of the members%s); pick a drive in "
                  "another %s",
                  name, domain, spec->layout.parity,
                  layout_grouping(&spec->layout).groups > 1 ? " of a mirror" : "", domain);
}

bool same_domain(const struct cluster_map *map, enum failure_domain domain,
                 const struct map_drive *a, const struct map_drive *b)
{
    if (domain == DOMAIN_RACK)
        return strcmp(map_node(map, a->node)->rack, map_node(map, b->node)->rack) == 0;
    return domain == DOMAIN_NODE ? a->node == b->node : a == b;
}

bool same_target(enum failure_domain domain, const struct map_drive *a, const struct map_drive *b)
{
    return domain != DOMAIN_DRIVE && a->remote.host != 0 &&
           (a->remote.host == b->remote.host || a->remote.subsystem == b->remote.subsystem);
}

/* A group of RAID 0 is a single member, which has to be somewhere. */
uint32_t domain_members_max(const struct layout *layout)
{
    return MAX(layout->parity, 1);
}

bool is_cheaper_drive(const struct cluster_map *map, const struct map_drive *a,
                      const struct map_drive *b, const uint64_t costs[][2], size_t cost_count)
{
    for (size_t i = 0; i < cost_count; i++)
        if (costs[i][0] != costs[i][1])
            return costs[i][0] < costs[i][1];
    char a_name[DRIVE_NAME_BYTES];
    char b_name[DRIVE_NAME_BYTES];
    return strverscmp(map_drive_name(map, a, a_name), map_drive_name(map, b, b_name)) < 0;
}
