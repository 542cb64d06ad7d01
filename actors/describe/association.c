#include "transports/association.h"
#include "actors/describe/page.h"

void describe_association(struct page page, const struct association *association)
{
    static const char *const states[] = {[ASSOCIATION_CLOSED] = "closed",
                                         [ASSOCIATION_OPENING] = "opening",
                                         [ASSOCIATION_READY] = "ready",
                                         [ASSOCIATION_CLOSING] = "closing"};
    page_line(page, "connection: %s, commands_out=%u", NAME_OF(states, association->state),
              association->timed.count);
    if (association->problem.text[0] != '\0')
        page_line(page, "last closed because: %s", association->problem.text);
}
