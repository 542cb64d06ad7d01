/* Episodes in which drives fail, wholly or in part. The last five go beyond the redundancy. */
#include "tools/sim/author.h"

/* Long enough for nodes that have just started to give up on one that has not. */
#define ABSENCE_NOTICED_NS (4 * SECOND_NS)
#define MINORITY_TAKES_OVER_NS (10 * SECOND_NS)

static void harm(struct author *author, enum action action, struct victim victim, enum part part)
{
    add_to_drive(author, short_time_ns(author), action, victim)->part = part;
}

static enum action any_harm(struct author *author)
{
    return PICK(&author->dice, ACTION_SPOIL, ACTION_CORRUPT);
}

/* Sometimes another member is away meanwhile, and hosts have to wait. */
static void trouble_drive(struct author *author, enum action action, uint64_t duration_ns)
{
    struct victim victim = any_member(author);
    bool degraded = random_percent(&author->dice, 60);
    uint32_t absent = any_member_node(author, victim.volume);
    if (degraded)
        add(author, short_time_ns(author), ACTION_CRASH, absent);
    add_to_drive(author, short_time_ns(author), action, victim);
    add_to_drive(author, duration_ns, ACTION_MEND, victim);
    author->moved |= action != ACTION_SLOW; /* a drive that fails is rebuilt elsewhere */
    if (degraded)
        add(author, short_time_ns(author), ACTION_RESTART, absent);
}

/* Often for longer than a drive, a link and a volume will wait. */
void hang_drive(struct author *author)
{
    bool lasting = random_percent(&author->dice, 50);
    trouble_drive(author, ACTION_HANG,
                  lasting ? between_ms(author, 8000, 22000) : any_time_ns(author));
}

/* An owner reaches that one without a network, so no connection times out. */
void hang_owners_drive(struct author *author)
{
    struct victim victim = any_member(author);
    add(author, short_time_ns(author), ACTION_MOVE, victim.node)->volume = victim.volume;
    author->moved = true;
    add_to_drive(author, between_ms(author, 100, 600), ACTION_HANG, victim);
    add_to_drive(author, between_ms(author, 4000, 9000), ACTION_MEND, victim);
}

void break_drive(struct author *author)
{
    enum action action = PICK(&author->dice, ACTION_BREAK, ACTION_PULL);
    trouble_drive(author, action, any_time_ns(author));
}

void hamper_drive(struct author *author)
{
    enum action action = PICK(&author->dice, ACTION_SLOW, ACTION_FILL, ACTION_WARN);
    trouble_drive(author, action, any_time_ns(author));
}

/* Some read errors are left for later episodes to stumble over. */
void spoil_chunks(struct author *author)
{
    struct victim victim = any_member(author);
    harm(author, ACTION_SPOIL, victim, PART_DATA);
    if (random_percent(&author->dice, 50))
        harm(author, ACTION_SPOIL, victim, PART_PARITY);
    if (random_percent(&author->dice, 60))
        add_to_drive(author, between_ms(author, 10, 300), ACTION_MEND, victim);
}

/* A node reads its records as it starts; only its probe of the label reads one while it runs. */
void harm_one_copy(struct author *author)
{
    struct victim victim = any_member(author);
    enum part part = PICK(&author->dice, PART_LABEL, PART_SUPERBLOCK);
    if (part == PART_LABEL && random_percent(&author->dice, 30)) {
        harm(author, ACTION_SPOIL, victim, part);
        add_to_drive(author, between_ms(author, 500, 2500), ACTION_MEND, victim);
        author->moved = true;
        return;
    }
    add(author, short_time_ns(author), ACTION_CRASH, victim.node);
    harm(author, any_harm(author), victim, part);
    add(author, short_time_ns(author), ACTION_RESTART, victim.node);
    expect_home(author);
    add_to_drive(author, 0, ACTION_MEND, victim);
}

/* The member must be caught up in full, which takes all the others. */
void ruin_member(struct author *author)
{
    struct victim victim = any_member(author);
    enum part part = PICK(&author->dice, PART_MAPS, PART_MAPS, PART_SUPERBLOCKS, PART_JOURNAL);
    if (!shape_outlives_a_node(&author->weakest))
        return;
    settle(author);
    add(author, short_time_ns(author), ACTION_CRASH, victim.node);
    harm(author, part == PART_JOURNAL ? ACTION_SPOIL : any_harm(author), victim, part);
    add(author, between_ms(author, 100, 300), ACTION_RESTART, victim.node);
    expect_home(author);
    add_to_drive(author, 0, ACTION_MEND, victim);
    settle(author);
}

void spoil_while_degraded(struct author *author)
{
    struct victim victim = any_member(author);
    uint32_t absent = any_member_node(author, victim.volume);
    add(author, short_time_ns(author), ACTION_CRASH, absent);
    harm(author, ACTION_SPOIL, victim, PART_DATA);
    harm(author, ACTION_SPOIL, victim, PART_PARITY);
    add(author, between_ms(author, 10, 500), ACTION_RESTART, absent);
}

void spoil_before_failover(struct author *author)
{
    struct victim victim = any_member(author);
    uint32_t owner = shape_home_node(author->shape, victim.volume);
    settle(author);
    harm(author, ACTION_SPOIL, victim, PART_DATA);
    add(author, short_time_ns(author), ACTION_CRASH, owner);
    add(author, between_ms(author, 100, 300), ACTION_RESTART, owner);
    add_to_drive(author, 0, ACTION_MEND, victim);
}

/* A slow drive tears more writes, and lets hosts read what the resync has not yet reached. */
void spoil_torn_stripes(struct author *author)
{
    struct victim victim = any_member(author);
    struct victim laggard = any_member(author);
    add_to_drive(author, short_time_ns(author), ACTION_SLOW, laggard);
    add(author, between_ms(author, 10, 60), ACTION_BLACKOUT, 0);
    harm(author, ACTION_SPOIL, victim, PART_TORN);
    add(author, 0, ACTION_RESTART, EVERY);
    expect_home(author);
    add_to_drive(author, 0, ACTION_MEND, laggard);
}

/* What a host has read of a torn block must last, though the copy that gave it goes. */
void read_torn_stripes(struct author *author)
{
    struct victim laggard = any_member(author);
    uint32_t absent = any_member_node(author, laggard.volume);
    slow_repairs(author);
    add_to_drive(author, short_time_ns(author), ACTION_SLOW, laggard);
    add(author, between_ms(author, 10, 60), ACTION_BLACKOUT, 0);
    add_to_drive(author, 0, ACTION_MEND, laggard);
    add(author, 0, ACTION_RESTART, EVERY);
    wait_for(author, laggard.volume, CONDITION_VERIFIED, SECOND_NS);
    add(author, 0, ACTION_CRASH, absent);
    wait_for(author, laggard.volume, CONDITION_VERIFIED, SECOND_NS / 2);
    add(author, 0, ACTION_RESTART, absent);
}

/* A member is lost together with its owner, and the operator will not wait for it. */
void force_start(struct author *author)
{
    struct victim victim = any_member(author);
    settle(author);
    if (random_percent(&author->dice, 30)) {
        add(author, short_time_ns(author), ACTION_BLACKOUT, 0);
        for (uint32_t node = 0; node < author->shape->nodes; node++)
            if (node != victim.node)
                add(author, 0, ACTION_RESTART, node);
        add(author, ABSENCE_NOTICED_NS + outwait_ns(author), ACTION_FORCE_START, 0)->volume = EVERY;
    } else {
        add(author, short_time_ns(author), ACTION_CRASH,
            shape_home_node(author->shape, victim.volume));
        add(author, 0, ACTION_CRASH, victim.node);
        add(author, author->shape->nodes > 3 ? SECOND_NS : MINORITY_TAKES_OVER_NS,
            ACTION_FORCE_START, 0)
            ->volume = victim.volume;
    }
    if (!author->moved && !shape_home_holds_member(author->shape) &&
        can_do_without(author, victim.volume, victim.node))
        expect_serving(author, victim.volume, SERVING_AFTER_SILENCE_NS);
    add(author, between_ms(author, 200, 600), ACTION_RESTART, EVERY);
}
