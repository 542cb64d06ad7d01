/* A damaged trace into the replay, which always ends, and says how. */
#include "reactor/trace/reader.h"
#include "tests/fuzz/lone_node.h"
#include "tools/replay/replay.h"

#include <stdio.h>
#include <unistd.h>

enum {
    SAMPLE_BYTES_MAX = 4 * MIB,
    START_BYTES = 256, /* of a stream, where the node's setup is */
};

static uint8_t sample[SAMPLE_BYTES_MAX];
static size_t sample_bytes;
static struct trace_index sample_index;

static uint64_t shared_time_ns(const void *context, const struct core *core)
{
    (void)context;
    (void)core;
    return sim_now_ns(rig.sim);
}

/* Two lives of a node with two cores, the first of which serves a host. */
static void record_sample(const char *path)
{
    static const uint8_t block[RIG_BLOCK_BYTES] = {1};
    struct recording_options options = {path, false, SAMPLE_BYTES_MAX, shared_time_ns};
    struct problem problem;
    struct recording *recording = recording_open(&options, &problem);
    ck_assert_msg(recording != NULL, "%s", problem.text);
    lone_start_recorded(recording);
    struct raw_host *host = rig_connect((struct connect_options){0}).io;
    ck_assert_uint_eq(run_command(host, block_command(nvme_cmd_write, 0, 1), block), STATUS_OK);
    ck_assert_uint_eq(run_command(host, block_command(nvme_cmd_read, 0, 1), NULL), STATUS_OK);
    lone_restart();
    lone_finish();
    ck_assert_int_eq(recording_close(recording), 0);
}

/* REPLAY_RUNNING if it was refused. */
static enum replay_end replay_all(const void *trace, size_t bytes)
{
    struct problem problem = {""};
    struct replay *replay = replay_open_memory(trace, bytes, &problem);
    if (replay == NULL) {
        assert(problem.text[0] != '\0');
        return REPLAY_RUNNING;
    }
    while (replay_step(replay) != NULL)
        continue;
    enum replay_end end = replay_outcome(replay)->end;
    assert(end != REPLAY_RUNNING);
    assert(end == REPLAY_COMPLETE || replay_outcome(replay)->text[0] != '\0');
    replay_close(replay);
    return end;
}

static void load_sample(void)
{
    char path[] = "/tmp/braid-fuzz.XXXXXX";
    ck_assert_int_eq(close(mkstemp(path)), 0);
    record_sample(path);
    FILE *file = fopen(path, "re");
    assert(file != NULL);
    sample_bytes = fread(sample, 1, sizeof(sample), file);
    fclose(file);
    unlink(path);
    ck_assert_int_eq(trace_index_build(&sample_index, sample, sample_bytes), TRACE_READABLE);
    enum replay_end end = replay_all(sample, sample_bytes);
    assert(end == REPLAY_COMPLETE || end == REPLAY_CUT);
}

static void damage_chunk(struct input *input, uint8_t *trace)
{
    const struct trace_span *span =
        &sample_index.spans[input_choice(input, sample_index.span_count)];
    struct trace_chunk *chunk = (struct trace_chunk *)(trace + (span->bytes - sample)) - 1;
    uint32_t used_bytes = span->size_bytes;
    uint32_t how = input_choice(input, 16);
    if (how < 10)
        input_damage(input, chunk->bytes, used_bytes);
    else if (how < 13)
        input_damage(input, chunk->bytes, MIN(used_bytes, START_BYTES));
    else if (how == 13)
        used_bytes = input_choice(input, used_bytes + 1);
    else
        input_damage(input, chunk, sizeof(*chunk));
    if (how != 15)
        chunk->seal = trace_chunk_seal(chunk, used_bytes);
}

void fuzz_trace(struct input *input)
{
    if (sample_bytes == 0)
        load_sample();
    uint8_t *trace = memcpy(allocate(1, sample_bytes), sample, sample_bytes);
    for (uint32_t left = 1 + input_choice(input, 3); left > 0; left--)
        damage_chunk(input, trace);
    if (input_choice(input, 16) == 15)
        input_damage(input, trace, sizeof(struct trace_header));
    size_t bytes = input_choice(input, 8) == 7 ? input_choice(input, sample_bytes) : sample_bytes;
    trace = reallocate(trace, bytes, 1); /* so that a read past the cut is noticed */
    replay_all(trace, bytes);
    free(trace);
}
