/* The events of volumes: their health, and each change of owner with the pause that it cost. */
#include "cluster/status.h"
#include "cluster/witness.h"

static uint64_t milliseconds_since(const struct witness_round *round, uint64_t then_ns)
{
    return MAX(1, howmany(round->now_ns - MIN(then_ns, round->now_ns), MILLISECOND_NS));
}

static struct cluster_event *tell_health(const struct witness_round *round,
                                         const struct map_volume *volume, enum volume_health health)
{
    static const enum event_kind kinds[] = {
        [VOLUME_OFFLINE] = KIND_VOLUME_OFFLINE,     [VOLUME_ONLINE] = KIND_VOLUME_ONLINE,
        [VOLUME_DEGRADED] = KIND_VOLUME_DEGRADED,   [VOLUME_REBUILDING] = KIND_VOLUME_REBUILDING,
        [VOLUME_RESYNCING] = KIND_VOLUME_RESYNCING,
    };
    struct volume_status status;
    status_of_volume(round->outlook, volume, &status);
    /* The cause lasts; the advice after it would not. */
    int cause_bytes = status.state == health ? (int)strcspn(status.reason, ";") : 0;
    return event_add(round->told, kinds[health], volume->spec.name, "is %s%s%.*s",
                     volume_health_name(health), cause_bytes > 0 ? ": " : "", cause_bytes,
                     status.reason);
}

/* The lowest node that is up speaks for an owner that is down. */
static bool speaks_for(const struct outlook *outlook, const struct map_volume *volume)
{
    if (outlook->liveness[volume->owner] == LIVENESS_UP)
        return volume->owner == outlook->self;
    for (uint16_t id = 1; id < outlook->self; id++)
        if (outlook->liveness[id] == LIVENESS_UP)
            return false;
    return true;
}

static void note_unserved(const struct witness *witness, const struct witness_round *round,
                          const struct map_volume *volume, struct volume_memory *memory)
{
    const struct outlook *outlook = round->outlook;
    if (!memory->paused) {
        bool gone = memory->seen_serving && outlook->liveness[memory->server] != LIVENESS_UP;
        memory->paused = true;
        memory->paused_ns = gone ? witness->heard_ns[memory->server] : round->now_ns;
        memory->noticed_ns = round->now_ns;
        if (memory->seen_serving && memory->health == VOLUME_ONLINE)
            memory->online_ns = memory->paused_ns;
    }
    if (memory->offline_told || outlook->liveness[volume->owner] == LIVENESS_UNKNOWN)
        return;
    const struct volume_report *report = outlook_owner_report(outlook, volume);
    bool stuck = memory->seen_serving && report != NULL && report->wait != WAIT_NONE &&
                 report->wait != WAIT_STARTING;
    if (!stuck && round->now_ns < memory->noticed_ns + OFFLINE_AFTER_NS)
        return;
    memory->offline_told = true;
    memory->health = VOLUME_OFFLINE;
    if (speaks_for(outlook, volume))
        tell_health(round, volume, VOLUME_OFFLINE);
}

static void tell_succession(const struct witness_round *round, const struct map_volume *volume,
                            const struct volume_memory *memory)
{
    const struct cluster_map *map = round->outlook->map;
    bool planned = volume->handed_over_by == memory->server;
    struct cluster_event *event =
        event_add(round->told, planned ? KIND_HANDOVER : KIND_FAILOVER, volume->spec.name,
                  "%s from %s to %s%s", planned ? "was handed over" : "failed over",
                  map_node_name(map, memory->server), map_node(map, volume->owner)->name,
                  memory->seen_serving ? "" : ", timed from that node's start");
    event->duration_ms =
        milliseconds_since(round, memory->paused ? memory->paused_ns : round->now_ns);
}

static uint32_t count_online(const struct map_volume *volume, const struct volume_report *report)
{
    uint32_t count = 0;
    for (uint32_t role = 0; role < volume->spec.layout.members_count; role++)
        count += report->members[role] == MEMBER_ONLINE;
    return count;
}

static void note_served(const struct witness_round *round, const struct map_volume *volume,
                        struct volume_memory *memory)
{
    const struct volume_report *report = outlook_owner_report(round->outlook, volume);
    uint32_t members_online = count_online(volume, report);
    bool was_online = memory->seen_serving && !memory->paused && memory->health == VOLUME_ONLINE;
    bool own = volume->owner == round->outlook->self;
    bool worse = report->health == VOLUME_DEGRADED && members_online < memory->members_online;

    if (own && memory->server != volume->owner)
        tell_succession(round, volume, memory);
    if (own && (report->health != memory->health || worse)) {
        struct cluster_event *event = tell_health(round, volume, report->health);
        if (report->health == VOLUME_ONLINE && memory->online_ns != 0)
            event->duration_ms = milliseconds_since(round, memory->online_ns);
    }
    *memory = (struct volume_memory){
        .uuid = memory->uuid,
        .server = volume->owner,
        .seen_serving = true,
        .health = report->health,
        .members_online = members_online,
        .online_ns =
            report->health == VOLUME_ONLINE || was_online ? round->now_ns : memory->online_ns,
    };
}

uint64_t witness_volumes(struct witness *witness, const struct witness_round *round)
{
    const struct cluster_map *map = round->outlook->map;
    uint64_t unsettled_ns = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        struct volume_memory *memory = &witness->volumes[volume->spec.nsid];
        if (!volume_is_shown(volume))
            continue;
        /* That a new volume comes online goes without saying. */
        if (!uuid_equal(&memory->uuid, &volume->spec.uuid))
            *memory = (struct volume_memory){
                .uuid = volume->spec.uuid,
                .server = volume->owner,
                .health = volume->phase == PHASE_CREATING ? VOLUME_ONLINE : VOLUME_OFFLINE,
            };
        if (outlook_serving(round->outlook, volume)) {
            note_served(round, volume, memory);
            continue;
        }
        note_unserved(witness, round, volume, memory);
        if (round->now_ns < memory->noticed_ns + OFFLINE_AFTER_NS)
            unsettled_ns = MAX(unsettled_ns, memory->noticed_ns + OFFLINE_AFTER_NS);
    }
    return unsettled_ns;
}
