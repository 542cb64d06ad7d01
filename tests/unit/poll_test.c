/* When a core polls, by made-up gaps between its work; and that it can stop. */
#include "reactor/real/poll.h"
#include "reactor/real/uring.h"
#include "tests/unit/unit.h"

#define LIMIT_NS (100 * MICROSECOND_NS)

static uint64_t now_ns = SECOND_NS;

/* Returns at how many of them it would have polled. */
static uint32_t pass_gaps(struct poll *poll, uint32_t count, uint64_t gap_ns)
{
    uint32_t polls = 0;
    for (uint32_t i = 0; i < count; i++) {
        polls += poll_begin(poll, now_ns, UINT64_MAX);
        now_ns += gap_ns;
        poll_end_gap(poll, now_ns);
    }
    return polls;
}

START_TEST(it_polls_only_while_work_comes_soon)
{
    struct poll poll = {.limit_ns = LIMIT_NS};
    ck_assert_uint_eq(pass_gaps(&poll, 100, 2 * LIMIT_NS), 0);
    ck_assert_uint_ge(pass_gaps(&poll, 100, LIMIT_NS / 2), 90);
    ck_assert_uint_le(pass_gaps(&poll, 100, 2 * LIMIT_NS), 8);
}

START_TEST(the_short_exchanges_of_an_idle_node_start_no_polling)
{
    struct poll poll = {.limit_ns = LIMIT_NS};
    for (int beat = 0; beat < 100; beat++)
        ck_assert_uint_eq(pass_gaps(&poll, 4, 1) + pass_gaps(&poll, 1, SECOND_NS), 0);
}

START_TEST(a_limit_of_zero_or_a_shared_processor_means_never)
{
    ck_assert_uint_eq(pass_gaps(&(struct poll){0}, 100, 1), 0);
    struct poll shared = {.limit_ns = LIMIT_NS, .shared_until_ns = now_ns + SECOND_NS};
    ck_assert_uint_eq(pass_gaps(&shared, 100, 1), 0);
}

/* Another processor may raise the flag just after its work has been taken. */
START_TEST(a_flag_that_the_kernel_left_up_is_no_work)
{
    struct uring uring;
    ck_assert_msg(uring_init(&uring) == 0, "this test needs io_uring");
    uring_start(&uring);
    *uring.ring.sq.kflags |= IORING_SQ_TASKRUN;
    ck_assert(!uring_has_work(&uring) && !uring_look_for_work(&uring));
    uring_destroy(&uring);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_flag_that_the_kernel_left_up_is_no_work);
    tcase_add_test(tests, it_polls_only_while_work_comes_soon);
    tcase_add_test(tests, the_short_exchanges_of_an_idle_node_start_no_polling);
    tcase_add_test(tests, a_limit_of_zero_or_a_shared_processor_means_never);
}
