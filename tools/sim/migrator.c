#include "tools/sim/migrator.h"

#include "cluster/map.h"
#include "tools/sim/errand.h"

enum {
    TRIES = 6
};

void migrator_apply(struct world *world, const struct step *step, uint32_t volume)
{
    const struct volume_spec *spec = &world_volume(world, volume)->spec;
    struct migration_wish *wish = &world->wishes.volumes[volume].migration;
    if (step->action == ACTION_MIGRATE)
        *wish = (struct migration_wish){step->relayout, spec->layout.uuid, spec->destination, TRIES,
                                        false};
    wish->cancel = step->action == ACTION_CANCEL;
    wish->tries = wish->cancel ? 0 : wish->tries;
}

/* The level and the widths that the volume is to have. */
static struct shape shape_wanted(const struct relayout *to, const struct layout *layout)
{
    struct shape shape = {.level = layout->level, .data = to->data, .parity = to->parity};
    if (to->level != 0) {
        shape.level = to->level - 1;
    } else {
        shape.data = to->data != 0 ? to->data : layout->data;
        shape.parity = to->parity != 0 ? to->parity : layout->parity;
    }
    shape_complete(&shape);
    return shape;
}

static void list_drives(const struct shape *cluster, const struct relayout *to, uint32_t members,
                        struct volume_create *request)
{
    request->drives_count = MIN(members, MEMBERS_MAX);
    for (uint32_t role = 0; role < request->drives_count; role++)
        drive_format((to->first_node - 1 + role) % (uint32_t)cluster->nodes,
                     (to->first_drive + role / (uint32_t)cluster->nodes) %
                         shape_all_drives(cluster),
                     request->drives[role]);
}

static struct volume_migrate request_for(const struct world *world, const struct relayout *to,
                                         const struct layout *layout)
{
    struct shape wanted = shape_wanted(to, layout);
    struct volume_migrate request = {
        .to = {.level = (enum raid_level)wanted.level,
               .data = (uint32_t)wanted.data,
               .parity = (uint32_t)wanted.parity,
               .chunk_bytes = (uint32_t)to->chunk_bytes,
               .failure_domain = to->failure_domain != 0 ? to->failure_domain - 1 : 0},
        .sets_level = to->level != 0,
        .sets_failure_domain = to->failure_domain != 0};
    if (to->first_node != 0)
        list_drives(&world->shape, to, shape_members(&wanted), &request.to);
    if (to->home != 0)
        machine_format(&world->shape, to->home - 1, request.to.owner);
    return request;
}

/* It would wait for ever for a drive that has been destroyed, unless it can rebuild without it. */
static bool is_doomed(const struct world *world, const struct map_volume *destination)
{
    if (destination->phase == PHASE_ACTIVE && destination->spec.layout.parity > 0)
        return false;
    for (uint32_t node = 0; node < world->shape.nodes; node++)
        EACH_BIT (drive, world->nodes[node].destroyed_drives)
            if (holders_in(world_slots_on(world, destination, node, drive)) != 0)
                return true;
    return false;
}

static bool has_begun(const struct migration_wish *wish, const struct volume_spec *spec)
{
    return uuid_is_zero(&wish->busy)
               ? !uuid_equal(&spec->layout.uuid, &wish->from) || !uuid_is_zero(&spec->destination)
               : !uuid_is_zero(&spec->destination) && !uuid_equal(&spec->destination, &wish->busy);
}

bool migrator_pursue(struct world *world, uint32_t volume, bool sending)
{
    struct migration_wish *wish = &world->wishes.volumes[volume].migration;
    const struct volume_spec *spec = &world_volume(world, volume)->spec;
    const struct map_volume *destination = lineage_destination(world, volume);
    wish->cancel = destination != NULL && (wish->cancel || is_doomed(world, destination));
    wish->tries = has_begun(wish, spec) ? 0 : wish->tries;
    if (!wish->cancel && wish->tries == 0)
        return false;
    if (!sending)
        return true;
    struct admin_request request = {.command = ADMIN_VOLUME_MIGRATE, .migrate.cancel = true};
    if (!wish->cancel) {
        request.migrate = request_for(world, &wish->to, &spec->layout);
        wish->tries--;
    }
    memcpy(request.migrate.to.name, spec->name, NAME_BYTES);
    errand_send(world, world_any_live_node(world), &request);
    return true;
}

bool migrator_is_done(const struct world *world, uint32_t volume)
{
    return world->wishes.volumes[volume].migration.tries == 0 &&
           lineage_destination(world, volume) == NULL;
}

bool migrator_has_succeeded(const struct world *world, uint32_t volume)
{
    const struct migration_wish *wish = &world->wishes.volumes[volume].migration;
    const struct layout *layout = &world_volume(world, volume)->spec.layout;
    struct shape wanted = shape_wanted(&wish->to, layout);
    return migrator_is_done(world, volume) && !uuid_equal(&layout->uuid, &wish->from) &&
           layout->level == wanted.level && layout->data == wanted.data &&
           layout->parity == wanted.parity &&
           (wish->to.chunk_bytes == 0 || layout->chunk_bytes == wish->to.chunk_bytes);
}
