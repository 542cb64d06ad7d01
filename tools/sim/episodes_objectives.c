/* Episodes in which a volume's objectives move its members. */
#include "tools/sim/author.h"

static void want(struct author *author, uint32_t volume, enum aim aim)
{
    struct step *step = add(author, 0, ACTION_WANT, 0);
    step->volume = volume;
    step->value = aim;
}

/* The volume ends without objectives, as its tier may have no room for the member. */
void demote_drive(struct author *author)
{
    struct victim victim = any_member(author);
    uint64_t lasts_ms = slow_repairs(author);
    settle(author);
    want(author, victim.volume, AIM_TIER_0);
    author->moved = author->migrated = true;
    wait_for(author, victim.volume, CONDITION_PLACED, SECOND_NS);
    add_to_drive(author, 0, ACTION_DEMOTE, victim);
    wait_for(author, victim.volume, CONDITION_MOVING, SECOND_NS);
    interfere(author, victim.volume, between_ms(author, 0, lasts_ms + 3));
    if (random_percent(&author->dice, 70))
        wait_for(author, victim.volume, CONDITION_PLACED, 2 * SECOND_NS);
    want(author, victim.volume, AIM_NONE);
}

/* Faults strike on the way in, inside and on the way out. Other episodes count on failovers. */
void confine_volume(struct author *author)
{
    uint32_t volume = any_volume(author);
    uint64_t lasts_ms = slow_repairs(author);
    settle(author);
    want(author, volume, AIM_CONFINED);
    author->moved = author->migrated = true;
    author->weakest.failure_domain = DOMAIN_DRIVE;
    if (random_percent(&author->dice, 40))
        interfere(author, volume, aim_at_migration(author, volume));
    wait_for(author, volume, CONDITION_PLACED, 5 * SECOND_NS);
    add(author, 0, ACTION_BURST, 0);
    for (uint64_t left = PICK(&author->dice, 1, 2); left > 0; left--)
        interfere(author, volume, short_time_ns(author));
    want(author, volume, AIM_NONE);
    if (random_percent(&author->dice, 40))
        interfere(author, volume, between_ms(author, 0, lasts_ms + 3));
    expect(author, volume, CONDITION_PLACED, 30 * SECOND_NS);
}
