/* A model of coherent caches of endless size, with a word of state for each line of memory. */
#include "tools/probes/sharing.h"

#include "reactor/base.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    LINE_BYTES = 64,
    THREADS_MAX = 24,
    MAPPINGS_MAX = 256,
    ROUTES_MAX = 1 << 16,
    CODE_BITS = 30,
};

#define SHADOW_BYTES ((UINT64_C(1) << 48) / LINE_BYTES * sizeof(struct line))

/* All zero until it is written during a count. */
struct line {
    uint64_t code : CODE_BITS;
    uint64_t writer : 64 - CODE_BITS - THREADS_MAX;
    uint64_t holders : THREADS_MAX; /* a bit for each thread that has the latest content */
};

union route {
    struct {
        uint64_t from_code : CODE_BITS;
        uint64_t to_code : CODE_BITS;
        uint64_t writes : 1;
        uint64_t payload : 1;
    };
    uint64_t key;
};

extern const char __executable_start[];

static _Atomic struct line *shadow;
static _Atomic bool counting;
static _Atomic bool planted;

static _Thread_local uint32_t thread_number; /* from 1 */
static _Atomic uint32_t thread_count;
static struct {
    _Alignas(LINE_BYTES) uint64_t accesses;
} threads[THREADS_MAX];

static _Atomic uint32_t mapping_count;
static struct {
    uintptr_t start;
    size_t bytes;
} mappings[MAPPINGS_MAX];

static struct {
    _Atomic uint64_t key;
    _Atomic uint64_t count;
} routes[ROUTES_MAX];

bool sharing_is_planted(void)
{
    return planted;
}

void sharing_note_mapping(const void *memory, size_t bytes)
{
    uint32_t index = mapping_count++;
    assert(index < MAPPINGS_MAX);
    mappings[index].start = (uintptr_t)memory;
    mappings[index].bytes = bytes;
}

static bool is_payload(uintptr_t address)
{
    for (uint32_t i = 0; i < mapping_count; i++)
        if (address - mappings[i].start < mappings[i].bytes)
            return true;
    return false;
}

static void count(union route route)
{
    for (uint64_t tries = 0; tries < ROUTES_MAX; tries++) {
        uint64_t slot = (route.key % (ROUTES_MAX - 1) + tries) % ROUTES_MAX;
        uint64_t key = routes[slot].key;
        if ((key == 0 && atomic_compare_exchange_strong(&routes[slot].key, &key, route.key)) ||
            key == route.key) {
            routes[slot].count++;
            return;
        }
    }
    assert(!"too many pairs of places share lines");
}

/* A read counts if it has to fetch another's write, and a write if it follows another's. */
static void touch(uintptr_t address, bool writes, uint32_t code)
{
    _Atomic struct line *line = &shadow[address / LINE_BYTES];
    uint32_t own_bit = 1U << (thread_number - 1);
    struct line before = *line;
    if (writes) {
        before = atomic_exchange(line, ((struct line){code, thread_number, own_bit}));
        if (before.writer == 0 || before.writer == thread_number)
            return;
    } else {
        struct line after;
        do {
            if (before.writer == 0 || (before.holders & own_bit))
                return;
            after = before;
            after.holders |= own_bit;
        } while (!atomic_compare_exchange_weak(line, &before, after));
    }
    union route route = {.key = 0};
    route.from_code = before.code;
    route.to_code = code;
    route.writes = writes;
    route.payload = is_payload(address);
    count(route);
}

void sharing_note(const volatile void *memory, size_t bytes, bool writes, const void *code)
{
    if (!counting || bytes == 0)
        return;
    if (thread_number == 0)
        thread_number = ++thread_count;
    assert(thread_number <= THREADS_MAX);
    threads[thread_number - 1].accesses++;
    uintptr_t start = (uintptr_t)memory;
    /* One less than a return address is within the call. */
    uint32_t offset = (uint32_t)((const char *)code - __executable_start - 1);
    for (uintptr_t at = start - start % LINE_BYTES; at < start + bytes; at += LINE_BYTES)
        touch(at, writes, offset);
}

static void begin(bool with_plant)
{
    counting = false;
    madvise(shadow, SHADOW_BYTES, MADV_DONTNEED);
    for (uint32_t slot = 0; slot < ROUTES_MAX; slot++)
        routes[slot].count = 0;
    for (uint32_t i = 0; i < THREADS_MAX; i++)
        threads[i].accesses = 0;
    planted = with_plant;
    counting = true;
    fputs("sharing: begin\n", stderr);
}

static void end(void)
{
    counting = planted = false;
    for (uint32_t slot = 0; slot < ROUTES_MAX; slot++) {
        union route route = {.key = routes[slot].key};
        if (routes[slot].count > 0)
            fprintf(stderr, "sharing: %s %s %#x %#x %" PRIu64 "\n", route.writes ? "write" : "read",
                    route.payload ? "payload" : "state", (unsigned)route.from_code,
                    (unsigned)route.to_code, (uint64_t)routes[slot].count);
    }
    uint64_t accesses = 0;
    for (uint32_t i = 0; i < THREADS_MAX; i++)
        accesses += threads[i].accesses;
    fprintf(stderr, "sharing: end %" PRIu64 "\n", accesses);
}

static void *obey(void *signals)
{
    for (int number = 0; sigwait(signals, &number) == 0;)
        if (number == SHARING_END)
            end();
        else
            begin(number == SHARING_BEGIN_PLANTED);
    return NULL;
}

/* The program's threads inherit a mask with our signals, and ours takes none of the program's. */
__attribute__((constructor)) static void start(void)
{
    shadow = mmap(NULL, SHADOW_BYTES, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shadow == MAP_FAILED) {
        perror("sharing: error: cannot reserve address space");
        exit(EXIT_FAILURE);
    }
    madvise(shadow, SHADOW_BYTES, MADV_NOHUGEPAGE);
    madvise(shadow, SHADOW_BYTES, MADV_DONTDUMP);
    mapping_count = 0; /* the shadow is not the program's */

    static sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, SHARING_BEGIN);
    sigaddset(&ours, SHARING_BEGIN_PLANTED);
    sigaddset(&ours, SHARING_END);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, obey, &ours);
    assert(error == 0);
    sigorset(&before, &before, &ours);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
