/* Writing the cluster's record of events, and the events that a change to the map is in itself. */
#pragma once

#include "cluster/map.h"

/* Starts zeroed; its owner frees `events`. */
struct event_list {
    uint32_t events_count;
    struct cluster_event *events;
};

/* The result lasts until the list next grows. */
__attribute__((format(printf, 4, 5))) struct cluster_event *event_add(struct event_list *list,
                                                                      enum event_kind kind,
                                                                      const char *subject,
                                                                      const char *format, ...);

/* Gives it the next serial. A full log forgets its oldest. */
void event_log_append(struct event_log *log, const struct cluster_event *event);

void event_log_forget(struct event_log *log, uint32_t oldest_count);

/* The index of the first event after that serial, which is the count if there is none. */
uint32_t event_log_after(const struct event_log *log, uint64_t serial);

/* False for a line that this braid does not understand. */
bool event_log_read(const struct event_log *log, uint32_t index, struct cluster_event *event);

/* All that can be read after that serial. */
struct event_list event_log_list(const struct event_log *log, uint64_t after_serial);

/* With this many volumes, what befalls them all at once is told in digests. */
static inline bool events_are_crowded(const struct cluster_map *map)
{
    return map->volumes_count > 32;
}

/* events_change.c: what operators and joining nodes did between two states of the map. */
void events_of_orders(const struct cluster_map *before, const struct cluster_map *after,
                      struct event_list *list);

/* The same for the rebuilds and scrubs of one node's volumes, or with an `owner` of 0 of all. */
void events_of_upkeep(const struct cluster_map *before, const struct cluster_map *after,
                      uint16_t owner, struct event_list *list);

/* events_migration.c: the part of events_of_orders() that is about a volume's migrations. */
void events_of_migration(const struct cluster_map *after, const struct map_volume *was,
                         const struct map_volume *volume, struct event_list *list);

static inline bool volume_has_migrated(const struct map_volume *was,
                                       const struct map_volume *volume)
{
    return !uuid_equal(&was->spec.layout.uuid, &volume->spec.layout.uuid);
}

/* events_hosts.c: the part of events_of_orders() that is about hosts. */
void events_of_hosts(const struct cluster_map *before, const struct cluster_map *after,
                     struct event_list *list);

/* events_fs.c: the same for file systems. */
void events_of_filesystems(const struct cluster_map *before, const struct cluster_map *after,
                           struct event_list *list);

/* events_node.c: the part of events_of_orders() that is about nodes. */
void events_of_nodes(const struct cluster_map *before, const struct cluster_map *after,
                     struct event_list *list);
