/* The model: what each node and drive holds and should hold, and which moves the rules allow. */
#include "cluster/balance.h"

#include "cluster/duty.h"
#include "cluster/fitness.h"
#include "cluster/objectives.h"

static uint16_t node_of(const struct balance *balance, uint16_t drive)
{
    return balance->map->drives[drive].node;
}

uint32_t balance_members_on(const struct balance *balance, const struct tenant *tenant,
                            const struct seating *seating, uint16_t node)
{
    uint32_t members = 0;
    for (uint32_t role = 0; role < tenant->members; role++)
        members += node_of(balance, seating->drives[role]) == node;
    return members;
}

bool balance_is_clear_home(const struct balance *balance, const struct tenant *tenant,
                           const struct seating *seating, uint16_t node)
{
    return (balance->may_own[node] || node == tenant->volume->home) &&
           balance_members_on(balance, tenant, seating, node) == 0;
}

bool balance_has_clear_home(const struct balance *balance, const struct tenant *tenant,
                            const struct seating *seating)
{
    for (uint32_t i = 0; i < balance->map->nodes_count; i++)
        if (balance_is_clear_home(balance, tenant, seating, balance->map->nodes[i].id))
            return true;
    return false;
}

/* Rule 2 also holds while members move, whichever of each role's two comes to stay. */
static bool keeps_rule_2(const struct balance *balance, const struct tenant *tenant,
                         const struct seating *seating, uint32_t role)
{
    const struct cluster_map *map = balance->map;
    const struct volume_spec *spec = &tenant->volume->spec;
    const struct map_drive *drive = &map->drives[seating->drives[role]];
    enum failure_domain domain = failure_domain_of(spec);
    uint32_t in_domain = 0;
    uint32_t on_target = 0;
    EACH_BIT (other, group_of(layout_grouping(&spec->layout), role) & ~bit_of(role)) {
        const struct map_drive *from = &map->drives[tenant->origin.drives[other]];
        const struct map_drive *to = &map->drives[seating->drives[other]];
        in_domain += same_domain(map, domain, drive, from) || same_domain(map, domain, drive, to);
        on_target += same_target(domain, drive, from) || same_target(domain, drive, to);
    }
    return MAX(in_domain, on_target) < domain_members_max(&spec->layout);
}

static bool is_well_seated(const struct balance *balance, const struct tenant *tenant,
                           const struct seating *seating, uint32_t role)
{
    uint16_t drive = seating->drives[role];
    for (uint32_t other = 0; other < tenant->members; other++)
        if (other != role &&
            (seating->drives[other] == drive || tenant->origin.drives[other] == drive))
            return false;
    return balance_members_on(balance, tenant, seating, node_of(balance, drive)) <=
               tenant->node_members_max &&
           (drive == tenant->origin.drives[role] || keeps_rule_2(balance, tenant, seating, role));
}

/* Each of a mirror's local copies stays inside the home, and none of the others goes there. */
static bool suits_home(const struct balance *balance, const struct tenant *tenant,
                       const struct seating *seating)
{
    if (!tenant->rooted)
        return !tenant->keeps_rule_1 || balance_has_clear_home(balance, tenant, seating);
    for (uint32_t role = 0; role < tenant->members; role++) {
        const struct map_drive *from = &balance->map->drives[tenant->origin.drives[role]];
        const struct map_drive *to = &balance->map->drives[seating->drives[role]];
        if ((from->node == tenant->home) != (to->node == tenant->home) ||
            drive_is_inside(from, tenant->home) != drive_is_inside(to, tenant->home))
            return false;
    }
    return true;
}

/* A role of the same group that is leaving the drive, or else its node; or `role` if none is. */
static uint32_t role_leaving(const struct balance *balance, const struct tenant *tenant,
                             uint32_t role, uint16_t drive)
{
    uint32_t found = role;
    EACH_BIT (other, group_of(layout_grouping(&tenant->volume->spec.layout), role)) {
        uint16_t from = tenant->origin.drives[other];
        uint16_t to = tenant->seating.drives[other];
        if (from == drive)
            return other;
        if (node_of(balance, from) == node_of(balance, drive) &&
            node_of(balance, to) != node_of(balance, drive))
            found = other;
    }
    return found;
}

static bool can_take(const struct balance *balance, const struct map_volume *volume, uint16_t drive)
{
    const struct map_drive *entry = &balance->map->drives[drive];
    return fitness_of(balance->outlook, &volume->spec, entry, &balance->usage[drive]) == FIT &&
           outlook_reaches(balance->outlook, volume->owner, entry);
}

/* Rather than take the place of a member that is leaving, a member goes in its stead. */
bool balance_allows(const struct balance *balance, const struct tenant *tenant, uint32_t role,
                    uint16_t drive, struct seating *after)
{
    for (uint32_t other = 0; other < tenant->members; other++)
        if (tenant->seating.drives[other] == drive)
            return false;
    uint32_t taker = role_leaving(balance, tenant, role, drive);
    *after = tenant->seating;
    after->drives[role] = after->drives[taker];
    after->drives[taker] = drive;
    return is_well_seated(balance, tenant, after, taker) &&
           (taker == role || is_well_seated(balance, tenant, after, role)) &&
           suits_home(balance, tenant, after) &&
           (drive == tenant->origin.drives[taker] || can_take(balance, tenant->volume, drive));
}

static void add_load(struct balance *balance, uint16_t drive, int64_t bytes)
{
    if (balance->drives[drive].capacity_bytes == 0)
        return;
    balance->drives[drive].load_bytes += bytes;
    balance->nodes[node_of(balance, drive)].load_bytes += bytes;
}

/* `sign` is 1 to enter the role's member where it is seated, and -1 to strike it out. */
static void book(struct balance *balance, const struct tenant *tenant, uint32_t role, int sign)
{
    uint16_t drive = tenant->seating.drives[role];
    add_load(balance, drive, sign * tenant->member_bytes);
    if (drive == tenant->origin.drives[role])
        return;
    balance->moves += sign;
    balance->moved_bytes += sign * tenant->member_bytes;
    balance->usage[drive].members += sign;
    balance->usage[drive].segments +=
        sign * drive_segments_for(&balance->map->drives[drive], &tenant->volume->spec.layout);
}

void balance_seat(struct balance *balance, struct tenant *tenant, const struct seating *seating)
{
    for (uint32_t role = 0; role < tenant->members; role++) {
        if (tenant->seating.drives[role] == seating->drives[role])
            continue;
        book(balance, tenant, role, -1);
        tenant->seating.drives[role] = seating->drives[role];
        book(balance, tenant, role, 1);
    }
}

static void measure_drives(struct balance *balance)
{
    const struct outlook *outlook = balance->outlook;
    for (uint32_t i = 0; i < balance->map->drives_count; i++) {
        const struct map_drive *drive = &balance->map->drives[i];
        if (drive->spare || drive->order != ORDER_USE || !duty_serves(balance->map, drive->node) ||
            !outlook_staying(outlook, drive->node) ||
            outlook_drive_health(outlook, drive) != DRIVE_OK)
            continue;
        balance->drives[i].capacity_bytes = (int64_t)(drive->segments * drive->segment_bytes);
        balance->nodes[drive->node].capacity_bytes += balance->drives[i].capacity_bytes;
    }
}

/* Whole, and with no other change of its members under way or due. */
static bool is_at_rest(const struct balance *balance, const struct map_volume *volume)
{
    const struct volume_spec *spec = &volume->spec;
    const struct volume_report *report = outlook_owner_report(balance->outlook, volume);
    if (!report_is_serving(volume, report) || report->health != VOLUME_ONLINE ||
        newcomers_in(layout_slots(&spec->layout)) != 0 || volume_is_destination(volume) ||
        !uuid_is_zero(&spec->destination) || spec->source.size_bytes != 0)
        return false;
    for (uint32_t role = 0; role < spec->layout.members_count; role++)
        if (map_member_drive(balance->map, volume, role)->order != ORDER_USE)
            return false;
    return outlook_sound_roles(balance->outlook, volume, report) ==
               bits_below(spec->layout.members_count) &&
           objectives_stray_slots(balance->map, volume) == 0;
}

/* A home that is away for now keeps its volumes. */
static bool is_rooted(const struct balance *balance, const struct map_volume *volume)
{
    return objectives_pinned_node(balance->map, volume) != 0 ||
           volume->spec.objectives.local_copy || !outlook_staying(balance->outlook, volume->home) ||
           !duty_serves(balance->map, volume->home);
}

static void admit(struct balance *balance, const struct map_volume *volume,
                  const struct seating *seating)
{
    struct tenant *tenant = &balance->tenants[balance->tenants_count++];
    *tenant = (struct tenant){
        .volume = volume,
        .members = volume->spec.layout.members_count,
        .member_bytes = (int64_t)layout_member_bytes(&volume->spec.layout),
        .rooted = is_rooted(balance, volume),
        .home = volume->home,
        .origin = *seating,
        .seating = *seating,
    };
    tenant->keeps_rule_1 = balance_has_clear_home(balance, tenant, seating);
    for (uint32_t role = 0; role < tenant->members; role++) {
        uint16_t node = node_of(balance, seating->drives[role]);
        tenant->node_members_max =
            MAX(tenant->node_members_max, balance_members_on(balance, tenant, seating, node));
    }
}

/* A member that is being built elsewhere counts there. Returns how many of its members count. */
static uint32_t weigh(struct balance *balance, const struct map_volume *volume)
{
    const struct layout *layout = &volume->spec.layout;
    uint32_t moving = newcomers_in(layout_slots(layout)) & ~volume->withdrawn;
    uint32_t counted = 0;
    struct seating seating = {0};
    for (uint32_t role = 0; role < layout->members_count; role++) {
        uint32_t slot = has_bit(moving, role) ? newcomer_slot(role) : role;
        uint16_t drive =
            (uint16_t)(map_member_drive(balance->map, volume, slot) - balance->map->drives);
        seating.drives[role] = drive;
        add_load(balance, drive, (int64_t)layout_member_bytes(layout));
        counted += balance->drives[drive].capacity_bytes > 0;
    }
    if (is_at_rest(balance, volume))
        admit(balance, volume, &seating);
    else if (volume_is_shown(volume))
        balance->left_out = volume;
    return counted;
}

static void set_band(struct bin *bin, const struct bin *whole, int64_t leeway_bytes)
{
    int64_t share_bytes = (int64_t)((__int128_t)whole->load_bytes * bin->capacity_bytes /
                                    MAX(whole->capacity_bytes, 1));
    bin->low_bytes = share_bytes - leeway_bytes;
    bin->high_bytes = share_bytes + leeway_bytes;
}

/* To hold every drive as close as a node can take half as much again as the nodes need. */
static void set_bands(struct balance *balance, uint32_t members)
{
    struct bin whole = {0};
    for (uint32_t i = 0; i < balance->map->drives_count; i++) {
        whole.capacity_bytes += balance->drives[i].capacity_bytes;
        whole.load_bytes += balance->drives[i].load_bytes;
    }
    int64_t leeway_bytes = members > 0 ? whole.load_bytes / members - 1 : 0;
    for (uint32_t i = 0; i < balance->map->drives_count; i++)
        set_band(&balance->drives[i], &whole, 2 * leeway_bytes);
    for (uint32_t i = 0; i < balance->map->nodes_count; i++)
        set_band(&balance->nodes[balance->map->nodes[i].id], &whole, leeway_bytes);
}

static int compare_tenants(const void *first, const void *second)
{
    const struct tenant *a = first;
    const struct tenant *b = second;
    if (a->member_bytes != b->member_bytes)
        return a->member_bytes > b->member_bytes ? -1 : 1;
    return (int)(a->volume - b->volume);
}

struct balance *balance_create(const struct outlook *outlook)
{
    const struct cluster_map *map = outlook->map;
    struct balance *balance = allocate(1, sizeof(*balance));
    balance->outlook = outlook;
    balance->map = map;
    balance->usage = map_usage(map);
    balance->drives = allocate(map->drives_count, sizeof(*balance->drives));
    balance->tenants = allocate(map->volumes_count, sizeof(*balance->tenants));
    balance_find_owners(outlook, balance->may_own);
    measure_drives(balance);
    uint32_t members = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++)
        if (volume_exists(&map->volumes[i]))
            members += weigh(balance, &map->volumes[i]);
    set_bands(balance, members);
    qsort(balance->tenants, balance->tenants_count, sizeof(*balance->tenants), compare_tenants);
    return balance;
}

void balance_destroy(struct balance *balance)
{
    free(balance->usage);
    free(balance->drives);
    free(balance->tenants);
    free(balance);
}
