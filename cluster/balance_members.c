/*
 * Finds few bytes to move that balance the model. That is a packing problem, so a greedy descent
 * gives a first plan, which is then shaken and repaired many times; the best plan is kept.
 */
#include "cluster/balance.h"
#include "reactor/sim/random.h"

enum {
    WORK_MAX = 1000000, /* moves and drives looked at: this runs on a reactor */
    SHAKES_MAX = 4000,
    GLANCE_MEMBERS = 256, /* after looking at these, any clean move will do */
};

#define ROUNDING 1e-9

struct search {
    struct balance *balance;
    uint32_t moves_max;
    uint64_t work;
    uint32_t cursor; /* the tenant to look at first */
    bool *sated;     /* by drive: no move to it would help */
    struct seating *best;
    uint32_t homes[NODES_MAX + 1];
    struct generator dice; /* with a fixed seed, so that a dry run tells the truth */
};

struct proposal {
    struct tenant *tenant; /* or NULL */
    struct seating after;
    bool clean; /* it takes no node or drive out of its band */
    double relief;
};

static int64_t excess_bytes(const struct bin *bin, int64_t added_bytes)
{
    int64_t load_bytes = bin->load_bytes + added_bytes;
    return MAX(MAX(bin->low_bytes - load_bytes, load_bytes - bin->high_bytes), 0);
}

/* Squared, so that what the rules keep out of balance is still evened out as far as it goes. */
static double strain_of(const struct bin *bin, int64_t added_bytes)
{
    double excess = (double)excess_bytes(bin, added_bytes);
    return excess == 0 ? 0 : excess * excess / (double)bin->capacity_bytes;
}

static struct bin *node_bin(struct balance *balance, uint32_t drive)
{
    return &balance->nodes[balance->map->drives[drive].node];
}

static double total_strain(struct search *search)
{
    struct balance *balance = search->balance;
    double strain = 0;
    for (uint32_t i = 0; i < balance->map->drives_count; i++)
        if (balance->drives[i].capacity_bytes > 0)
            strain += strain_of(&balance->drives[i], 0);
    for (uint32_t i = 0; i < balance->map->nodes_count; i++)
        if (balance->nodes[balance->map->nodes[i].id].capacity_bytes > 0)
            strain += strain_of(&balance->nodes[balance->map->nodes[i].id], 0);
    search->work += balance->map->drives_count;
    return strain;
}

static void weigh_transfer(const struct bin *from, const struct bin *to, int64_t bytes,
                           struct proposal *proposal)
{
    if (from == to)
        return;
    double before = strain_of(from, 0) + strain_of(to, 0);
    double after = strain_of(from, -bytes) + strain_of(to, bytes);
    if (MAX(before - after, after - before) > before * ROUNDING)
        proposal->relief += before - after;
    proposal->clean &=
        from->load_bytes - bytes >= from->low_bytes && to->load_bytes + bytes <= to->high_bytes;
}

static bool is_better(const struct proposal *a, const struct proposal *b)
{
    if (b->tenant == NULL || a->clean != b->clean)
        return b->tenant == NULL || a->clean;
    if (a->relief != b->relief)
        return a->relief > b->relief;
    return a->tenant->member_bytes < b->tenant->member_bytes;
}

static void consider(struct search *search, struct tenant *tenant, uint32_t role, uint16_t to,
                     struct proposal *best)
{
    struct balance *balance = search->balance;
    uint16_t from = tenant->seating.drives[role];
    if (balance->drives[from].capacity_bytes == 0)
        return;
    struct proposal proposal = {.tenant = tenant, .clean = true};
    weigh_transfer(&balance->drives[from], &balance->drives[to], tenant->member_bytes, &proposal);
    weigh_transfer(node_bin(balance, from), node_bin(balance, to), tenant->member_bytes, &proposal);
    if (proposal.relief <= 0 || !is_better(&proposal, best))
        return;
    search->work += tenant->members / 4;
    if (balance_allows(balance, tenant, role, to, &proposal.after))
        *best = proposal;
}

static struct proposal propose(struct search *search, uint16_t to)
{
    struct balance *balance = search->balance;
    struct proposal best = {0};
    uint32_t seen = 0;
    for (uint32_t i = 0; i < balance->tenants_count && (seen < GLANCE_MEMBERS || !best.clean);
         i++) {
        struct tenant *tenant = &balance->tenants[search->cursor];
        search->cursor = (search->cursor + 1) % balance->tenants_count;
        for (uint32_t role = 0; role < tenant->members; role++)
            consider(search, tenant, role, to, &best);
        seen += tenant->members;
    }
    search->work += seen;
    return best;
}

static double fullness(const struct bin *bin)
{
    return (double)bin->load_bytes / (double)bin->capacity_bytes;
}

/* Its node counts as much as the drive itself. DRIVES_MAX if all are sated. */
static uint16_t emptiest_drive(struct search *search)
{
    struct balance *balance = search->balance;
    uint16_t emptiest = DRIVES_MAX;
    double least = 0;
    for (uint32_t i = 0; i < balance->map->drives_count; i++) {
        if (search->sated[i] || balance->drives[i].capacity_bytes == 0)
            continue;
        double level = fullness(&balance->drives[i]) + fullness(node_bin(balance, i));
        if (emptiest == DRIVES_MAX || level < least) {
            emptiest = (uint16_t)i;
            least = level;
        }
    }
    return emptiest;
}

static bool is_spent(const struct search *search)
{
    return search->work >= WORK_MAX || search->balance->moves >= search->moves_max;
}

/* Makes moves until none helps. Returns false if it is cut short. */
static bool descend(struct search *search)
{
    for (bool moved = true; moved;) {
        moved = false;
        memset(search->sated, 0, search->balance->map->drives_count * sizeof(*search->sated));
        for (uint16_t to; total_strain(search) > 0 && (to = emptiest_drive(search)) < DRIVES_MAX;) {
            if (is_spent(search))
                return false;
            struct proposal proposal = propose(search, to);
            search->sated[to] = proposal.tenant == NULL;
            if (proposal.tenant != NULL)
                balance_seat(search->balance, proposal.tenant, &proposal.after);
            moved |= proposal.tenant != NULL;
        }
    }
    return true;
}

static struct tenant *any_tenant(struct search *search)
{
    return &search->balance->tenants[random_below(&search->dice, search->balance->tenants_count)];
}

/* Takes back one volume's moves, and tries another member where one of those went, or anywhere. */
static void shake(struct search *search)
{
    struct balance *balance = search->balance;
    struct tenant *undone = any_tenant(search);
    uint16_t to = (uint16_t)random_below(&search->dice, balance->map->drives_count);
    for (uint32_t role = 0; role < undone->members; role++)
        if (undone->seating.drives[role] != undone->origin.drives[role] &&
            random_percent(&search->dice, 75))
            to = undone->seating.drives[role];
    balance_seat(balance, undone, &undone->origin);

    struct tenant *tenant = any_tenant(search);
    uint32_t role = (uint32_t)random_below(&search->dice, tenant->members);
    struct seating after;
    if (balance->drives[to].capacity_bytes > 0 && !is_spent(search) &&
        balance->drives[tenant->seating.drives[role]].capacity_bytes > 0 &&
        balance_allows(balance, tenant, role, to, &after))
        balance_seat(balance, tenant, &after);
}

static void keep_plan(struct search *search)
{
    for (uint32_t i = 0; i < search->balance->tenants_count; i++)
        search->best[i] = search->balance->tenants[i].seating;
}

static void restore_plan(struct search *search)
{
    for (uint32_t i = 0; i < search->balance->tenants_count; i++)
        balance_seat(search->balance, &search->balance->tenants[i], &search->best[i]);
}

/* Of a plan, in order of weight. */
struct cost {
    double strain;
    int64_t moved_bytes;
    double unevenness;   /* least when all drives are equally full */
    uint64_t tied_homes; /* a volume that moves to a new node cannot also give it a home */
};

static struct cost cost_of_plan(struct search *search)
{
    const struct balance *balance = search->balance;
    struct cost cost = {.strain = total_strain(search), .moved_bytes = balance->moved_bytes};
    for (const struct bin *drive = balance->drives;
         drive < balance->drives + balance->map->drives_count; drive++)
        if (drive->capacity_bytes > 0)
            cost.unevenness += fullness(drive) * (double)drive->load_bytes;
    for (const struct tenant *tenant = balance->tenants;
         tenant < balance->tenants + balance->tenants_count; tenant++)
        if (memcmp(&tenant->seating, &tenant->origin, sizeof(tenant->origin)) != 0)
            cost.tied_homes += search->homes[tenant->home];
    return cost;
}

static bool differ(double a, double b)
{
    return a < b * (1 - ROUNDING) || a > b * (1 + ROUNDING);
}

static bool costs_no_more(const struct cost *a, const struct cost *b)
{
    if (differ(a->strain, b->strain))
        return a->strain < b->strain;
    if (a->moved_bytes != b->moved_bytes)
        return a->moved_bytes < b->moved_bytes;
    if (differ(a->unevenness, b->unevenness))
        return a->unevenness < b->unevenness;
    return a->tied_homes <= b->tied_homes;
}

/* A plan that is only as good replaces the best too, which lets the search drift. */
static void refine(struct search *search)
{
    struct cost best = cost_of_plan(search);
    keep_plan(search);
    for (uint32_t round = 0; round < SHAKES_MAX && !is_spent(search); round++) {
        for (uint32_t shakes = 1 + round % 3; shakes > 0; shakes--)
            shake(search);
        bool settled = descend(search);
        struct cost cost = cost_of_plan(search);
        if (settled && costs_no_more(&cost, &best)) {
            best = cost;
            keep_plan(search);
        } else {
            restore_plan(search);
        }
        search->work += search->balance->tenants_count;
    }
}

/* Every plan ends where no single move helps, and such a cluster is left alone. */
bool balance_members(struct balance *balance, uint32_t moves_max)
{
    struct search search = {
        .balance = balance,
        .moves_max = moves_max,
        .sated = allocate(balance->map->drives_count, sizeof(*search.sated)),
        .best = allocate(balance->tenants_count, sizeof(*search.best)),
    };
    for (uint32_t i = 0; i < balance->tenants_count; i++)
        search.homes[balance->tenants[i].home]++;
    bool complete = descend(&search);
    if (complete && balance->moves > 0)
        refine(&search);
    free(search.sated);
    free(search.best);
    return complete;
}
