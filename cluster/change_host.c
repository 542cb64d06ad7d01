/* Allowing and denying hosts. */
#include "cluster/change_parts.h"
#include "cluster/hosts.h"
#include "cluster/text.h"
#include "proto/codec.h"
#include "reactor/seam.h"

enum {
    MAP_BYTES_FOR_HOSTS = STORE_VALUE_BYTES_MAX / 4 * 3 /* rebuilds and events need the rest */
};

static bool check_request(const struct edit *edit)
{
    if (edit->draft->key_fingerprint == 0)
        return refuse(edit->problem, "this cluster is open and serves every host; to choose "
                                     "among them, found one with a key: braid cluster init");
    return host_nqn_check(edit->request->host.nqn, edit->problem);
}

/* Takes out `unwanted`, which may be NULL, and volumes that have been deleted. */
static void prune(const struct cluster_map *map, struct map_host *host, const struct uuid *unwanted)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < host->volumes_count; i++) {
        const struct map_volume *volume = map_volume(map, &host->volumes[i]);
        if (volume != NULL && volume_is_shown(volume) &&
            (unwanted == NULL || !uuid_equal(unwanted, &host->volumes[i])))
            host->volumes[kept++] = host->volumes[i];
    }
    host->volumes_count = kept;
}

static bool has_room(const struct edit *edit)
{
    struct cluster_map *draft = edit->draft;
    uint32_t grants = 0;
    for (uint32_t i = 0; i < draft->hosts_count; i++) {
        prune(draft, &draft->hosts[i], NULL);
        grants += draft->hosts[i].volumes_count;
    }
    if (grants > HOST_GRANTS_MAX)
        return refuse(edit->problem,
                      "hosts have %d single volumes between them, which is the most; allow some "
                      "of them all volumes",
                      HOST_GRANTS_MAX);
    return map_packed_bytes(draft) <= MAP_BYTES_FOR_HOSTS ||
           refuse(edit->problem, "the cluster map is as large as the store allows; deny a host");
}

static struct map_host *enter_host(const struct edit *edit)
{
    const struct host_change *request = &edit->request->host;
    struct map_host *host = map_host_named(edit->draft, request->nqn);
    bool is_new = host == NULL;
    if (is_new && edit->draft->hosts_count == HOSTS_MAX) {
        refuse(edit->problem, "%d hosts are allowed, which is the most; deny one", HOSTS_MAX);
        return NULL;
    }
    if (is_new) {
        host = RECORD_APPEND(edit->draft, hosts);
        host->uuid = edit->change->fresh_uuids[1];
        TEXT_SET(host->nqn, "%s", request->nqn);
    }
    if (is_new || request->replace_secrets)
        memcpy(host->sealed, request->sealed, sizeof(host->sealed));
    return host;
}

static bool has_volume(const struct map_host *host, const struct uuid *volume)
{
    for (uint32_t i = 0; i < host->volumes_count; i++)
        if (uuid_equal(&host->volumes[i], volume))
            return true;
    return host->all_volumes;
}

bool change_host_allow(const struct edit *edit)
{
    const struct host_change *request = &edit->request->host;
    bool all = request->volume[0] == '\0';
    if (!check_request(edit))
        return false;
    if (request->key_fingerprint != edit->draft->key_fingerprint)
        return refuse(edit->problem, "the host's secrets are sealed with another key than this "
                                     "cluster's; check the node's key file");
    const struct map_volume *volume = all ? NULL : edit_volume(edit, request->volume);
    struct map_host *host = all || volume != NULL ? enter_host(edit) : NULL;
    if (host == NULL)
        return false;
    if (all) {
        host->all_volumes = true;
        host->volumes_count = 0;
    } else if (!has_volume(host, &volume->spec.uuid)) {
        *RECORD_APPEND(host, volumes) = volume->spec.uuid;
    }
    return has_room(edit);
}

static bool take_volume_away(const struct edit *edit, struct map_host *host)
{
    const struct map_volume *volume = edit_volume(edit, edit->request->host.volume);
    if (volume == NULL)
        return false;
    if (!has_volume(host, &volume->spec.uuid))
        return refuse(edit->problem, "that host is not allowed to use %s; see braid host list",
                      volume->spec.name);
    bool had_all = host->all_volumes;
    if (had_all) {
        for (uint32_t i = 0; i < edit->draft->volumes_count; i++)
            *RECORD_APPEND(host, volumes) = edit->draft->volumes[i].spec.uuid;
        TEXT_SET(edit->change->warning.text,
                 "the host keeps the other volumes that exist now, and gets no new one unasked");
    }
    host->all_volumes = false;
    prune(edit->draft, host, &volume->spec.uuid);
    return !had_all || has_room(edit);
}

bool change_host_deny(const struct edit *edit)
{
    struct cluster_map *draft = edit->draft;
    if (!check_request(edit))
        return false;
    struct map_host *host = map_host_named(draft, edit->request->host.nqn);
    if (host == NULL)
        return refuse(edit->problem, "no host is allowed under that NQN; see braid host list");
    if (edit->request->host.volume[0] != '\0')
        return take_volume_away(edit, host);
    record_free(map_host_schema(), host);
    size_t later_count = (size_t)(draft->hosts + --draft->hosts_count - host);
    memmove(host, host + 1, later_count * sizeof(*host));
    return true;
}
