/* The events of a migration: that it began, and how it ended. */
#include "cluster/events.h"
#include "cluster/migration.h"
#include "cluster/quantity.h"
#include "cluster/text.h"

static const char *layout_text(const struct layout *layout, char text[EVENT_TEXT_BYTES])
{
    text_set(text, EVENT_TEXT_BYTES, "RAID %s on %u members, with chunks of %s",
             raid_level_name(layout->level), layout->members_count, SIZE_TEXT(layout->chunk_bytes));
    return text;
}

void events_of_migration(const struct cluster_map *after, const struct map_volume *was,
                         const struct map_volume *volume, struct event_list *list)
{
    const struct volume_spec *spec = &volume->spec;
    const struct map_volume *destination = migration_destination(after, volume);
    char text[EVENT_TEXT_BYTES];
    if (uuid_equal(&was->spec.destination, &spec->destination))
        return;
    if (volume_has_migrated(was, volume))
        event_add(list, KIND_MIGRATION_FINISHED, spec->name, "has migrated to %s",
                  layout_text(&spec->layout, text));
    else if (!uuid_is_zero(&was->spec.destination))
        event_add(list, KIND_MIGRATION_CANCELLED, spec->name, "no longer migrates, and stays %s",
                  layout_text(&spec->layout, text));
    if (destination != NULL)
        event_add(list, KIND_MIGRATION_STARTED, spec->name, "is migrating to %s",
                  layout_text(&destination->spec.layout, text));
}
