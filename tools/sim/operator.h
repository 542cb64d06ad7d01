/*
 * The operator gives the commands that steps ask for, and repeats each until the map shows it: any
 * one may be refused for now, be lost with its node, or arrive after a later one.
 */
#pragma once

#include "proto/admin.h"
#include "tools/sim/aim.h"
#include "tools/sim/migrator.h"

struct world;

struct wishes {
    struct setting_wish {
        bool given;
        uint64_t value;
    } settings[KEY_SCRUB_EVERY + 1]; /* by enum setting_key */
    struct drive_wish {
        enum admin_verb verb; /* ADMIN_NONE once an order that takes its course is in the map */
        char with[DRIVE_NAME_BYTES];
        bool to_add;
        bool spare;
    } drives[SIM_NODES_MAX][SIM_DRIVES_MAX];
    struct volume_wish {
        struct volume_limits limits;
        bool protect;
        bool scrub;
        bool repair;
        uint32_t scrub_after; /* a serial */
        struct migration_wish migration;
        struct aim_wish aim;
    } volumes[SIM_VOLUMES_MAX];
    bool no_extra;
    uint64_t repeat_ns; /* when to give again what the map still lacks */
};

void operator_apply(struct world *world, const struct step *step);

/* Call it after each run of the world. */
void operator_attend(struct world *world);

/* Lets rebuilds run freely, restores the drives that are left and removes the destroyed ones. */
void operator_tidy_up(struct world *world);

/* Whether the map lacks nothing that was asked for. */
bool operator_is_content(struct world *world, struct problem *problem);

/* A request to create a volume of the world's level. */
struct admin_request operator_creation(const struct shape *shape, const char *name,
                                       uint64_t size_bytes);
