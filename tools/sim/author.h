/* Writing a scenario by chance. An episode is a few steps, which undo their own lasting faults. */
#pragma once

#include "reactor/sim/random.h"
#include "tools/sim/scenario.h"

#define SERVING_AFTER_CRASH_NS (3 * SECOND_NS)
#define SERVING_AFTER_SILENCE_NS (12 * SECOND_NS) /* hosts wait for a keep-alive to fail */

#define SERVING_AFTER_CUT_NS (25 * SECOND_NS) /* links time out, then attempts to connect do */

#define PICK(generator, ...)                        \
    ((const uint64_t[]){__VA_ARGS__})[random_below( \
        (generator), sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))]

struct author {
    struct scenario *scenario;
    const struct shape *shape;
    struct generator dice;
    bool settled;   /* nothing has happened since every volume was whole and at home */
    bool moved;     /* a volume may have another home than at first, or other members */
    bool destroyed; /* some drive has been */
    bool migrated;  /* a volume may have another layout */
    struct shape
        weakest; /* the least data and parity of any, and its largest chunk and weakest domain */
    uint8_t added_drives[SIM_NODES_MAX];
    uint64_t grown_bytes[SIM_VOLUMES_MAX];
    uint64_t repair_ms; /* as the cap was last set for */
};

/* A drive, and a volume that began with a member on it. */
struct victim {
    uint32_t volume;
    uint32_t node;
    uint32_t drive;
};

/*
 * Each returns its step, which is good until the next. Operands that an action lacks stay zero.
 * C leaves the order of arguments open, so no call may roll the dice in two of them.
 */
struct step *add(struct author *author, uint64_t delay_ns, enum action action, uint32_t machine);
struct step *add_to_drive(struct author *author, uint64_t delay_ns, enum action action,
                          struct victim victim);
struct step *expect(struct author *author, uint32_t volume, enum condition condition,
                    uint64_t within_ns);
struct step *expect_serving(struct author *author, uint32_t volume, uint64_t within_ns);
struct step *expect_home(struct author *author);

void wait_for(struct author *author, uint32_t volume, enum condition condition, uint64_t most_ns);
void set(struct author *author, uint64_t delay_ns, enum setting_key key, uint64_t value);

/* Sets a cap, which stays, under which a member takes about that long to rebuild. 0 sets none. */
void cap_repairs(struct author *author, uint64_t lasts_ms);

/* The same for some time, which it returns. */
uint64_t slow_repairs(struct author *author);

/* Waits until no earlier fault has any effect left, but for pages that cannot be read. */
void settle(struct author *author);

/* How long a drive on a target without reservations can be unusable while it still looks well. */
uint64_t outwait_ns(const struct author *author);

/* Whether the volume, or EVERY one, is sure to have enough members without this node. */
bool can_do_without(const struct author *author, uint32_t volume, uint32_t node);

uint64_t between_ms(struct author *author, uint64_t low_ms, uint64_t high_ms);
uint64_t short_time_ns(struct author *author);
uint64_t any_time_ns(struct author *author);

uint32_t any_node(struct author *author);
uint32_t another_node(struct author *author, uint32_t node);
uint32_t any_host(struct author *author);
uint32_t any_volume(struct author *author);
uint32_t any_role(struct author *author);
uint32_t any_member_node(struct author *author, uint32_t volume);
struct victim any_member(struct author *author);
enum action any_death(struct author *author);

/* Gives it a level and its widths. */
void shape_pick_level(struct generator *dice, struct shape *shape);

typedef void episode(struct author *author);

/* A second fault, or a whole episode, for one that has some work under way on this volume. */
void interfere(struct author *author, uint32_t volume, uint64_t delay_ns);

/* episodes_nodes.c */
void fail_over(struct author *author);
void bounce_node(struct author *author);
void pause_node(struct author *author);
void lose_all_nodes(struct author *author);
void lose_two_nodes(struct author *author);
void lose_spare_members(struct author *author);
void lose_degraded_owner(struct author *author);
void storm(struct author *author);
void exhaust_buffers(struct author *author);
void move_volume(struct author *author);
void create_and_delete(struct author *author);

/* episodes_networks.c */
void reset_connections(struct author *author);
void cut_network(struct author *author);
void cut_back_end(struct author *author);
void lose_store(struct author *author);
void depose_owner(struct author *author);
void leave_owner_one_member(struct author *author);
void delay_writes(struct author *author);
void hang_up_on_owner(struct author *author);

/* episodes_objectives.c */
void demote_drive(struct author *author);
void confine_volume(struct author *author); /* only for a shape with the drives for it */

/* episodes_adapters.c */
void trouble_adapter(struct author *author);

/* episodes_targets.c */
void trouble_target(struct author *author);

/* episodes_drives.c */
void hang_drive(struct author *author);
void hang_owners_drive(struct author *author);
void break_drive(struct author *author);
void hamper_drive(struct author *author);
void spoil_chunks(struct author *author);
void harm_one_copy(struct author *author);
void ruin_member(struct author *author);
void spoil_while_degraded(struct author *author);
void spoil_before_failover(struct author *author);
void spoil_torn_stripes(struct author *author);
void read_torn_stripes(struct author *author);
void force_start(struct author *author);

/* episodes_rebuilds.c */
void destroy_drive(struct author *author);
void outstay_absence(struct author *author);
void lose_promotion(struct author *author);
void order_drive_out(struct author *author);
void replace_drive(struct author *author);
void interrupt_long_copy(struct author *author);
void break_drives_in_turn(struct author *author);

/* One that the node has not been given yet. False if there is none left. */
bool take_unused_drive(struct author *author, struct victim *drive);

/* episodes_rebalances.c */
void rebalance_at_once(struct author *author);
void rebalance_cluster(struct author *author);
void begin_long_rebalance(struct author *author);
void rebuild_while_rebalancing(struct author *author);

/* episodes_migrations.c */
void migrate_at_once(struct author *author);
void migrate_volume(struct author *author);
void interrupt_long_migration(struct author *author);
void orphan_writes(struct author *author);
void begin_long_migration(struct author *author);
void hold_back_switch(struct author *author);
void depose_at_switch(struct author *author);
void lose_destination(struct author *author);
void migrate_lost_blocks(struct author *author);
void migrate_under_contention(struct author *author);

/* Parts of them. The second returns a delay that ends in some stage of the migration. */
void begin_migration(struct author *author, uint32_t volume);
uint64_t aim_at_migration(struct author *author, uint32_t volume);

/* episodes_adoptions.c */
void shape_pick_source(struct generator *dice, struct shape *shape);
void adopt_amid_faults(struct author *author); /* first of all, for a shape with a source */

/* episodes_monitoring.c */
void scrape_metrics(struct author *author);

/* episodes_recovery.c */
void lose_map(struct author *author);
void lose_map_and_nodes(struct author *author);
void lose_map_while_migrating(struct author *author);

/* episodes_limits.c */
void throttle_volume(struct author *author);

/* episodes_security.c */
void trespass(struct author *author);

/* episodes_reservations.c */
void contend_for_volume(struct author *author);

/* episodes_upkeep.c */
void grow_at_once(struct author *author);
void grow_volume(struct author *author);
void scrub_sound_volume(struct author *author);
void scrub_rot(struct author *author);
void change_volume_settings(struct author *author);

/* episodes_links.c */
void lose_spare_link(struct author *author); /* only for a shape that has one */
void cut_front_end(struct author *author);
void lose_forwarder(struct author *author);

/* episodes_maintenance.c */
void drain_node(struct author *author);
void shut_cluster_down(struct author *author);
void change_for_good(struct author *author); /* no episode may follow it */
