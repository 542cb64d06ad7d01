/* What each class of actor writes its description with. */
#pragma once

#include "actors/describe/describe.h"
#include "proto/nvme_text.h"

#include <inttypes.h>

struct page {
    FILE *out;
    uint32_t depth; /* of indentation */
    const struct actor *actor;
};

enum {
    ROLES_TEXT_BYTES = 192
};

__attribute__((format(printf, 2, 3))) void page_line(struct page page, const char *format, ...);

static inline struct page page_indented(struct page page)
{
    page.depth++;
    return page;
}

/* A line with the number of items in use, and below it the first few of them. */
void page_slab(struct page page, const char *title, const struct slab *slab,
               void (*describe)(struct page page, const void *item));

/* NAME_OF(array of names, value): never NULL. */
#define NAME_OF(names, value) name_among((names), COUNT_OF(names), (value))
const char *name_among(const char *const *names, size_t count, uint32_t value);

/* A mask of roles as `0,1,3`, or `none`. */
#define ROLES_TEXT(mask) roles_text((mask), (char[ROLES_TEXT_BYTES]){0})
const char *roles_text(uint64_t mask, char text[ROLES_TEXT_BYTES]);

static inline const char *yes_or_no(bool value)
{
    return value ? "yes" : "no";
}

/* How long ago `then_ns` was; negative if it is still to come. */
static inline double page_age_ms(struct page page, uint64_t then_ns)
{
    return (double)(int64_t)(page.actor->core->now_ns - then_ns) / (double)MILLISECOND_NS;
}

/* Parts that several classes have. */
struct association;
struct target_queue;
void describe_association(struct page page, const struct association *association);
void describe_target_queue(struct page page, const struct target_queue *queue,
                           enum command_set commands);
const char *liveness_text(uint32_t liveness);

/* The classes. Each describes page.actor: here if its state has a header, else in its own file. */
/* clang-format off */
#define DESCRIBED_CLASSES(CLASS) \
    CLASS(acceptor) \
    CLASS(admin) \
    CLASS(adopter) \
    CLASS(agent) \
    CLASS(drive) \
    CLASS(feed) \
    CLASS(host) \
    CLASS(inquirer) \
    CLASS(inspector) \
    CLASS(link) \
    CLASS(local_link) \
    CLASS(listener) \
    CLASS(meter) \
    CLASS(node) \
    CLASS(path) \
    CLASS(peer) \
    CLASS(remote) \
    CLASS(scrape) \
    CLASS(shard) \
    CLASS(subsystem) \
    CLASS(volume) \
    /* end of the list */
/* clang-format on */

#define DECLARE_DESCRIBER(class) void describe_##class(struct page page);
DESCRIBED_CLASSES(DECLARE_DESCRIBER)
