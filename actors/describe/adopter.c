#include "actors/adopter_state.h"
#include "actors/describe/page.h"

static void describe_copy(struct page page, const struct grain_copy *copy)
{
    static const char *const steps[] = {
        [GRAIN_CLAIMING] = "claiming a buffer",
        [GRAIN_READING] = "reading",
        [GRAIN_NARROWING] = "reading block by block",
        [GRAIN_PROBING] = "probing the source",
        [GRAIN_RETRYING] = "reading a block again",
        [GRAIN_SPOILING] = "giving up a block",
        [GRAIN_WRITING] = "writing",
    };
    page_line(page, "grain %u, for %s, %.3f ms old: %s, offset_bytes=%" PRIu64, copy->grain,
              copy->paced ? "the background" : "a host", page_age_ms(page, copy->started_ns),
              NAME_OF(steps, copy->step), copy->offset_bytes);
}

void describe_adopter(struct page page)
{
    static const char *const sources[] = {[SOURCE_CLOSED] = "closed",
                                          [SOURCE_OPENING] = "opening",
                                          [SOURCE_SAMPLING] = "sampling",
                                          [SOURCE_OPEN] = "open",
                                          [SOURCE_CLOSING] = "closing"};
    static const char *const keepers[] = {[KEEPER_LOADING] = "loading",
                                          [KEEPER_STORING] = "loaded",
                                          [KEEPER_WIPING] = "to be wiped",
                                          [KEEPER_DONE] = "wiped"};
    const struct adopter *adopter = (const struct adopter *)page.actor;
    page_line(page, "volume: nsid=%u actor=%s", adopter->spec.nsid, ACTOR_TEXT(adopter->volume));
    page_line(page, "state: %s%s", adoption_state_name(adopter->reported.state),
              adopter->stopping ? ", stopping" : "");
    page_line(page, "source: %s", NAME_OF(sources, adopter->source.phase));
    page_line(page, "record: %s, grains=%u copied=%u recorded_below=%u",
              NAME_OF(keepers, adopter->keeper.phase), adopter->plan.grains,
              adopter->record.copied_count, adopter->record.recorded_below);
    page_line(page, "work: demands=%u jobs=%u next_grain=%u", adopter->demands.count, adopter->jobs,
              adopter->next_grain);
    for (uint32_t i = 0; i < adopter->copies_allowed; i++)
        if (adopter->copies[i].step != GRAIN_IDLE)
            describe_copy(page_indented(page), &adopter->copies[i]);
}
