/*
 * A drive's record, by which it is kept out of use although its label can be read. Read errors do
 * not count against it, as volumes mend them by rewriting; pages that fail again after that do. So
 * does failing time after time. It must then read well for a while before it is loaded again.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    UNREADABLE_REMEMBERED = 16
};

struct drive_conduct {
    struct device_range {
        uint64_t start_bytes;
        uint64_t end_bytes;
    } unreadable[UNREADABLE_REMEMBERED]; /* the latest, in a ring */
    uint32_t unreadable_count;
    uint32_t unmended; /* rewritten pages that could not be read back, less those that could */

    uint32_t failures; /* while serving, since it was last forgiven */
    uint32_t serving_ticks;
    uint32_t probation_reads; /* in a row, at one per tick */
    uint32_t good_reads;
    bool has_bad_page;
    uint64_t bad_page_bytes;
};

struct drive;
struct operation;

/* After each of a request's device operations. */
void conduct_note_request(struct drive *drive, const struct operation *operation, int64_t result);
void conduct_note_failure(struct drive *drive, int error_number);
void conduct_note_serving_tick(struct drive *drive);
void conduct_test_completed(struct drive *drive, int64_t result);

/* Once per tick, for a faulty drive with nothing in flight. If not yet, it is being tested. */
bool conduct_allows_return(struct drive *drive);
