#include "reactor/real/clock.h"

#include <errno.h>
#include <sys/file.h>
#include <time.h>

#define PATIENCE_NS (2 * SECOND_NS)
#define PAUSE_NS (2 * MILLISECOND_NS)

uint64_t clock_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

int clock_left_ms(uint64_t deadline_ns)
{
    uint64_t now_ns = clock_now_ns();
    return now_ns < deadline_ns ? (int)howmany(deadline_ns - now_ns, MILLISECOND_NS) : 0;
}

uint64_t patience_deadline_ns(void)
{
    return clock_now_ns() + PATIENCE_NS;
}

bool patience_pause(uint64_t deadline_ns)
{
    if (clock_now_ns() >= deadline_ns)
        return false;
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    return true;
}

int patience_lock(int descriptor)
{
    uint64_t deadline_ns = patience_deadline_ns();
    while (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return -errno;
        if (!patience_pause(deadline_ns))
            return -EBUSY;
    }
    return 0;
}
