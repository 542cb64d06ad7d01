/* Chooses the drives for newcomers, one after another, each seeing the space that the last took. */
#pragma once

#include "cluster/fitness.h"

struct relocation {
    const struct outlook *outlook;
    struct drive_usage *usage;
};

struct relocation relocation_begin(const struct outlook *outlook);
void relocation_end(struct relocation *relocation);

enum fitness relocation_fitness(const struct relocation *relocation,
                                const struct map_volume *volume, uint32_t role,
                                const struct map_drive *drive);

/*
 * The drive that was named as the replacement, else a spare, else free space; on the volume's home
 * only if there is nothing else. NULL if no drive will do.
 *
 * Redundancy comes before objectives: if none of the drives within them will do for a role that has
 * been lost, it does without the local copy, and then without the tiers. Confinement never yields.
 */
const struct map_drive *relocation_pick(const struct relocation *relocation,
                                        const struct map_volume *volume, uint32_t role);

/* The same within the objectives, for a holder that is outside them. NULL for any other. */
const struct map_drive *relocation_pick_for_stray(const struct relocation *relocation,
                                                  const struct map_volume *volume, uint32_t role);

/* Whether there are drives for all of the volume's members that are outside its objectives. */
bool relocation_can_meet(const struct relocation *relocation, const struct map_volume *volume);

/* Counts a newcomer of the volume against the drive. */
void relocation_take(struct relocation *relocation, const struct map_volume *volume,
                     const struct map_drive *drive);
