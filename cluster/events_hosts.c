/* The events by which the hosts of two maps differ. */
#include "cluster/events.h"
#include "cluster/hosts.h"
#include "proto/codec.h"

static const struct map_host *same_host(const struct cluster_map *map, const struct map_host *host,
                                        uint32_t likely_index)
{
    if (likely_index < map->hosts_count && uuid_equal(&map->hosts[likely_index].uuid, &host->uuid))
        return &map->hosts[likely_index];
    return map_host(map, &host->uuid);
}

static void tell_volumes(const struct cluster_map *map, const struct map_host *was,
                         const struct map_host *host, struct event_list *list)
{
    struct grants had = host_grants(map, was);
    struct grants has = host_grants(map, host);
    if (host->all_volumes && !was->all_volumes)
        event_add(list, KIND_HOST_ALLOWED, host->nqn, "may use every volume");
    for (uint32_t i = 0; !host->all_volumes && i < map->volumes_count; i++) {
        const struct volume_spec *spec = &map->volumes[i].spec;
        if (!volume_is_shown(&map->volumes[i]))
            continue;
        bool allowed = grants_have(&has, spec->nsid);
        if (allowed != grants_have(&had, spec->nsid))
            event_add(list, allowed ? KIND_HOST_ALLOWED : KIND_HOST_DENIED, host->nqn,
                      "may %suse %s", allowed ? "" : "no longer ", spec->name);
    }
}

void events_of_hosts(const struct cluster_map *before, const struct cluster_map *after,
                     struct event_list *list)
{
    static const struct map_host nobody;
    for (uint32_t i = 0; i < before->hosts_count; i++)
        if (same_host(after, &before->hosts[i], i) == NULL)
            event_add(list, KIND_HOST_DENIED, before->hosts[i].nqn, "may no longer connect");
    for (uint32_t i = 0; i < after->hosts_count; i++) {
        const struct map_host *host = &after->hosts[i];
        const struct map_host *was = same_host(before, host, i);
        if (was != NULL && record_equal(map_host_schema(), was, host))
            continue;
        if (was != NULL && memcmp(was->sealed, host->sealed, sizeof(host->sealed)) != 0)
            event_add(list, KIND_HOST_ALLOWED, host->nqn, "has new secrets");
        tell_volumes(after, was != NULL ? was : &nobody, host, list);
    }
}
