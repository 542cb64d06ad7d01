#include "proto/target.h"

#include <stdio.h>

void subsystem_nqn(enum controller_kind kind, const char *cluster_name, char nqn[NVME_NQN_LENGTH])
{
    static const char *const prefixes[CONTROLLER_KINDS] = {
        [CONTROLLER_DISCOVERY] = NVME_DISC_SUBSYS_NAME,
        [CONTROLLER_FRONTEND] = FRONTEND_NQN_PREFIX,
        [CONTROLLER_BACKEND] = BACKEND_NQN_PREFIX,
    };
    (void)snprintf(nqn, NVME_NQN_LENGTH, "%s%s", prefixes[kind],
                   kind == CONTROLLER_DISCOVERY ? "" : cluster_name);
}

uint32_t controller_notices(enum controller_kind kind)
{
    if (kind == CONTROLLER_FRONTEND)
        return NVME_CTRL_OAES_NA | NVME_CTRL_OAES_ANA;
    return kind == CONTROLLER_DISCOVERY ? (uint32_t)NVME_CTRL_OAES_DL : 0;
}

void list_namespaces(const struct cluster_map *map,
                     const struct map_volume *volumes[VOLUMES_MAX + 1])
{
    for (uint32_t nsid = 0; nsid <= VOLUMES_MAX; nsid++)
        volumes[nsid] = NULL;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct volume_spec *spec = &map->volumes[i].spec;
        if (map->volumes[i].phase == PHASE_ACTIVE && uuid_is_zero(&spec->destination_of) &&
            spec->nsid >= 1 && spec->nsid <= VOLUMES_MAX)
            volumes[spec->nsid] = &map->volumes[i];
    }
}

void list_granted_namespaces(const struct controller_facts *facts,
                             const struct map_volume *volumes[VOLUMES_MAX + 1])
{
    list_namespaces(facts->map, volumes);
    for (uint32_t nsid = 1; facts->grants != NULL && nsid <= VOLUMES_MAX; nsid++)
        if (!grants_have(facts->grants, nsid))
            volumes[nsid] = NULL;
}

void pad_text(char *field, size_t field_bytes, const char *text)
{
    memset(field, ' ', field_bytes);
    memcpy(field, text, strnlen(text, field_bytes));
}
