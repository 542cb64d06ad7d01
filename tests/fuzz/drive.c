/* Back-end commands into a drive actor, and what it loads from its drive. */
#include "raid/label.h"
#include "raid/marks.h"
#include "raid/pages.h"
#include "raid/seal.h"
#include "tests/fuzz/drive_rig.h"

enum {
    MEMBER_START_BYTES = SEGMENT_BYTES_MIN,
    RECORD_BYTES_MAX = 4 * PAGE_BYTES,
};

void fuzz_member(struct input *input)
{
    struct drive_rig *rig = drive_rig_start();
    drive_rig_play(rig, input);
    drive_rig_restart(rig);
    drive_rig_finish(rig);
}

/* A record kept twice: changes one copy or both, starting from the first if that is readable. */
static void change_twin(struct input *input, struct sim_device *device, const struct schema *schema,
                        uint64_t start_bytes, uint64_t copy_bytes)
{
    void *pages = pages_allocate(RECORD_BYTES_MAX);
    void *record = allocate(1, schema->size_bytes);
    uint64_t sequence = 0;
    sim_device_peek(device, start_bytes, pages, RECORD_BYTES_MAX);
    (void)seal_read(schema, record, &sequence, pages, RECORD_BYTES_MAX);
    size_t bytes = input_seal(input, schema, record, pages, RECORD_BYTES_MAX);
    uint32_t spared = input_choice(input, 3);
    for (uint32_t copy = 0; copy < 2; copy++)
        if (spared != copy + 1)
            sim_device_poke(device, start_bytes + copy * copy_bytes, pages, bytes);
    record_free(schema, record);
    free(record);
    free(pages);
}

/* The bits past the table's last entry are changed too. */
static void change_table(struct input *input, struct drive_rig *rig, uint64_t offset_bytes)
{
    uint32_t words[32] = {0};
    struct table table;
    input_damage(input, words, sizeof(words));
    table_init(&table, COUNT_OF(words), &rig->owner.attach.member);
    for (uint32_t i = 0; i < COUNT_OF(words); i++)
        table_set(&table, i, words[i]);
    table_begin_write(&table);
    sim_device_poke(rig->device, MEMBER_START_BYTES + offset_bytes, table.image, table.image_bytes);
    table_destroy(&table);
}

static void change_journal(struct input *input, struct drive_rig *rig)
{
    const struct layout *layout = &rig->owner.attach.spec.layout;
    uint32_t lane = input_choice(input, layout->lanes);
    struct lane_record record = {.transaction = rig->owner.transaction,
                                 .first_block = lane * layout->chunk_bytes / BACKEND_BLOCK_BYTES,
                                 .participants = 1,
                                 .blocks = PAGE_BYTES / BACKEND_BLOCK_BYTES};
    input_damage(input, &record, sizeof(record));
    uint8_t *pages = pages_allocate(JOURNAL_HEADER_BYTES + journal_data_bytes(&record));
    journal_write_header(pages, (struct journal_key){rig->owner.attach.member, rig->owner.stamp},
                         &record, pages + JOURNAL_HEADER_BYTES);
    sim_device_poke(rig->device, MEMBER_START_BYTES + layout_journal_offset_bytes(layout, lane),
                    pages, JOURNAL_HEADER_BYTES);
    free(pages);
}

/* Only then is the journal read. */
static void switch_journal_on(struct drive_rig *rig)
{
    struct member_superblock superblock = {.uuid = rig->owner.attach.member,
                                           .state = sample_state(&rig->owner, true)};
    void *pages = pages_allocate(RECORD_BYTES_MAX);
    seal_write(member_superblock_schema(), &superblock, UINT16_MAX, pages, RECORD_BYTES_MAX);
    sim_device_poke(rig->device, MEMBER_START_BYTES, pages, RECORD_BYTES_MAX);
    free(pages);
}

static void change_metadata(struct input *input, struct drive_rig *rig)
{
    switch (input_choice(input, 7)) {
    case 0:
    case 1:
        change_twin(input, rig->device, member_superblock_schema(), MEMBER_START_BYTES,
                    SUPERBLOCK_COPY_BYTES);
        break;
    case 2:
        change_twin(input, rig->device, drive_label_schema(), 0, LABEL_COPY_BYTES);
        break;
    case 3:
        change_table(input, rig, REGIONS_OFFSET_BYTES);
        break;
    case 4:
        change_table(input, rig, EXTENTS_OFFSET_BYTES);
        break;
    case 5:
        change_journal(input, rig);
        break;
    default:
        sim_device_spoil(rig->device, input_choice(input, 2) * MEMBER_START_BYTES +
                                          input_choice(input, 128) * (uint64_t)CHUNK_BYTES_MIN);
    }
}

void fuzz_metadata(struct input *input)
{
    struct drive_rig *rig = drive_rig_start();
    sim_crash(rig->machine);
    if (input_choice(input, 2) == 1)
        switch_journal_on(rig);
    for (uint32_t left = 1 + input_choice(input, 4); left > 0; left--)
        change_metadata(input, rig);
    rig->owner.attach.renew = input_choice(input, 2) == 1;
    drive_rig_restart(rig);
    drive_rig_play(rig, input);
    drive_rig_restart(rig);
    drive_rig_finish(rig);
}
