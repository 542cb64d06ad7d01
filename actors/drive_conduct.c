#include "actors/drive_state.h"
#include "raid/pages.h"

enum {
    UNMENDED_MAX = 4,
    FAILURES_TOLERATED = 4,
    PROBATION_READS_MIN = 16,
    PROBATION_DOUBLINGS_MAX = 4,
    FORGIVE_TICKS = 600,
};

static void test(struct drive *drive, uint64_t offset_bytes)
{
    device_transfer(drive, &drive->test, OPERATION_READ, offset_bytes, drive->test_page,
                    PAGE_BYTES);
}

static struct device_range range_of(const struct operation *operation)
{
    struct device_range range = {operation->offset_bytes, operation->offset_bytes};
    for (uint32_t i = 0; i < operation->vector_count; i++)
        range.end_bytes += operation->vectors[i].iov_len;
    return range;
}

/* Only a whole page, as a drive may be unable to mend less. */
static void read_back(struct drive *drive, struct device_range written)
{
    struct drive_conduct *conduct = &drive->conduct;
    for (uint32_t i = 0; i < MIN(conduct->unreadable_count, UNREADABLE_REMEMBERED); i++) {
        struct device_range *unreadable = &conduct->unreadable[i];
        uint64_t page_bytes =
            roundup(MAX(written.start_bytes, unreadable->start_bytes), PAGE_BYTES);
        if (page_bytes < unreadable->end_bytes && page_bytes + PAGE_BYTES <= written.end_bytes) {
            *unreadable = (struct device_range){0};
            test(drive, page_bytes);
            return;
        }
    }
}

void conduct_note_request(struct drive *drive, const struct operation *operation, int64_t result)
{
    struct drive_conduct *conduct = &drive->conduct;
    if (operation->kind == OPERATION_READ && is_media_error(result))
        conduct->unreadable[conduct->unreadable_count++ % UNREADABLE_REMEMBERED] =
            range_of(operation);
    else if (operation->kind == OPERATION_WRITE && result == 0 && drive->phase == DRIVE_SERVING &&
             !drive->test.operation.pending)
        read_back(drive, range_of(operation));
}

void conduct_test_completed(struct drive *drive, int64_t result)
{
    struct drive_conduct *conduct = &drive->conduct;
    if (drive->phase == DRIVE_FAULTY) {
        conduct->good_reads = result == 0 ? conduct->good_reads + 1 : 0;
    } else if (result == 0) {
        conduct->unmended -= conduct->unmended > 0;
    } else if (++conduct->unmended == UNMENDED_MAX) {
        conduct->has_bad_page = true;
        conduct->bad_page_bytes = drive->test.operation.offset_bytes;
        drive_fail(drive, FAULT_IO, (int)-result);
    }
}

/* A file system that is full says nothing about the drive. */
void conduct_note_failure(struct drive *drive, int error_number)
{
    struct drive_conduct *conduct = &drive->conduct;
    conduct->good_reads = 0;
    if (drive->phase != DRIVE_SERVING || error_number == ENOSPC || error_number == EDQUOT)
        return;
    conduct->serving_ticks = 0;
    conduct->failures++;
    if (conduct->failures > FAILURES_TOLERATED)
        conduct->probation_reads = PROBATION_READS_MIN
                                   << MIN(conduct->failures - FAILURES_TOLERATED - 1,
                                          PROBATION_DOUBLINGS_MAX);
    else if (conduct->has_bad_page)
        conduct->probation_reads = PROBATION_READS_MIN;
    if (conduct->probation_reads > 0)
        seam_log(&drive->actor, LOG_LEVEL_WARNING,
                 "drive %s %s, and stays out of use until it has read well for %u s",
                 drive->setup.name,
                 conduct->has_bad_page ? "cannot read what it has rewritten" : "keeps failing",
                 conduct->probation_reads);
}

void conduct_note_serving_tick(struct drive *drive)
{
    struct drive_conduct *conduct = &drive->conduct;
    conduct->probation_reads = 0;
    if (++conduct->serving_ticks == FORGIVE_TICKS)
        conduct->failures = 0;
}

bool conduct_allows_return(struct drive *drive)
{
    struct drive_conduct *conduct = &drive->conduct;
    if (conduct->good_reads < conduct->probation_reads) {
        /* Either copy of the label will do, as for the probe. */
        if (conduct->good_reads == 0 && !conduct->has_bad_page)
            drive->probe_offset_bytes = LABEL_COPY_BYTES - drive->probe_offset_bytes;
        test(drive, conduct->has_bad_page ? conduct->bad_page_bytes : drive->probe_offset_bytes);
        return false;
    }
    conduct->has_bad_page = false;
    conduct->unmended = 0;
    return true;
}
