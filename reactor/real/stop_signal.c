#include "reactor/real/stop_signal.h"

#include "reactor/real/clock.h"
#include "reactor/real/log.h"

#include <signal.h>
#include <unistd.h>

struct stop_signal {
    struct loop *loop;
    struct message message;
    uint64_t grace_ns;
    sigset_t signals;
    sigset_t mask_before;
    pthread_t thread;
    _Atomic bool closing;
};

static bool await_closing(struct stop_signal *stop, uint64_t deadline_ns)
{
    for (uint64_t now_ns = clock_now_ns(); now_ns < deadline_ns; now_ns = clock_now_ns()) {
        struct timespec left = {.tv_sec = (time_t)((deadline_ns - now_ns) / SECOND_NS),
                                .tv_nsec = (long)((deadline_ns - now_ns) % SECOND_NS)};
        (void)sigtimedwait(&stop->signals, NULL, &left);
        if (stop->closing)
            return true;
    }
    return false;
}

static void *watch(void *argument)
{
    struct stop_signal *stop = argument;
    int number = 0;
    sigwait(&stop->signals, &number);
    if (stop->closing)
        return NULL;
    loop_post_message(stop->loop, &stop->message);
    if (await_closing(stop, clock_now_ns() + stop->grace_ns))
        return NULL;
    log_line(LOG_LEVEL_ERROR, "still not stopped %.1f s after the signal; exiting regardless",
             (double)stop->grace_ns / SECOND_NS);
    _exit(EXIT_FAILURE);
}

struct stop_signal *stop_signal_create(struct loop *loop, const struct message *message,
                                       uint64_t grace_ns)
{
    struct stop_signal *stop = allocate(1, sizeof(*stop));
    stop->loop = loop;
    stop->message = *message;
    stop->grace_ns = grace_ns;
    sigemptyset(&stop->signals);
    sigaddset(&stop->signals, SIGTERM);
    sigaddset(&stop->signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop->signals, &stop->mask_before);
    if (pthread_create(&stop->thread, NULL, watch, stop) == 0)
        return stop;

    log_line(LOG_LEVEL_WARNING, "cannot start a thread; a signal will end this process abruptly");
    pthread_sigmask(SIG_SETMASK, &stop->mask_before, NULL);
    free(stop);
    return NULL;
}

void stop_signal_destroy(struct stop_signal *stop)
{
    stop->closing = true;
    pthread_kill(stop->thread, SIGINT);
    pthread_join(stop->thread, NULL);
    pthread_sigmask(SIG_SETMASK, &stop->mask_before, NULL);
    free(stop);
}
