/*
 * Puts one question to several members in turn, through one buffer. An inquiry that is stopped
 * while its buffer is lent keeps it until the answer, and a new one waits for that.
 */
#include "actors/volume_state.h"

void inquiry_ask(struct volume *volume, struct inquiry *inquiry)
{
    inquiry->lent = true;
    if (inquiry->question != NULL)
        memcpy(slice_data(volume->actor.core, inquiry->claim.buffer), inquiry->question,
               inquiry->bytes);
    volume_call(volume, first_bit(inquiry->members),
                (struct member_command){.opcode = inquiry->opcode}, inquiry->claim.buffer,
                inquiry->purpose);
}

void inquiry_start(struct volume *volume, struct inquiry *inquiry, slot_set members)
{
    inquiry->members = members;
    if (members != 0 && !inquiry->lent &&
        buffer_claim(&volume->actor, &inquiry->claim, RESERVE_RECOVERY, inquiry->bytes,
                     inquiry->purpose))
        inquiry_ask(volume, inquiry);
}

void inquiry_stop(struct inquiry *inquiry)
{
    inquiry->members = 0;
    if (!inquiry->lent)
        buffer_drop(&inquiry->claim);
}

void *inquiry_answered(struct volume *volume, struct inquiry *inquiry, bool in_term)
{
    inquiry->lent = false;
    if (!in_term) {
        buffer_drop(&inquiry->claim);
        inquiry_start(volume, inquiry, inquiry->members);
        return NULL;
    }
    return slice_data(volume->actor.core, inquiry->claim.buffer);
}

bool inquiry_continue(struct volume *volume, struct inquiry *inquiry)
{
    inquiry->members &= inquiry->members - 1;
    if (inquiry->members != 0)
        inquiry_ask(volume, inquiry);
    else
        inquiry_stop(inquiry);
    return inquiry->members != 0;
}
