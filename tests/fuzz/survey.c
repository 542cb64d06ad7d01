/* Members' answers into the takeover decision, which never serves without enough of them. */
#include "raid/geometry.h"
#include "raid/pages.h"
#include "raid/takeover.h"
#include "tests/fuzz/samples.h"

static void fill_lanes(struct input *input, const struct layout *layout, struct lane_record *lanes)
{
    for (uint32_t left = input_choice(input, 3); left > 0; left--) {
        uint32_t lane = input_choice(input, 2);
        struct lane_record *record = &lanes[lane];
        record->first_block = lane * layout->chunk_bytes / BACKEND_BLOCK_BYTES;
        record->blocks = 1;
        record->transaction = 1 + input_choice(input, 3);
        record->participants = input_choice(input, 256);
        record->progress = (uint8_t)input_choice(input, LANE_SETTLED + 1);
        input_damage(input, record, sizeof(*record));
    }
}

static void *answer_of(struct input *input, struct owner_memory owner)
{
    const struct layout *layout = &owner.attach.spec.layout;
    uint8_t *answer = pages_allocate(survey_bytes(layout));
    owner.stamp = input_choice(input, 4);
    if (input_choice(input, 4) == 3)
        sample_spec_change(input, &owner.attach.spec);
    struct volume_state state = sample_state(&owner, input_choice(input, 2));
    input_seal(input, volume_state_schema(), &state, answer, STATE_BYTES_MAX);
    fill_lanes(input, layout, (struct lane_record *)(answer + STATE_BYTES_MAX));
    return answer;
}

static void check_mending(const struct survey *survey, const struct takeover *takeover)
{
    const struct layout *layout = &survey->latest.spec.layout;
    uint32_t lanes_to_mend = 0;
    for (uint32_t lane = 0; lane < layout->lanes; lane++) {
        struct lane_record last;
        uint32_t unfinished = takeover_unfinished(survey, takeover->current, lane, &last);
        assert((unfinished & ~takeover->current) == 0);
        assert(unfinished == 0 || blocks_in_one_chunk(layout, last.first_block, last.blocks));
        lanes_to_mend += unfinished != 0;
    }
    assert(takeover->mending == MEND_NOTHING || lanes_to_mend > 0);
}

static void check_decision(const struct survey *survey)
{
    const struct layout *layout = &survey->latest.spec.layout;
    struct takeover takeover = takeover_decide(survey, (struct repairs_done){0});
    if (takeover.wait != WAIT_NONE)
        return;
    assert((takeover.current & ~survey->answered) == 0);
    assert((takeover.current & state_stale_members(&survey->latest)) == 0);
    assert((takeover.current & (survey->blank | survey_misplaced(survey))) == 0);
    assert(!state_precedes(&survey->latest, survey->least_epoch, survey->least_stamp));
    struct grouping grouping = layout_grouping(layout);
    assert(roles_suffice(grouping, takeover.current));
    assert(count_bits(takeover.current) == layout->members_count || grouping.data == 1 ||
           (!takeover.resync && takeover.mending != MEND_BY_PARITY));
    check_mending(survey, &takeover);
    struct volume_state next =
        takeover_mark_stale(&survey->latest, takeover.current, 2, survey->highest_stamp + 1);
    assert(state_check(&next));
    assert(roles_suffice(grouping, ~state_stale_members(&next)));
}

void fuzz_survey(struct input *input)
{
    static const struct {
        enum raid_level level;
        uint32_t data;
        uint32_t parity;
    } shapes[] = {{RAID_5, 3, 1},  {RAID_0, 2, 0}, {RAID_1, 1, 2},
                  {RAID_10, 2, 1}, {RAID_6, 2, 2}, {RAID_EC, 4, 3}};
    uint32_t shape = input_choice(input, COUNT_OF(shapes));
    struct owner_memory owner =
        sample_owner_of(shapes[shape].level, shapes[shape].data, shapes[shape].parity);
    for (uint32_t left = input_choice(input, 3); left > 0; left--)
        sample_spec_change(input, &owner.attach.spec);
    slot_set slots = layout_slots(&owner.attach.spec.layout);
    void *answers[SLOTS_MAX];
    struct survey survey;
    survey_init(&survey, &owner.attach.spec);
    survey.least_stamp = input_choice(input, 4);
    survey.least_epoch = survey.least_stamp != 0;
    EACH_BIT (slot, slots) {
        answers[slot] = answer_of(input, owner);
        (void)survey_add(&survey, slot, answers[slot], input_number(input));
    }
    check_decision(&survey);
    EACH_BIT (slot, slots)
        free(answers[slot]);
}
