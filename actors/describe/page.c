#include "actors/describe/page.h"

#include "raid/geometry.h"

#include <ctype.h>
#include <stdarg.h>

enum {
    LINE_BYTES = 1024,
    ITEMS_SHOWN_MAX = 32,
};

void page_line(struct page page, const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    for (char *at = line; *at != '\0'; at++)
        if (iscntrl((unsigned char)*at))
            *at = '?';
    fprintf(page.out, "%*s%s\n", (int)(2 * page.depth), "", line);
}

void page_slab(struct page page, const char *title, const struct slab *slab,
               void (*describe)(struct page page, const void *item))
{
    bool *is_free = allocate(slab->capacity, sizeof(*is_free));
    for (uint32_t i = 0; i < slab->capacity - slab->used; i++)
        is_free[slab->free_indexes[i]] = true;

    page_line(page, "%s: %u", title, slab->used);
    uint32_t shown = 0;
    for (uint32_t index = 0; index < slab->capacity && shown < ITEMS_SHOWN_MAX; index++) {
        if (!is_free[index]) {
            describe(page_indented(page), slab_at(slab, index));
            shown++;
        }
    }
    if (shown < slab->used)
        page_line(page_indented(page), "and %u more", slab->used - shown);
    free(is_free);
}

const char *name_among(const char *const *names, size_t count, uint32_t value)
{
    return value < count && names[value] != NULL ? names[value] : "unnamed";
}

const char *roles_text(uint64_t mask, char text[ROLES_TEXT_BYTES])
{
    int used_bytes = 0;
    snprintf(text, ROLES_TEXT_BYTES, "none");
    EACH_BIT (role, mask)
        used_bytes += snprintf(text + used_bytes, (size_t)(ROLES_TEXT_BYTES - used_bytes), "%s%u",
                               used_bytes == 0 ? "" : ",", role);
    return text;
}

const char *actor_id_text(actor_id id, char text[ACTOR_TEXT_BYTES])
{
    if (id == 0)
        snprintf(text, ACTOR_TEXT_BYTES, "nobody");
    else
        snprintf(text, ACTOR_TEXT_BYTES, "@%u.%u", actor_core_index(id), (uint32_t)(id >> 32));
    return text;
}

#define DESCRIBER_ENTRY(class) {#class, describe_##class},

void actor_describe(const struct actor *actor, FILE *out)
{
    static const struct {
        const char *class;
        void (*describe)(struct page page);
    } describers[] = {DESCRIBED_CLASSES(DESCRIBER_ENTRY)};

    struct page page = {.out = out, .depth = 1, .actor = actor};
    for (size_t i = 0; i < COUNT_OF(describers); i++)
        if (strcmp(describers[i].class, actor->class->name) == 0)
            describers[i].describe(page);
    page_line(page, "waits for: operations=%u buffers=%u timers=%u", actor->operations_pending,
              actor->claims_waiting, actor->timers.count);
}
