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
