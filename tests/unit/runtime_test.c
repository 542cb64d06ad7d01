/* Real cores: messages between them, sleep, signals and the fallback. */
#include "reactor/real/ring.h"
#include "reactor/real/runtime.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NOTE = EVENT_TYPE_LIMIT + 1,
    STOPPED = 42,
};

struct player {
    struct actor actor;
    actor_id partner;
    uint64_t burst;
    uint64_t sent;
    uint64_t received;
    uint64_t goal; /* 0 for one that only echoes */
    struct timer timer;
};

static struct runtime *create(uint32_t core_count, bool without_io_uring)
{
    struct runtime *runtime = runtime_create(&(struct runtime_options){
        .core_count = core_count,
        .reserves = buffer_reserves_for(0),
        .without_io_uring = without_io_uring,
        .log_level = LOG_LEVEL_WARNING,
    });
    ck_assert_ptr_nonnull(runtime);
    return runtime;
}

static void send_next(struct player *player)
{
    actor_send(&player->actor, player->partner, NOTE, &player->sent, sizeof(player->sent));
    player->sent++;
}

static void play(struct actor *actor, const struct message *message)
{
    struct player *player = (struct player *)actor;
    if (message->type == NOTE && message->body[0] != player->received++)
        seam_stop(actor, EXIT_FAILURE);
    else if (player->goal == 0)
        send_next(player);
    else if (player->received == player->goal)
        seam_stop(actor, STOPPED);
    else if (player->received == player->sent)
        for (uint64_t i = 0; i < player->burst; i++)
            send_next(player);
}

/* A lost wake-up would hang this, as no core has a timer to rescue it. */
static void exchange(bool without_io_uring, uint64_t burst, uint64_t rounds)
{
    static const struct actor_class class = {"player", sizeof(struct player), play, NULL};
    struct runtime *runtime = create(3, without_io_uring);
    struct player *server = actor_spawn(runtime_cores(runtime)[2], &class);
    struct player *echo = actor_spawn(runtime_cores(runtime)[1], &class);
    server->partner = echo->actor.id;
    echo->partner = server->actor.id;
    server->burst = burst;
    server->goal = burst * rounds;
    actor_defer(&server->actor);
    ck_assert_int_eq(runtime_run(runtime), STOPPED);
    ck_assert_uint_eq(echo->received, burst * rounds);
    runtime_destroy(runtime);
}

START_TEST(sleeping_cores_wake_each_other)
{
    exchange(_i, 1, 2000);
}

START_TEST(bursts_far_beyond_a_ring_arrive_in_order)
{
    exchange(_i, 40 * RING_SLOTS + 1, 5);
}

START_TEST(a_full_ring_tells_both_sides_when_to_act)
{
    struct ring *ring = ring_create();
    struct core core = {0};
    for (uint32_t i = 0; i <= RING_SLOTS; i++)
        ring_send(ring, &(struct message){.type = i});
    ck_assert(!ring_can_receive(ring));
    ck_assert(ring_publish(ring) && !ring_can_publish(ring));
    ck_assert(ring_receive(ring, &core) && ring_can_publish(ring));
    ring_send(ring, &(struct message){.type = RING_SLOTS + 1});
    ck_assert(ring_publish(ring) && !ring_receive(ring, &core));
    for (uint32_t i = 0; i < RING_SLOTS + 2; i++, mailbox_pop(&core.mailbox))
        ck_assert_uint_eq(mailbox_peek(&core.mailbox)->type, i);
    mailbox_destroy(&core.mailbox);
    ring_destroy(ring);
}

static void stop(struct actor *actor, const struct message *message)
{
    seam_stop(actor, message->type == NOTE ? (int)message->body[0] : sched_getcpu());
}

static const struct actor_class stopper_class = {"stopper", sizeof(struct player), stop, NULL};

static int run_for(struct runtime *runtime, uint64_t delay_ns)
{
    struct player *stopper = actor_spawn(runtime_cores(runtime)[0], &stopper_class);
    timer_start(&stopper->actor, &stopper->timer, delay_ns, 0);
    int exit_status = runtime_run(runtime);
    runtime_destroy(runtime);
    return exit_status;
}

START_TEST(idle_cores_do_not_spin)
{
    run_for(create(2, _i), SECOND_NS);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    ck_assert_int_eq(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec, 0);
    ck_assert_int_lt(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec, 200000);
    ck_assert_int_lt(usage.ru_nvcsw, 100);
}

START_TEST(cores_run_where_they_are_pinned)
{
    uint16_t cpu = (uint16_t)sched_getcpu();
    struct runtime_options options = {1, &cpu, .reserves = buffer_reserves_for(0)};
    ck_assert_int_eq(run_for(runtime_create(&options), 1), cpu);
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    ck_assert_int_eq(CPU_COUNT(&allowed), 1);

    cpu = CPU_SETSIZE - 1;
    struct runtime *refused = runtime_create(&options);
    int error = errno;
    ck_assert(refused == NULL && error == EINVAL);
}

START_TEST(a_signal_delivers_the_message)
{
    struct runtime *runtime = create(2, false);
    struct actor *stopper = actor_spawn(runtime_cores(runtime)[0], &stopper_class);
    struct message message = {.to = stopper->id, .type = NOTE, .body = {STOPPED}};
    runtime_stop_on_signal(runtime, &message, 60 * SECOND_NS);
    kill(getpid(), _i == 0 ? SIGTERM : SIGINT);
    ck_assert_int_eq(runtime_run(runtime), STOPPED);
    runtime_destroy(runtime);
}

START_TEST(a_stop_that_is_ignored_ends_the_process)
{
    struct runtime *runtime = create(1, false);
    runtime_stop_on_signal(runtime, &(struct message){.to = 1, .type = NOTE}, MILLISECOND_NS);
    kill(getpid(), SIGTERM);
    runtime_run(runtime);
}

/* As container runtimes do, for this test's process. */
static void forbid_io_uring(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(rules), rules};
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

START_TEST(where_io_uring_is_forbidden_it_falls_back_and_says_so)
{
    FILE *log = tmpfile();
    ck_assert_int_eq(dup2(fileno(log), STDERR_FILENO), STDERR_FILENO);
    forbid_io_uring();
    exchange(false, 1, 10);
    char line[256] = "";
    ck_assert_int_gt(pread(fileno(log), line, sizeof(line) - 1, 0), 0);
    ck_assert_ptr_nonnull(strstr(line, "Z warning: io_uring is not available (Operation not"));
    fclose(log);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sleeping_cores_wake_each_other, 0, 2);
    tcase_add_loop_test(tests, bursts_far_beyond_a_ring_arrive_in_order, 0, 2);
    tcase_add_test(tests, a_full_ring_tells_both_sides_when_to_act);
    tcase_add_loop_test(tests, idle_cores_do_not_spin, 0, 2);
    tcase_add_test(tests, cores_run_where_they_are_pinned);
    tcase_add_loop_test(tests, a_signal_delivers_the_message, 0, 2);
    tcase_add_exit_test(tests, a_stop_that_is_ignored_ends_the_process, EXIT_FAILURE);
    tcase_add_test(tests, where_io_uring_is_forbidden_it_falls_back_and_says_so);
}
