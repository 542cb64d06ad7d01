/* Finds the processes in a trace, and checks what each is to be started with. */
#include "cluster/map.h"
#include "tools/replay/parts.h"
#include "tools/replay/recording.h"

#include <ctype.h>
#include <string.h>

/* The most that `memory-max` allows, and room for each core's least reserves. */
#define ARENA_BYTES_MAX (66 * GIB)
#define DRIVE_BYTES_MAX (UINT64_C(1) << 62)

enum {
    LIVES_MAX = 65536
};

static bool is_name(const char name[NAME_BYTES])
{
    struct problem problem;
    return memchr(name, '\0', NAME_BYTES) != NULL && name_check("node", name, &problem);
}

static bool network_is_sound(const struct network_setup *network)
{
    if (network->count == 0 || network->count > NODE_ADDRESSES_MAX)
        return false;
    for (uint32_t i = 0; i < network->count; i++)
        if (memchr(network->ports[i].address, '\0', ADDRESS_BYTES) == NULL)
            return false;
    return true;
}

static bool drive_is_sound(const struct drive_setup *drive)
{
    uint32_t sector_bytes = drive->sector_bytes;
    return is_name(drive->name) && drive->device > INT32_MIN &&
           memchr(drive->path, '\0', sizeof(drive->path)) != NULL &&
           drive->size_bytes <= DRIVE_BYTES_MAX &&
           (drive->device < 0 || (sector_bytes != 0 && powerof2(sector_bytes)));
}

static bool setup_is_sound(const struct node_setup *setup)
{
    if (setup->drive_count > NODE_DRIVES_MAX || setup->known_path_count > KNOWN_PATHS_MAX)
        return false;
    for (uint32_t i = 0; i < setup->known_path_count; i++)
        if (memchr(setup->known_paths[i], '\0', DEVICE_PATH_BYTES) == NULL)
            return false;
    for (uint32_t i = 0; i < setup->drive_count; i++)
        if (!drive_is_sound(&setup->drives[i]))
            return false;
    return memchr(setup->tier, '\0', TIER_BYTES) != NULL && is_name(setup->cluster_name) &&
           is_name(setup->name) && (setup->rack[0] == '\0' || is_name(setup->rack)) &&
           network_is_sound(&setup->frontend) && network_is_sound(&setup->backend) &&
           network_is_sound(&setup->control) &&
           (setup->metrics.count == 0 || network_is_sound(&setup->metrics));
}

static bool boot_is_sound(const struct trace_boot *boot)
{
    for (int i = 0; i < RESERVE_COUNT; i++) {
        uint64_t bytes = boot->reserves.bytes[i];
        if (bytes == 0 || bytes % BUFFER_BYTES_MAX != 0 || bytes > ARENA_BYTES_MAX)
            return false;
    }
    return boot->core_count >= 1 && boot->core_count <= CORES_MAX &&
           boot->core_count * buffer_arena_bytes(&boot->reserves) <= ARENA_BYTES_MAX;
}

static enum trace_read read_start(struct life *life)
{
    struct trace_cursor cursor = life->streams[0];
    struct trace_record time;
    enum trace_read read = trace_read(&cursor, &time);
    if (read == TRACE_READ)
        read = trace_read_bytes(&cursor, &life->boot, sizeof(life->boot));
    if (read == TRACE_READ)
        read = trace_read_bytes(&cursor, &life->setup, sizeof(life->setup));
    if (read != TRACE_READ)
        return read;
    if (time.kind != TRACE_TIME || !boot_is_sound(&life->boot) || !setup_is_sound(&life->setup))
        return TRACE_MALFORMED;
    life->start_ns = time.subject + (uint64_t)trace_unfold(time.value);
    life->process.core_count = (uint32_t)life->boot.core_count;
    memcpy(life->process.node, life->setup.name, NAME_BYTES);
    return TRACE_READ;
}

static void insert_life(struct replay *replay, struct life *life)
{
    replay->lives = reallocate(replay->lives, replay->life_count + 1, sizeof(struct life *));
    uint32_t place = replay->life_count++;
    for (; place > 0 && replay->lives[place - 1]->start_ns > life->start_ns; place--)
        replay->lives[place] = replay->lives[place - 1];
    replay->lives[place] = life;
}

/* Takes all the streams of the process at `*span`. False if they make no sense. */
static bool add_life(struct replay *replay, const struct trace_index *index,
                     const struct trace_span **span)
{
    struct life *life = allocate(1, sizeof(*life));
    life->replay = replay;
    bool sound = replay->life_count < LIVES_MAX;
    uint32_t process = (*span)->process;
    while (*span < index->spans + index->span_count && (*span)->process == process) {
        struct trace_cursor stream = trace_stream_at(index, *span);
        sound = sound && (*span)->core < CORES_MAX;
        if (sound)
            life->streams[(*span)->core] = stream;
        *span = stream.end;
    }
    enum trace_read read = sound ? read_start(life) : TRACE_MALFORMED;
    replay->lacks_start |= read == TRACE_RAN_OUT;
    if (read == TRACE_READ)
        insert_life(replay, life);
    else
        free(life);
    return read != TRACE_MALFORMED;
}

static bool check_build(const struct trace_header *header, const char *name,
                        struct problem *problem)
{
    char build[TRACE_BUILD_BYTES] = "";
    for (size_t i = 0; i < sizeof(build) - 1 && header->build[i] != '\0'; i++)
        build[i] = isalnum((unsigned char)header->build[i]) ? header->build[i] : '?';
    return strcmp(build, build_identity) == 0 ||
           refuse(problem,
                  "%s comes from another build (%s, and this is %s); replay it with the braid "
                  "that was built with its recorder",
                  name, build, build_identity);
}

bool replay_load(struct replay *replay, struct source *source, const void *trace, const char *name,
                 struct problem *problem)
{
    struct trace_index *index = &source->index;
    enum trace_verdict verdict = trace_index_build(index, trace, source->size_bytes);
    if (verdict == TRACE_FOREIGN)
        return refuse(problem, "%s is not a trace; record one with --trace", name);
    if (verdict == TRACE_OTHER_VERSION)
        return refuse(problem,
                      "%s comes from another build, with trace format %u; replay it with the braid "
                      "that was built with its recorder",
                      name, index->header.version);
    if (!check_build(&index->header, name, problem))
        return false;
    if (index->damage_bytes != 0 && replay->damage.text[0] == '\0')
        refuse(&replay->damage, "%s is damaged at byte %zu", name, index->damage_bytes);
    uint32_t earlier_lives = replay->life_count;
    for (const struct trace_span *span = index->spans; span < index->spans + index->span_count;)
        if (!add_life(replay, index, &span))
            return refuse(problem, "%s is damaged: a node's setup makes no sense; record it again",
                          name);
    replay->lacks_start |= replay->life_count - earlier_lives < MAX(index->header.process_count, 1);
    return true;
}
