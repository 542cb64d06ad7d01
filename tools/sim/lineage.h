/*
 * The layouts that a volume has had or has migrated towards, as the map and the nodes' messages
 * show them. Faults strike each layout's members on their own, so each has a hazard of its own.
 */
#pragma once

#include "proto/messages.h"
#include "tools/sim/hazard.h"
#include "tools/sim/model.h"

struct world;
struct world_node;

struct lineage {
    uint32_t others_count;
    struct hazard *others; /* the world has that of the volume's present layout */

    uint32_t destination_nsid; /* of the latest destination, while the map has it; else 0 */
    struct uuid destination;   /* its layout */
    bool was_ready;            /* that one has been whole and in step at once */
    bool uninspected;          /* it has just come in step */

    struct uuid consulted;    /* the layout of the latest destination to answer hosts */
    uint32_t consulted_until; /* by the model's clock */

    struct layout former;  /* that the latest switch left */
    uint64_t switch_epoch; /* and the epoch that it began */
    bool salvaged;         /* the map has been recovered since */
};

void lineage_destroy(struct lineage *lineage);

/* It is good until the world next reads its map. */
struct hazard *lineage_hazard(const struct world *world, uint32_t volume,
                              const struct uuid *layout);

/* The volume whose latest destination has this nsid, or EVERY. */
uint32_t lineage_volume_of(const struct world *world, uint32_t nsid);

/* The volume's destination in the map, or NULL. */
const struct map_volume *lineage_destination(const struct world *world, uint32_t volume);

/* Whether its owner runs, and says that it is in step with the destination that the map has. */
bool lineage_is_in_step(const struct world *world, uint32_t volume);

/* Whether a media error is excused in this access by a destination that may have answered it. */
bool lineage_excuses(const struct world *world, uint32_t volume, const struct block_access *access);

/* These two follow the messages within a node that runs the volume. */
void lineage_note_resume(struct world *world, uint32_t volume, uint64_t epoch,
                         const struct shard_resume *resume);
void lineage_note_reports(struct world *world, uint32_t volume, struct world_node *node);

/* The map's record of a volume has replaced `before`. Checks a switch of layouts. */
void lineage_follow(struct world *world, const struct map_volume *before);

/* Checks each destination that has come in step. Call it after each run of the world. */
void lineage_attend(struct world *world);

/* A drive is about to erase this member. */
void lineage_check_erasure(struct world *world, const struct uuid *member);
