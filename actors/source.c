#include "actors/source.h"

#include "actors/view.h"
#include "cluster/text.h"
#include "raid/pages.h"
#include "raid/seal.h"

#include <errno.h>

enum {
    SAMPLE_BYTES = 64 * 1024,
    IMAGE_SECTOR_BYTES = 512, /* what mkfs and partitioners assume of a file */
};

static void submit(struct source *source, enum source_phase phase, enum operation_kind kind)
{
    source->phase = phase;
    source->operation.kind = kind;
    source->operation.handle = source->handle;
    source->operation.vector_count = kind == OPERATION_READ;
    seam_submit(source->operation.actor, &source->operation);
}

void source_open(struct source *source, struct actor *actor, uint64_t tag, const char *path)
{
    assert(source->phase == SOURCE_CLOSED);
    *source = (struct source){
        .handle = -1,
        .opening = {.path = source->found.path, .read_only = true},
        .operation = {
            .tag = tag, .vectors = &source->vector, .opening = &source->opening, .actor = actor}};
    TEXT_SET(source->found.node, "%s", view_of(actor)->node_name);
    TEXT_SET(source->found.path, "%s", path);
    submit(source, SOURCE_OPENING, OPERATION_OPEN);
}

void source_close(struct source *source)
{
    submit(source, SOURCE_CLOSING, OPERATION_CLOSE);
}

static void give_up(struct source *source, int32_t error_number)
{
    source->error_number = error_number;
    source_close(source);
}

static uint64_t sample_bytes(const struct source *source)
{
    return MIN(source->found.size_bytes - source->operation.offset_bytes, SAMPLE_BYTES);
}

/* The first and the last take in the ends, where file systems and partition tables keep count. */
static void read_sample(struct source *source)
{
    uint64_t size_bytes = source->found.size_bytes;
    uint64_t span_bytes = size_bytes - MIN(size_bytes, SAMPLE_BYTES - PAGE_BYTES);
    uint64_t step_bytes = span_bytes / (SOURCE_SAMPLES - 1);
    uint64_t offset_bytes = source->found.samples_count == SOURCE_SAMPLES - 1
                                ? span_bytes
                                : step_bytes * source->found.samples_count;
    source->operation.offset_bytes = offset_bytes - offset_bytes % PAGE_BYTES;
    source->vector.iov_len = roundup(sample_bytes(source), source->opening.facts.sector_bytes);
    submit(source, SOURCE_SAMPLING, OPERATION_READ);
}

static void on_opened(struct source *source, int32_t handle)
{
    struct device_facts *facts = &source->opening.facts;
    seam_witness(source->operation.actor, facts, sizeof(*facts));
    device_facts_terminate(facts);
    source->handle = handle;
    source->found.size_bytes = facts->size_bytes;
    source->found.modified_ns = facts->modified_ns;
    source->found.sector_bytes =
        facts->nameplate.kind == DEVICE_FILE ? IMAGE_SECTOR_BYTES : facts->sector_bytes;
    if (handle < 0) {
        source->error_number = -handle;
        source->phase = SOURCE_CLOSED;
    } else if (facts->sector_bytes == 0 || PAGE_BYTES % facts->sector_bytes != 0) {
        give_up(source, EMEDIUMTYPE);
    } else if (facts->size_bytes == 0) {
        give_up(source, ENOMEDIUM);
    } else {
        source->error_number = EIO; /* until a sample has been read */
        source->vector.iov_base = pages_allocate(SAMPLE_BYTES);
        read_sample(source);
    }
}

/* A hole in a file can still be read when the drive beneath has gone, so it proves nothing. */
static void choose_sound_sector(struct source *source)
{
    const uint8_t *sample = source->vector.iov_base;
    uint64_t zero_bytes = 0;
    while (zero_bytes < sample_bytes(source) && sample[zero_bytes] == 0)
        zero_bytes++;
    seam_witness(source->operation.actor, &zero_bytes, sizeof(zero_bytes));
    source->sound_has_data = zero_bytes < sample_bytes(source);
    source->sound_offset_bytes = source->operation.offset_bytes;
    if (source->sound_has_data)
        source->sound_offset_bytes += zero_bytes - zero_bytes % PAGE_BYTES;
}

static uint32_t take_sample(struct source *source)
{
    struct actor *actor = source->operation.actor;
    uint32_t sum = checksum(UINT32_MAX, source->vector.iov_base, sample_bytes(source)) | 1;
    seam_witness(actor, &sum, sizeof(sum));
    if (source->found.samples_count == 0)
        source->has_label =
            seam_witness_decision(actor, seal_claimed_bytes(source->vector.iov_base) != 0);
    if (!source->sound_has_data)
        choose_sound_sector(source);
    source->error_number = 0;
    return sum;
}

static void on_sampled(struct source *source, int64_t result)
{
    uint32_t sum = result == 0 ? take_sample(source) : 0;
    source->found.samples[source->found.samples_count++] = sum;
    if (source->found.samples_count < SOURCE_SAMPLES) {
        read_sample(source);
        return;
    }
    source_destroy(source);
    if (source->error_number != 0)
        source_close(source);
    else
        source->phase = SOURCE_OPEN;
}

void source_complete(struct source *source, int64_t result)
{
    if (source->phase == SOURCE_OPENING)
        on_opened(source, (int32_t)result);
    else if (source->phase == SOURCE_SAMPLING)
        on_sampled(source, result);
    else
        source->phase = SOURCE_CLOSED;
}

void source_destroy(struct source *source)
{
    free(source->vector.iov_base);
    source->vector = (struct iovec){0};
}
