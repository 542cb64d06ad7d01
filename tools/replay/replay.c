#include "reactor/assertion.h"
#include "tools/replay/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct replay *create(uint32_t source_count)
{
    struct replay *replay = allocate(1, sizeof(*replay));
    replay->source_count = source_count;
    replay->sources = allocate(source_count, sizeof(*replay->sources));
    return replay;
}

static bool same_node(const struct life *a, const struct life *b)
{
    return strcmp(a->process.node, b->process.node) == 0;
}

static struct life *predecessor(const struct replay *replay, uint32_t index)
{
    for (uint32_t earlier = index; earlier-- > 0;)
        if (same_node(replay->lives[earlier], replay->lives[index]))
            return replay->lives[earlier];
    return NULL;
}

static struct replay *finish_opening(struct replay *replay, bool loaded)
{
    if (!loaded) {
        replay_close(replay);
        return NULL;
    }
    size_t core_count = 0;
    for (uint32_t i = 0; i < replay->life_count; i++) {
        const struct life *earlier = predecessor(replay, i);
        replay->lives[i]->process.life = earlier != NULL ? earlier->process.life + 1 : 1;
        core_count += replay->lives[i]->process.core_count;
    }
    replay->playing = allocate(core_count, sizeof(struct reel *));
    return replay;
}

static bool map_source(struct source *source, const char *path, struct problem *problem)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return refuse(problem, "cannot read %s: %s; check the path", path, strerror(errno));
    bool plain = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    void *mapping =
        plain ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, descriptor, 0) : NULL;
    int error = errno;
    close(descriptor);
    if (!plain)
        return refuse(problem, "%s is not a trace; record one with --trace", path);
    if (mapping == MAP_FAILED)
        return refuse(problem, "cannot map %s: %s; copy it to a local disk", path, strerror(error));
    source->mapping = mapping;
    source->size_bytes = (size_t)status.st_size;
    return true;
}

struct replay *replay_open(const char *const *paths, uint32_t path_count, struct problem *problem)
{
    struct replay *replay = create(path_count);
    bool loaded = true;
    for (uint32_t i = 0; loaded && i < path_count; i++) {
        struct source *source = &replay->sources[i];
        loaded = map_source(source, paths[i], problem) &&
                 replay_load(replay, source, source->mapping, paths[i], problem);
    }
    return finish_opening(replay, loaded);
}

struct replay *replay_open_memory(const void *trace, size_t size_bytes, struct problem *problem)
{
    struct replay *replay = create(1);
    replay->sources->size_bytes = size_bytes;
    return finish_opening(replay, replay_load(replay, replay->sources, trace, "this", problem));
}

void replay_rewind(struct replay *replay)
{
    for (uint32_t i = 0; i < replay->life_count; i++)
        life_end(replay->lives[i]);
    stage_clear(replay);
    replay->lives_started = 0;
    replay->playing_count = 0;
    replay->outcome = (struct replay_outcome){0};
    replay->cut = false;
}

void replay_close(struct replay *replay)
{
    replay_rewind(replay);
    for (uint32_t i = 0; i < replay->life_count; i++)
        free(replay->lives[i]);
    for (uint32_t i = 0; i < replay->source_count; i++) {
        struct source *source = &replay->sources[i];
        trace_index_destroy(&source->index);
        if (source->mapping != NULL)
            munmap(source->mapping, source->size_bytes);
    }
    free(replay->lives);
    free(replay->sources);
    free(replay->playing);
    free(replay->outputs);
    free(replay);
}

static bool goes_on(struct replay *replay, struct reel *reel)
{
    bool more = reel_look_ahead(reel);
    replay->cut |= reel->state == REEL_CUT;
    return more;
}

static bool is_playing(const struct life *life)
{
    for (uint32_t i = 0; life->reels != NULL && i < life->process.core_count; i++)
        if (life->reels[i].state == REEL_PLAYING)
            return true;
    return false;
}

static void boot(void *life)
{
    life_start(life);
}

/* A process that has no more steps stays until its node starts again, to be looked at. */
static void start_next_life(struct replay *replay)
{
    struct life *earlier = predecessor(replay, replay->lives_started);
    struct life *life = replay->lives[replay->lives_started++];
    char assertion[ASSERTION_TEXT_BYTES];
    if (earlier != NULL && !is_playing(earlier))
        life_end(earlier);
    if (!assertion_guard(boot, life, assertion)) {
        replay->outcome.end = REPLAY_DIVERGED;
        (void)snprintf(replay->outcome.text, sizeof(replay->outcome.text),
                       "diverged at the start of %s: assertion %s failed", life->process.node,
                       assertion);
        return;
    }
    for (uint32_t i = 0; i < life->process.core_count; i++)
        if (goes_on(replay, &life->reels[i]))
            replay->playing[replay->playing_count++] = &life->reels[i];
}

/* Its place among those that play, or NULL. */
static struct reel **earliest(const struct replay *replay)
{
    struct reel **best = NULL;
    for (uint32_t i = 0; i < replay->playing_count; i++) {
        const struct reel *reel = replay->playing[i];
        if (best == NULL || reel->next_ns < (*best)->next_ns ||
            (reel->next_ns == (*best)->next_ns && reel->yields < (*best)->yields))
            best = &replay->playing[i];
    }
    return best;
}

static void advance(void *reel)
{
    reel_advance(reel);
}

/* Whether a step came of it. One that a cut left unfinished is none. */
static bool play_one(struct replay *replay, struct reel **place)
{
    struct reel *reel = *place;
    char assertion[ASSERTION_TEXT_BYTES];
    if (!assertion_guard(advance, reel, assertion) && reel->state == REEL_PLAYING)
        verdict_fail(reel, REPLAY_DIVERGED, "assertion %s failed", assertion);
    bool stepped = replay->stepped && reel->state == REEL_PLAYING;
    replay->outcome.steps += stepped;
    replay->stepped = false;
    if (!goes_on(replay, reel))
        *place = replay->playing[--replay->playing_count];
    return stepped;
}

const struct replay_step *replay_step(struct replay *replay)
{
    while (replay->outcome.end == REPLAY_RUNNING) {
        stage_clear(replay);
        struct reel **place = earliest(replay);
        if (replay->lives_started < replay->life_count &&
            (place == NULL || replay->lives[replay->lives_started]->start_ns <= (*place)->next_ns))
            start_next_life(replay);
        else if (place == NULL)
            verdict_conclude(replay);
        else if (play_one(replay, place))
            return &replay->step;
    }
    return NULL;
}

const struct replay_outcome *replay_outcome(const struct replay *replay)
{
    return &replay->outcome;
}

uint32_t replay_process_count(const struct replay *replay)
{
    return replay->life_count;
}

const struct replay_process *replay_process(const struct replay *replay, uint32_t index)
{
    assert(index < replay->life_count);
    return &replay->lives[index]->process;
}
