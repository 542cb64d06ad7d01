/* Episodes in which volumes grow, are scrubbed or change their settings. */
#include "tools/sim/author.h"

#define DONE_WITHIN_NS (30 * SECOND_NS)

/* By a few blocks, by some stripes, or so far that every member needs another segment. */
static uint64_t any_growth_bytes(struct author *author)
{
    const struct shape *shape = author->shape;
    if (shape->data <= 2 && random_percent(&author->dice, 20))
        return shape->data * (SEGMENT_BYTES_MIN - MEMBER_RECORDS_BYTES);
    return random_between(&author->dice, 1, PICK(&author->dice, 4, 100, 100)) * 4 * KIB;
}

static void resize(struct author *author, uint32_t volume)
{
    author->grown_bytes[volume] += any_growth_bytes(author);
    struct step *step = add(author, short_time_ns(author), ACTION_RESIZE, 0);
    step->volume = volume;
    step->value =
        MIN(author->shape->volume_bytes + author->grown_bytes[volume], SIM_VOLUME_BYTES_MAX);
    if (author->repair_ms != 0)
        cap_repairs(author, author->repair_ms);
}

void grow_at_once(struct author *author)
{
    resize(author, any_volume(author));
}

/* Sometimes a member is away meanwhile, and has to grow when it returns. */
void grow_volume(struct author *author)
{
    uint32_t volume = any_volume(author);
    bool degraded = random_percent(&author->dice, 40);
    uint32_t absent = any_member_node(author, volume);
    if (degraded)
        add(author, short_time_ns(author), ACTION_CRASH, absent);
    for (uint64_t left = PICK(&author->dice, 1, 1, 2); left > 0; left--) {
        resize(author, volume);
        if (random_percent(&author->dice, 60))
            interfere(author, volume, between_ms(author, 0, 8));
    }
    if (degraded)
        add(author, between_ms(author, 50, 500), ACTION_RESTART, absent);
    if (random_percent(&author->dice, 70))
        expect(author, volume, CONDITION_GROWN, DONE_WITHIN_NS);
}

/* Whatever happens meanwhile, it must find no mismatch. It may run on into later episodes. */
void scrub_sound_volume(struct author *author)
{
    struct victim victim = any_member(author);
    uint64_t lasts_ms = slow_repairs(author);
    if (random_percent(&author->dice, 40))
        add_to_drive(author, 0, ACTION_SPOIL, victim)->part =
            PICK(&author->dice, PART_DATA, PART_PARITY);
    if (author->shape->parity == 0)
        return;
    bool scheduled = random_percent(&author->dice, 30);
    if (scheduled)
        set(author, short_time_ns(author), KEY_SCRUB_EVERY, 1000);
    else
        add(author, short_time_ns(author), ACTION_SCRUB, 0)->volume = victim.volume;
    if (random_percent(&author->dice, 70))
        interfere(author, victim.volume, between_ms(author, 0, lasts_ms + 5));
    if (scheduled)
        set(author, any_time_ns(author) / 4, KEY_SCRUB_EVERY, 0);
}

static void scrub_all(struct author *author, enum action action, uint64_t lasts_ms)
{
    const struct shape *shape = author->shape;
    add(author, short_time_ns(author), action, 0)->volume = EVERY;
    /* A member that went stale would catch up from the rot, so only an owner without one dies. */
    if (shape->volumes == 1 && !author->moved && !shape_home_holds_member(shape) &&
        random_percent(&author->dice, 40)) {
        add(author, between_ms(author, 0, lasts_ms + 5), ACTION_CRASH, shape_home_node(shape, 0));
        add(author, between_ms(author, 100, 300), ACTION_RESTART, shape_home_node(shape, 0));
    }
    expect(author, EVERY, CONDITION_SCRUBBED, DONE_WITHIN_NS);
}

/* With one parity, a repair is right only where the parity is what has rotted. */
void scrub_rot(struct author *author)
{
    struct victim victim = any_member(author);
    enum part part = PICK(&author->dice, PART_DATA, PART_PARITY);
    if (author->shape->parity == 0)
        return;
    uint64_t lasts_ms = slow_repairs(author);
    settle(author);
    expect(author, EVERY, CONDITION_STEADY, DONE_WITHIN_NS);
    expect(author, EVERY, CONDITION_SCRUBBED, DONE_WITHIN_NS);
    add_to_drive(author, short_time_ns(author), ACTION_ROT, victim)->part = part;
    scrub_all(author, ACTION_SCRUB, lasts_ms);
    if (author->shape->parity == 1 && part == PART_PARITY)
        scrub_all(author, ACTION_REPAIR, lasts_ms);
    add_to_drive(author, 0, ACTION_MEND, victim);
}

void change_volume_settings(struct author *author)
{
    uint32_t volume = any_volume(author);
    if (random_percent(&author->dice, 60))
        add(author, short_time_ns(author), ACTION_PROTECT, 0)->volume = volume;
    for (uint64_t left = random_between(&author->dice, 1, 2); left > 0; left--) {
        uint64_t mode = (author->shape->journal + left) % 2;
        set(author, short_time_ns(author), KEY_JOURNAL, mode);
        interfere(author, volume, between_ms(author, 0, 8));
    }
}
