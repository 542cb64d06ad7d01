/* The parts of `braid bench`: its histogram, its stamps, and a job on a volume that misbehaves. */
#include "proto/nvme.h"
#include "tests/unit/unit.h"
#include "tools/braid/bench_job.h"
#include "tools/braid/stamp.h"

START_TEST(quantiles_are_within_a_percent_and_never_too_low)
{
    static struct histogram halves[2];
    uint64_t unit = UINT64_C(1) << 4 * _i;
    ck_assert_uint_eq(histogram_quantile(&halves[0], 500), 0);
    for (uint64_t i = 1; i <= 1000; i++)
        histogram_add(&halves[i % 2], i * unit);
    histogram_merge(&halves[1], &halves[0]);
    for (uint32_t thousandths = 1; thousandths <= 1000; thousandths++) {
        uint64_t truth = thousandths * unit;
        uint64_t quantile = histogram_quantile(&halves[1], thousandths);
        ck_assert(quantile >= truth && quantile <= truth + truth / 100);
    }
    ck_assert_uint_eq(histogram_quantile(&halves[1], 1000), 1000 * unit);
    ck_assert_double_eq(histogram_mean(&halves[1]), 500.5 * (double)unit);
    memset(halves, 0, sizeof(halves));
}

START_TEST(the_histogram_takes_the_extremes)
{
    static struct histogram histogram;
    histogram_add(&histogram, 0);
    histogram_add(&histogram, UINT64_MAX);
    ck_assert_uint_eq(histogram_quantile(&histogram, 500), 0);
    ck_assert_uint_eq(histogram_quantile(&histogram, 995), UINT64_MAX);
}

START_TEST(a_stamp_shows_any_flipped_bit)
{
    uint64_t sector[SECTOR_BYTES / sizeof(uint64_t)];
    struct stamp stamp = {.volume = 1, .offset_bytes = 4096, .run = 3, .generation = 4};
    stamp_fill(sector, SECTOR_BYTES, &stamp);
    ck_assert_int_eq(stamp_check(sector, &stamp), VERDICT_GOOD);
    for (uint32_t bit = 0; bit < 8 * SECTOR_BYTES; bit++) {
        sector[bit / 64] ^= UINT64_C(1) << bit % 64;
        ck_assert_int_eq(stamp_check(sector, &stamp), bit < 64 ? VERDICT_MISSING : VERDICT_DAMAGED);
        sector[bit / 64] ^= UINT64_C(1) << bit % 64;
    }
}

START_TEST(an_earlier_runs_stamp_is_good_only_where_this_run_has_not_written)
{
    uint64_t sector[SECTOR_BYTES / sizeof(uint64_t)] = {0};
    ck_assert_int_eq(stamp_check(sector, &(struct stamp){1, 0, 8, 0}), VERDICT_UNKNOWN);
    stamp_fill(sector, SECTOR_BYTES, &(struct stamp){1, 0, 7, 1});
    ck_assert_int_eq(stamp_check(sector, &(struct stamp){1, 0, 8, 0}), VERDICT_GOOD);
    ck_assert_int_eq(stamp_check(sector, &(struct stamp){1, 0, 8, 1}), VERDICT_STALE);
    ck_assert_int_eq(stamp_check(sector, &(struct stamp){2, 0, 8, 0}), VERDICT_MISPLACED);
}

enum {
    CELL_BYTES = 4096,
    CELLS = 64,
    DEPTH = 4,
    WRITES = 100, /* about; so each of the two below is the last to its cell */
    FIRST_WRITE = 50,
    SECOND_WRITE = 70,
};

enum trick {
    TRICK_NONE,
    TRICK_LOSE_FIRST,
    TRICK_LOSE_SECOND,
    TRICK_DAMAGE,
    TRICK_MISPLACE,
    TRICK_FAIL,
    TRICK_VANISH,
};

/* Stands in for a host and for the conductor, and answers one request a millisecond. */
struct fake_volume {
    struct actor actor;
    enum trick trick;
    uint32_t requests;
    bool finished;
    uint8_t data[CELLS * CELL_BYTES];
};

static uint16_t write_cell(struct fake_volume *volume, uint8_t *cell, const uint8_t *data)
{
    uint32_t victim = volume->trick == TRICK_LOSE_FIRST ? FIRST_WRITE : SECOND_WRITE;
    enum trick trick = volume->requests == victim ? volume->trick : TRICK_NONE;
    if (trick == TRICK_NONE || trick == TRICK_DAMAGE || trick == TRICK_MISPLACE)
        memcpy(cell, data, CELL_BYTES);
    if (trick == TRICK_DAMAGE)
        cell[CELL_BYTES - 1] ^= 1;
    if (trick == TRICK_MISPLACE)
        memcpy(cell - CELL_BYTES, data, CELL_BYTES);
    return trick == TRICK_FAIL ? STATUS_INVALID_FIELD : STATUS_OK;
}

static void serve(struct actor *actor, const struct message *message)
{
    struct fake_volume *volume = CONTAINER_OF(actor, struct fake_volume, actor);
    if (message->type == MESSAGE_bench_finished) {
        volume->finished = true;
        return;
    }
    const struct volume_request *request = BODY(message, volume_request);
    ck_assert_uint_le(request->offset_bytes + request->length_bytes, sizeof(volume->data));
    uint8_t *data = slice_data(actor->core, request->data);
    uint16_t status = STATUS_OK;
    volume->requests++;
    actor->core->now_ns += MILLISECOND_NS;
    if (volume->trick == TRICK_VANISH && volume->requests > FIRST_WRITE)
        status = STATUS_INACCESSIBLE;
    else if (request->operation == VOLUME_WRITE)
        status = write_cell(volume, volume->data + request->offset_bytes, data);
    else
        memcpy(data, volume->data + request->offset_bytes, CELL_BYTES);
    SEND(actor, message->from, io_done, .tag = request->tag, .status = status);
}

/* Returns how many requests the jobs made. */
static uint32_t run_jobs(enum workload workload, uint32_t jobs, enum trick trick,
                         struct bench_result *results)
{
    static const struct actor_class class = {"fake", sizeof(struct fake_volume), serve, NULL};
    struct volume_status status = {.name = "vol1", .nsid = 1, .size_bytes = CELLS * CELL_BYTES};
    struct bench_plan plan = {.volumes = &status,
                              .volume_count = 1,
                              .jobs = jobs,
                              .hosts = 1,
                              .queues = 1,
                              .depth = DEPTH,
                              .cell_bytes = CELL_BYTES,
                              .workload = workload,
                              .verify = true,
                              .time_ns = WRITES * MILLISECOND_NS,
                              .seed = 5};
    struct buffer_reserves reserves = {.bytes[RESERVE_FRONT] = BUFFER_BYTES_MAX};
    void *arena = allocate(1, BUFFER_BYTES_MAX);
    struct core core;
    core_init(&core, NULL, 0, 1, arena, &reserves);
    struct fake_volume *volume = actor_spawn(&core, &class);
    volume->trick = trick;
    for (uint32_t i = 0; i < jobs; i++)
        bench_job_spawn(&core, &plan, i, &volume->actor.id, volume->actor.id, &results[i]);
    core.now_ns++;
    ck_assert(!core_run(&core) && volume->finished);
    uint32_t requests = volume->requests;
    core_destroy(&core);
    free(arena);
    return requests;
}

START_TEST(verify_reads_back_and_names_what_is_wrong)
{
    static const char *const complaints[] = {
        [TRICK_LOSE_FIRST] = "holds nothing",
        [TRICK_LOSE_SECOND] = "older write",
        [TRICK_DAMAGE] = "is damaged",
        [TRICK_MISPLACE] = "written elsewhere",
    };
    struct bench_result *result = allocate(1, sizeof(*result));
    run_jobs(WORKLOAD_WRITE, 1, _i, result);
    ck_assert_uint_eq(result->mismatches, 1);
    ck_assert_uint_eq(result->failures, 0);
    ck_assert_msg(strstr(result->problem.text, complaints[_i]), "%s", result->problem.text);
    free(result);
}

START_TEST(a_sound_volume_passes_every_workload)
{
    struct bench_result *results = allocate(2, sizeof(*results));
    run_jobs(_i, 2, TRICK_NONE, results);
    bool writes = _i != WORKLOAD_READ && _i != WORKLOAD_RANDOM_READ;
    for (struct bench_result *result = results; result < results + 2; result++) {
        ck_assert_uint_eq(result->mismatches + result->failures, 0);
        ck_assert_uint_eq(result->verified_bytes > 0, writes);
        ck_assert_uint_ge(result->elapsed_ns, WRITES * MILLISECOND_NS);
    }
    free(results);
}

START_TEST(a_failed_write_is_an_error_but_no_mismatch)
{
    struct bench_result *result = allocate(1, sizeof(*result));
    run_jobs(WORKLOAD_WRITE, 1, TRICK_FAIL, result);
    ck_assert_uint_eq(result->failures, 1);
    ck_assert_uint_eq(result->mismatches, 0);
    ck_assert_uint_eq(result->verified_bytes, CELLS * CELL_BYTES);
    free(result);
}

START_TEST(a_job_gives_up_on_a_volume_that_stays_away)
{
    struct bench_result *result = allocate(1, sizeof(*result));
    ck_assert_uint_eq(run_jobs(WORKLOAD_WRITE, 1, TRICK_VANISH, result), FIRST_WRITE + DEPTH);
    ck_assert_uint_eq(result->failures, DEPTH);
    free(result);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, quantiles_are_within_a_percent_and_never_too_low, 0, 11);
    tcase_add_test(tests, the_histogram_takes_the_extremes);
    tcase_add_test(tests, a_stamp_shows_any_flipped_bit);
    tcase_add_test(tests, an_earlier_runs_stamp_is_good_only_where_this_run_has_not_written);
    tcase_add_loop_test(tests, verify_reads_back_and_names_what_is_wrong, TRICK_LOSE_FIRST,
                        TRICK_MISPLACE + 1);
    tcase_add_loop_test(tests, a_sound_volume_passes_every_workload, 0, WORKLOAD_RANDOM_MIXED + 1);
    tcase_add_test(tests, a_failed_write_is_an_error_but_no_mismatch);
    tcase_add_test(tests, a_job_gives_up_on_a_volume_that_stays_away);
}
