/* Hosts that have more commands out than the cores take at once. */
#include "tests/unit/target_rig.h"

enum {
    HOSTS = 14,
    DEPTH = 100,
    COMMANDS = HOSTS * DEPTH,
};

static struct raw_host *queues[HOSTS];

/* With commands that need no buffer, so that only the turnstile can hold them back. */
static void crowd_the_cores(void)
{
    rig_start();
    for (uint32_t i = 0; i < HOSTS; i++) {
        struct connect_options options = {.host = i + 1, .keep_alive_ms = RIG_KEEP_ALIVE_MS};
        queues[i] = rig_connect(options).io;
    }
    rig.holding = true;
    for (uint32_t i = 0; i < COMMANDS; i++)
        send_command(queues[i / DEPTH], block_command(nvme_cmd_write_zeroes, i % RIG_BLOCKS, 1),
                     NULL);
    rig_wait(MILLISECOND_NS);
    ck_assert_uint_ge(rig.requests, TURNSTILE_COMMANDS_MAX);
    ck_assert_uint_le(rig.requests, RIG_CORES * (TURNSTILE_COMMANDS_MAX + DEPTH));
}

static void expect_answers(uint32_t hosts)
{
    for (uint32_t i = 0; i < hosts * DEPTH; i++)
        ck_assert_uint_eq(await_status(queues[i / DEPTH]), STATUS_OK);
}

START_TEST(those_that_wait_enter_as_others_finish)
{
    rig_answer_held();
    rig_wait(TURNSTILE_PERIOD_NS / 4);
    ck_assert_uint_eq(rig.requests, COMMANDS);
    expect_answers(HOSTS);
}

START_TEST(commands_that_stall_do_not_keep_others_out)
{
    rig_wait(4 * TURNSTILE_PERIOD_NS);
    ck_assert_uint_eq(rig.requests, COMMANDS);
    rig_release();
    expect_answers(HOSTS);
}

START_TEST(a_host_may_leave_while_it_waits)
{
    raw_close(queues[HOSTS - 1]);
    rig_wait(MILLISECOND_NS);
    rig_release();
    expect_answers(HOSTS - 1);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, crowd_the_cores, rig_finish);
    tcase_add_test(tests, those_that_wait_enter_as_others_finish);
    tcase_add_test(tests, commands_that_stall_do_not_keep_others_out);
    tcase_add_test(tests, a_host_may_leave_while_it_waits);
}
