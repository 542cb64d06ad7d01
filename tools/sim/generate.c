/* Scenarios from a seed: a cluster's shape, the kinds of fault that are on, and a few episodes. */
#include "tools/sim/author.h"

enum {
    KIND_ON_PERCENT = 50,
    SECURED_PERCENT = 25,
    LOCAL_COPY_PERCENT = 30, /* of RAID 1 */
    CONFINING_PERCENT = 12,  /* of those whose members fit into one node */
    RDMA_PERCENT = 35,
    ADAPTER_TROUBLE_PERCENT = 60,
    NETWORK_DRIVES_PERCENT = 15,
    SHARED_PERCENT = 10,
    THROTTLED_PERCENT = 20,
    ADOPTING_PERCENT = 15,
    MIGRATING_PERCENT = 40,
    REBALANCING_PERCENT = 15,
    AGAIN_PERCENT = 10, /* of the other episodes of such a run */
    EPISODES_MIN = 2,
    EPISODES_MAX = 4,
    FAULTS_MIN = 4,
};

struct shape shape_from_seed(uint64_t seed)
{
    struct generator dice = {scramble(seed + 1)};
    struct shape shape = {
        .nodes = 5, .drives = 2, .hosts = 2, .volumes = 5, .atomic_bytes = 4096, .commands = 1000};
    shape.cores = PICK(&dice, 1, 1, 1, 2, 0);
    /* Small volumes make for contention; larger ones have regions that a repair can leave out. */
    uint64_t pages_max = PICK(&dice, 100, 200, 200, 200, 300, 800);
    shape.bulk_percent = PICK(&dice, 3, 3, 5, 5, 10, 25);
    shape.volume_bytes = random_between(&dice, pages_max / 3, pages_max) * 4 * KIB;
    shape.chunk_bytes = (random_percent(&dice, 90) ? 16 : PICK(&dice, 32, 32, 64, 128)) * KIB;
    shape.block_bytes = PICK(&dice, 4096, 512);
    shape.journal = PICK(&dice, JOURNAL_AUTO, JOURNAL_AUTO, JOURNAL_AUTO, JOURNAL_ALWAYS);
    shape.depth = PICK(&dice, 4, 8, 16);
    shape.choppy_percent = PICK(&dice, 0, 0, 2, 20);
    shape.drift_ppm = PICK(&dice, 0, 500, 500, 50000);
    shape.digests = random_percent(&dice, 20);
    shape.through_codec = random_percent(&dice, 5);
    return shape;
}

struct level_choice {
    uint32_t weight;
    enum raid_level level;
    uint32_t data;
    uint32_t parity;
};

/* Most volumes are narrow, as more seeds find more than larger clusters do. */
static const struct level_choice LEVELS[] = {
    {2, RAID_0, 1, 0},   {6, RAID_0, 2, 0},   {2, RAID_0, 3, 0},   {22, RAID_1, 1, 1},
    {14, RAID_1, 1, 2},  {20, RAID_10, 2, 1}, {2, RAID_10, 3, 1},  {2, RAID_10, 2, 2},
    {34, RAID_5, 2, 1},  {14, RAID_5, 3, 1},  {3, RAID_5, 4, 1},   {1, RAID_5, 7, 1},
    {14, RAID_6, 2, 2},  {20, RAID_6, 3, 2},  {5, RAID_6, 4, 2},   {3, RAID_EC, 2, 1},
    {12, RAID_EC, 2, 2}, {5, RAID_EC, 3, 2},  {6, RAID_EC, 2, 3},  {4, RAID_EC, 4, 3},
    {2, RAID_EC, 3, 4},  {2, RAID_EC, 9, 3},  {1, RAID_EC, 28, 4},
};

void shape_pick_level(struct generator *dice, struct shape *shape)
{
    uint32_t weights = 0;
    for (const struct level_choice *choice = LEVELS; choice < LEVELS + COUNT_OF(LEVELS); choice++) {
        weights += choice->weight;
        if (random_below(dice, weights) < choice->weight) {
            shape->level = choice->level;
            shape->data = choice->data;
            shape->parity = choice->parity;
        }
    }
}

/* A node holds one member of a volume, or else as many as the rules let it. */
static void pick_nodes(struct generator *dice, struct shape *shape)
{
    uint64_t members = shape_members(shape);
    uint64_t per_node = 1;
    if (random_percent(dice, 4)) {
        shape->failure_domain = DOMAIN_DRIVE;
        per_node = MIN(members, SIM_DRIVES_MAX / 2);
    } else if (members > 5 || random_percent(dice, 15 * (uint32_t)members - 15)) {
        per_node = shape_grouping(shape).groups > 1 ? 2 : MAX(shape->parity, 1);
    }
    uint64_t other_nodes = PICK(dice, 0, 1, 1, 1, 1, 1, 2);
    uint64_t other_drives = PICK(dice, 0, 0, 1);
    shape->nodes = MAX(howmany(members, per_node) + other_nodes, 3);
    shape->drives = MIN(per_node + other_drives, SIM_DRIVES_MAX / 2);
}

static void pick_cluster(struct generator *dice, struct shape *shape)
{
    shape_pick_level(dice, shape);
    pick_nodes(dice, shape);
    shape->unused_drives = 2;
    shape->hosts = PICK(dice, 1, 2, 2, 2, 3);
    shape->volumes = shape_members(shape) > 6 ? 1 : PICK(dice, 1, 1, 1, 1, 1, 2, 2, 2, 3, 5);
    shape->ram_drives = PICK(dice, 0, 0, 0, 0, 1, SIM_DRIVES_MAX);
    shape->atomic_bytes = PICK(dice, 512, 4096, 4096, 4096);
    shape->spare_links = shape->nodes <= 5 ? PICK(dice, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2) : 0;
    /* A member is then as large as one of 2+1, and takes no longer to repair or to check. */
    if (shape->data == 1)
        shape->volume_bytes = roundup(shape->volume_bytes / 2, 4 * KIB);
}

static void pick_fabrics(uint64_t seed, struct shape *shape)
{
    struct generator dice = {scramble(seed + 2) + 1};
    if (!random_percent(&dice, RDMA_PERCENT))
        return;
    shape->frontend = PICK(&dice, FABRIC_RDMA, FABRIC_RDMA, FABRIC_RDMA, FABRIC_BOTH, FABRIC_TCP);
    shape->backend = PICK(&dice, FABRIC_RDMA, FABRIC_RDMA, FABRIC_RDMA, FABRIC_BOTH, FABRIC_TCP);
}

static void pick_targets(uint64_t seed, struct shape *shape)
{
    struct generator dice = {scramble(seed + 3) + 2};
    if (shape->nodes > 6 || !random_percent(&dice, NETWORK_DRIVES_PERCENT))
        return;
    shape->network_drives = PICK(&dice, 1, 1, 1, SIM_DRIVES_MAX);
    shape->plain_targets = random_percent(&dice, 30);
}

static void pick_objective(uint64_t seed, struct shape *shape)
{
    struct generator dice = {scramble(seed + 10) + 9};
    if (shape->level == RAID_1 && shape->network_drives == 0 &&
        random_percent(&dice, LOCAL_COPY_PERCENT))
        shape->aim = AIM_LOCAL_COPY;
}

/* Each node gets drives enough for a whole volume. */
static bool pick_confining(uint64_t seed, struct shape *shape)
{
    struct generator dice = {scramble(seed + 11) + 10};
    if (shape_members(shape) > SIM_DRIVES_MAX / 2 || shape->network_drives > 0 ||
        !random_percent(&dice, CONFINING_PERCENT))
        return false;
    shape->drives = MAX(shape->drives, shape_members(shape));
    return true;
}

/* With one volume or no new node, a cluster is seldom out of balance. */
static bool pick_rebalancing(uint64_t seed, struct shape *shape)
{
    struct generator dice = {scramble(seed + 7) + 6};
    if (shape_members(shape) > 6 || !random_percent(&dice, REBALANCING_PERCENT))
        return false;
    uint64_t volumes = PICK(&dice, 2, 3, 3, 4);
    shape->volumes = MAX(shape->volumes, volumes);
    shape->empty_nodes = random_percent(&dice, 75);
    shape->nodes += shape->empty_nodes;
    return true;
}

static void pick_source(uint64_t seed, struct shape *shape)
{
    struct generator dice = {scramble(seed + 9) + 8};
    if (random_percent(&dice, ADOPTING_PERCENT))
        shape_pick_source(&dice, shape);
}

/* A kind that seldom has its full effect is listed twice. */
static episode *const KINDS[] = {
    bounce_node,
    pause_node,
    lose_all_nodes,
    lose_two_nodes,
    lose_degraded_owner,
    storm,
    exhaust_buffers,
    move_volume,
    create_and_delete,
    reset_connections,
    cut_network,
    lose_store,
    lose_map,
    lose_map_and_nodes,
    depose_owner,
    leave_owner_one_member,
    delay_writes,
    hang_drive,
    hang_owners_drive,
    break_drive,
    hamper_drive,
    spoil_chunks,
    harm_one_copy,
    ruin_member,
    spoil_while_degraded,
    spoil_before_failover,
    spoil_torn_stripes,
    spoil_torn_stripes,
    force_start,
    cut_back_end,
    cut_front_end,
    lose_forwarder,
    hang_up_on_owner,
    lose_spare_members,
    destroy_drive,
    destroy_drive,
    outstay_absence,
    lose_promotion,
    read_torn_stripes,
    order_drive_out,
    order_drive_out,
    replace_drive,
    demote_drive,
    break_drives_in_turn,
    interrupt_long_copy,
    grow_volume,
    grow_volume,
    scrub_sound_volume,
    scrub_rot,
    scrub_rot,
    change_volume_settings,
    drain_node,
    drain_node,
    shut_cluster_down,
    contend_for_volume,
    contend_for_volume,
    contend_for_volume,
    scrape_metrics,
};

static episode *const MIGRATIONS[] = {
    migrate_volume,       migrate_volume,           migrate_volume,
    migrate_volume,       begin_long_migration,     begin_long_migration,
    begin_long_migration, interrupt_long_migration, interrupt_long_migration,
    hold_back_switch,     hold_back_switch,         depose_at_switch,
    lose_destination,     migrate_lost_blocks,      migrate_lost_blocks,
    orphan_writes,        migrate_under_contention, lose_map_while_migrating,
};

static episode *const REBALANCES[] = {
    rebalance_cluster,
    rebalance_cluster,
    begin_long_rebalance,
    rebuild_while_rebalancing,
};

/* With fewer kinds to draw from, a run more often meets the same one twice. */
static uint32_t switch_kinds_on(struct generator *dice, episode **kinds)
{
    uint32_t count = 0;
    kinds[count++] = storm;
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (random_percent(dice, KIND_ON_PERCENT))
            kinds[count++] = KINDS[i];
    return count;
}

static bool is_unjournalled_parity(const struct shape *shape)
{
    return shape_grouping(shape).data > 1 && shape->journal == JOURNAL_AUTO &&
           shape->atomic_bytes >= shape->block_bytes && !shape_home_holds_member(shape);
}

static uint32_t count_faults(const struct scenario *scenario)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < scenario->steps_count; i++)
        count += step_is_fault(&scenario->steps[i]);
    return count;
}

void scenario_generate(struct scenario *scenario, uint64_t seed)
{
    *scenario = (struct scenario){.shape = shape_from_seed(seed)};
    struct author author = {scenario, &scenario->shape, {scramble(~seed)}, .settled = true};
    pick_cluster(&author.dice, &scenario->shape);
    bool rebalances = pick_rebalancing(seed, &scenario->shape);
    pick_fabrics(seed, &scenario->shape);
    pick_targets(seed, &scenario->shape);
    pick_objective(seed, &scenario->shape);
    bool confines = pick_confining(seed, &scenario->shape);
    pick_source(seed, &scenario->shape);
    author.weakest = scenario->shape;
    author.moved = outwait_ns(&author) != 0; /* any restart may then be taken for a failed drive */
    episode *kinds[1 + COUNT_OF(KINDS)];
    uint32_t kind_count = switch_kinds_on(&author.dice, kinds);

    bool shared = random_percent(&(struct generator){scramble(seed + 4) + 3}, SHARED_PERCENT);
    if (shared)
        add(&author, 0, ACTION_SHARE, 0);
    if (scenario->shape.source_node != 0)
        adopt_amid_faults(&author);
    fail_over(&author);
    scenario->shape.secured = random_percent(&author.dice, SECURED_PERCENT);
    if (scenario->shape.secured)
        trespass(&author);
    /* Few clusters can show the full effect of these two. */
    if (is_unjournalled_parity(&scenario->shape) && random_percent(&author.dice, 15))
        force_start(&author);
    else if (scenario->shape.level == RAID_1 && random_percent(&author.dice, 20))
        read_torn_stripes(&author);
    if (scenario->shape.spare_links > 0)
        lose_spare_link(&author);
    if (shape_uses_rdma(&scenario->shape) && random_percent(&author.dice, ADAPTER_TROUBLE_PERCENT))
        trouble_adapter(&author);
    for (int i = 0; scenario->shape.network_drives > 0 && i < 2; i++)
        trouble_target(&author);
    uint64_t episodes = random_between(&author.dice, EPISODES_MIN, EPISODES_MAX);
    bool migrates = random_percent(&author.dice, MIGRATING_PERCENT);
    uint64_t migration = migrates ? random_below(&author.dice, episodes - 1) : UINT64_MAX;
    uint64_t rebalance = rebalances ? random_below(&author.dice, episodes) : UINT64_MAX;
    bool throttles = random_percent(&author.dice, THROTTLED_PERCENT);
    uint64_t throttling = throttles ? random_below(&author.dice, episodes) : UINT64_MAX;
    uint64_t confinement = confines ? random_below(&author.dice, episodes) : UINT64_MAX;
    for (uint64_t i = 0; i < episodes || count_faults(scenario) < FAULTS_MIN; i++) {
        if (i == throttling)
            throttle_volume(&author);
        if (i == confinement)
            confine_volume(&author);
        if (i == rebalance)
            REBALANCES[random_below(&author.dice, COUNT_OF(REBALANCES))](&author);
        if (i == migration || (migrates && random_percent(&author.dice, AGAIN_PERCENT)))
            MIGRATIONS[random_below(&author.dice, COUNT_OF(MIGRATIONS))](&author);
        else
            kinds[random_below(&author.dice, kind_count)](&author);
        /* Otherwise the next episode strikes while the cluster is still recovering. */
        if (random_percent(&author.dice, 40))
            expect_home(&author);
    }
    if (shared)
        add(&author, 0, ACTION_UNSHARE, 0);
    if (random_percent(&author.dice, 10))
        change_for_good(&author);
}
