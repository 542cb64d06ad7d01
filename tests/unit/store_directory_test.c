#include "cluster/store_directory.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RIVALS = 4,
    RIVAL_SWAPS = 25,
    FILE_BYTES = 32 + sizeof(uint64_t),
};

static struct store_backend *store;

static int64_t get(uint64_t *number, uint64_t *revision)
{
    return store->get(store, (struct iovec){number, sizeof(*number)}, revision);
}

static int64_t swap(uint64_t number, uint64_t revision)
{
    return store->swap(store, (struct iovec){&number, sizeof(number)}, &revision);
}

static void expect(uint64_t expected_number, uint64_t expected_revision)
{
    uint64_t number = 0;
    uint64_t revision = UINT64_MAX;
    ck_assert_int_eq(get(&number, &revision), expected_revision == 0 ? 0 : sizeof(number));
    ck_assert_uint_eq(number, expected_number);
    ck_assert_uint_eq(revision, expected_revision);
}

static void open_store(void)
{
    scratch_enter();
    store = store_directory_open("store");
    ck_assert_ptr_nonnull(store);
}

START_TEST(a_swap_needs_the_current_revision)
{
    open_store();
    expect(0, 0);
    ck_assert_int_eq(swap(7, 1), -ESTALE);
    ck_assert_int_eq(swap(7, 0), 0);
    ck_assert_int_eq(swap(8, 0), -ESTALE);
    store->destroy(store);
    store = store_directory_open("store");
    expect(7, 1);
}

static void count_up(void)
{
    for (int done = 0; done < RIVAL_SWAPS;) {
        uint64_t number = 0;
        uint64_t revision = 0;
        int64_t result = get(&number, &revision);
        result = result < 0 ? result : swap(number + 1, revision);
        if (result != 0 && result != -ESTALE && result != -EBUSY)
            _exit(EXIT_FAILURE);
        done += result == 0;
    }
    _exit(EXIT_SUCCESS);
}

START_TEST(rival_processes_lose_no_update)
{
    open_store();
    for (int i = 0; i < RIVALS; i++)
        if (fork() == 0)
            count_up();
    for (int i = 0, status = -1; i < RIVALS; i++)
        ck_assert(wait(&status) > 0 && status == 0);
    expect(RIVALS * RIVAL_SWAPS, RIVALS * RIVAL_SWAPS);
}

START_TEST(a_wait_ends_on_a_change_a_cancel_or_time)
{
    open_store();
    int cancel = eventfd(0, 0);
    if (fork() == 0) {
        usleep(100000);
        _exit((int)-swap(1, 0));
    }
    ck_assert_int_eq(store->wait(store, 0, cancel), 0);
    ck_assert_int_eq(store->wait(store, 1, cancel), -ETIMEDOUT);
    eventfd_write(cancel, 1);
    ck_assert_int_eq(store->wait(store, 1, cancel), -ECANCELED);
}

START_TEST(a_stuck_lock_holder_fails_swaps_but_not_gets)
{
    open_store();
    ck_assert_int_eq(swap(1, 0), 0);
    int holder = open("store", O_RDONLY);
    ck_assert_int_eq(flock(holder, LOCK_EX), 0);
    ck_assert_int_eq(swap(2, 1), -EBUSY);
    expect(1, 1);
    close(holder);
    ck_assert_int_eq(swap(2, 1), 0);
}

START_TEST(any_damage_is_noticed)
{
    open_store();
    ck_assert_int_eq(swap(1, 0), 0);
    uint8_t file[FILE_BYTES];
    ck_assert_int_eq(read(open("store/map", O_RDONLY), file, sizeof(file)), FILE_BYTES);
    uint64_t number = 0;
    uint64_t revision = 0;
    for (size_t i = 0; i < FILE_BYTES; i++) {
        scratch_write("store/map", file, i);
        ck_assert_int_eq(get(&number, &revision), -EBADMSG);
        file[i] ^= 1;
        scratch_write("store/map", file, FILE_BYTES);
        ck_assert_int_eq(get(&number, &revision), -EBADMSG);
        file[i] ^= 1;
    }
}

START_TEST(a_write_that_fails_keeps_the_last_value)
{
    static char large[128 * 1024];
    open_store();
    ck_assert_int_eq(swap(1, 0), 0);
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){65536, 65536}), 0);
    ck_assert_int_eq(store->swap(store, (struct iovec){large, sizeof(large)}, &(uint64_t){1}),
                     -EFBIG);
    expect(1, 1);
    ck_assert_int_eq(store->get(store, (struct iovec){large, 1}, &(uint64_t){0}), -EMSGSIZE);
}

START_TEST(a_missing_directory_is_not_an_empty_store)
{
    open_store();
    ck_assert_int_eq(rename("store", "elsewhere"), 0);
    ck_assert_int_eq(get(&(uint64_t){0}, &(uint64_t){0}), -ENOENT);
    ck_assert_int_eq(swap(1, 0), -ENOENT);
    ck_assert_ptr_null(store_directory_open("no/parent"));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_swap_needs_the_current_revision);
    tcase_add_test(tests, rival_processes_lose_no_update);
    tcase_add_test(tests, a_wait_ends_on_a_change_a_cancel_or_time);
    tcase_add_test(tests, a_stuck_lock_holder_fails_swaps_but_not_gets);
    tcase_add_test(tests, any_damage_is_noticed);
    tcase_add_test(tests, a_write_that_fails_keeps_the_last_value);
    tcase_add_test(tests, a_missing_directory_is_not_an_empty_store);
}
