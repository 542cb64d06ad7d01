#include "actors/boot.h"

#include "actors/agent.h"
#include "actors/drive.h"
#include "actors/meter.h"
#include "actors/node.h"
#include "actors/subsystem.h"

actor_id node_boot(struct core *const *cores, uint32_t core_count, const struct node_setup *setup)
{
    assert(core_count >= 1 && core_count <= CORES_MAX && setup->drive_count <= NODE_DRIVES_MAX);
    actor_id first_agent = agent_spawn(cores[0]);
    struct core_view *view = cores[0]->context;
    memcpy(view->cluster_name, setup->cluster_name, NAME_BYTES);
    memcpy(view->node_name, setup->name, NAME_BYTES);
    view->release = setup->release.name[0] != '\0' ? setup->release : release_of_this_build();
    view->release.name[RELEASE_NAME_BYTES - 1] = '\0';
    view->key_fingerprint = setup->key_fingerprint;
    memcpy(view->key_file, setup->key_file, KEY_PATH_BYTES - 1);
    for (uint32_t i = 0; i < setup->control.count; i++)
        memcpy(view->control[i], setup->control.ports[i].address, ADDRESS_BYTES);
    memcpy(view->locality.cores, setup->core_places, sizeof(setup->core_places));
    view->agents[0] = first_agent;
    for (uint32_t i = 1; i < core_count; i++)
        view->agents[i] = agent_spawn(cores[i]);

    view->node = node_spawn(cores[0], setup);
    view->subsystem = subsystem_spawn(cores[0], setup);
    view->drive_count = setup->drive_count;
    for (uint32_t i = 0; i < setup->drive_count; i++) {
        uint32_t core = locality_drive_core(&view->locality, i, &setup->drives[i].nameplate);
        view->drives[i].actor = drive_spawn(cores[core], i, &setup->drives[i]);
    }
    view->meter = meter_spawn(cores[0]);

    for (uint32_t i = 1; i < core_count; i++) {
        struct core_view *copy = cores[i]->context;
        struct throttle *own = copy->throttle;
        *copy = *view;
        copy->throttle = own;
        copy->node_view = NULL;
        copy->readings = NULL;
    }
    return view->node;
}
