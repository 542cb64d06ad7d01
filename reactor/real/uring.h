/* One core's io_uring. Its descriptor, ring.ring_fd, is readable while completions wait. */
#pragma once

#include "reactor/real/job.h"

#include <liburing.h>

struct uring {
    struct io_uring ring;
    uint32_t in_flight;
};

/* 0 or a negated errno. */
int uring_init(struct uring *uring);
void uring_destroy(struct uring *uring);

/* Whether one more job may be added. A full queue is submitted to make room. */
bool uring_make_room(struct uring *uring);

/* A receive, send, read or write. For an accept or a connect it only awaits the socket. */
void uring_add(struct uring *uring, struct job *job);

/* One system call, or none if there is nothing to tell the kernel. */
void uring_submit(struct uring *uring);

/* The next job that has ended, with its result set, or NULL. */
struct job *uring_reap(struct uring *uring);

bool uring_has_work(const struct uring *uring);

/* Cancels what can be cancelled and waits for the rest. Call it on the thread that submitted. */
void uring_drain(struct uring *uring);
