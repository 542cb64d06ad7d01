/*
 * Messages from one core to one other, in order and without a lock. What does not fit waits on
 * the sender's side, so sending never fails; the bound is the mailbox's.
 */
#pragma once

#include "reactor/core.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    RING_SLOTS = 256
};

struct ring {
    /* The sender's alone. */
    alignas(CACHE_LINE_BYTES) uint32_t written;
    uint32_t taken_seen;
    struct mailbox overflow;

    alignas(CACHE_LINE_BYTES) _Atomic uint32_t published;
    _Atomic bool overflowing;
    alignas(CACHE_LINE_BYTES) _Atomic uint32_t taken;
    alignas(CACHE_LINE_BYTES) struct message slots[RING_SLOTS];
};

struct ring *ring_create(void);
void ring_destroy(struct ring *ring);

/* The sender's side. The receiver sees nothing until ring_publish(), which says if it sees more. */
void ring_send(struct ring *ring, const struct message *message);
bool ring_publish(struct ring *ring);
bool ring_can_publish(const struct ring *ring);

/* The receiver's side. ring_receive() returns true if it made room that the sender waits for. */
bool ring_receive(struct ring *ring, struct core *core);
bool ring_can_receive(const struct ring *ring);
