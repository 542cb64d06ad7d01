/* What -fsanitize=thread calls, and the library functions that the linker wraps. */
#include "tools/probes/sharing.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#define READS(memory, bytes) sharing_note(memory, bytes, false, __builtin_return_address(0))
#define WRITES(memory, bytes) sharing_note(memory, bytes, true, __builtin_return_address(0))

/* clang-format off */
#define HOOK(type, name, ...) type name(__VA_ARGS__); type name(__VA_ARGS__)
#define WRAP(type, name, ...) type __real_##name(__VA_ARGS__); HOOK(type, __wrap_##name, __VA_ARGS__)

#define PLAIN(bytes)                                                          \
    HOOK(void, __tsan_read##bytes, void *memory) { READS(memory, bytes); }    \
    HOOK(void, __tsan_write##bytes, void *memory) { WRITES(memory, bytes); }

/* Each is sequentially consistent, which is at least what was asked for. */
#define UPDATE(bits, name, builtin)                                                               \
    HOOK(uint##bits##_t, __tsan_atomic##bits##_##name, uint##bits##_t *at, uint##bits##_t value)  \
    {                                                                                             \
        WRITES(at, sizeof(*at));                                                                  \
        return builtin(at, value, __ATOMIC_SEQ_CST);                                              \
    }
#define COMPARE(bits, name)                                                                       \
    HOOK(bool, __tsan_atomic##bits##_compare_exchange_##name, uint##bits##_t *at,                 \
         uint##bits##_t *expected, uint##bits##_t value)                                          \
    {                                                                                             \
        WRITES(at, sizeof(*at));                                                                  \
        return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST,          \
                                           __ATOMIC_SEQ_CST);                                     \
    }
#define ATOMIC(bits)                                                                              \
    HOOK(uint##bits##_t, __tsan_atomic##bits##_load, uint##bits##_t *at)                          \
    {                                                                                             \
        READS(at, sizeof(*at));                                                                   \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                             \
    }                                                                                             \
    UPDATE(bits, store, __atomic_exchange_n) UPDATE(bits, exchange, __atomic_exchange_n)          \
    UPDATE(bits, fetch_add, __atomic_fetch_add) UPDATE(bits, fetch_sub, __atomic_fetch_sub)       \
    UPDATE(bits, fetch_and, __atomic_fetch_and) UPDATE(bits, fetch_or, __atomic_fetch_or)         \
    COMPARE(bits, strong) COMPARE(bits, weak)

PLAIN(1) PLAIN(2) PLAIN(4) PLAIN(8) PLAIN(16)
ATOMIC(8) ATOMIC(16) ATOMIC(32) ATOMIC(64)

HOOK(void, __tsan_read_range, void *memory, size_t bytes) { READS(memory, bytes); }
HOOK(void, __tsan_write_range, void *memory, size_t bytes) { WRITES(memory, bytes); }
HOOK(void, __tsan_atomic_thread_fence, void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
HOOK(void, __tsan_atomic_signal_fence, void) {}
HOOK(void, __tsan_init, void) {}
HOOK(void, __tsan_func_entry, void) {}
HOOK(void, __tsan_func_exit, void) {}
/* clang-format on */

WRAP(void *, memcpy, void *to, const void *from, size_t bytes)
{
    READS(from, bytes);
    WRITES(to, bytes);
    return __real_memcpy(to, from, bytes);
}

WRAP(void *, memmove, void *to, const void *from, size_t bytes)
{
    READS(from, bytes);
    WRITES(to, bytes);
    return __real_memmove(to, from, bytes);
}

WRAP(void *, memset, void *to, int value, size_t bytes)
{
    WRITES(to, bytes);
    return __real_memset(to, value, bytes);
}

WRAP(int, memcmp, const void *a, const void *b, size_t bytes)
{
    READS(a, bytes);
    READS(b, bytes);
    return __real_memcmp(a, b, bytes);
}

WRAP(int, pthread_mutex_lock, pthread_mutex_t *mutex)
{
    WRITES(mutex, sizeof(int));
    return __real_pthread_mutex_lock(mutex);
}

WRAP(void *, mmap64, void *hint, size_t bytes, int protection, int flags, int file, off_t offset)
{
    void *memory = __real_mmap64(hint, bytes, protection, flags, file, offset);
    if (memory != MAP_FAILED)
        sharing_note_mapping(memory, bytes);
    return memory;
}
