/* The map's side of `braid drive add` and `braid drive remove`. */
#include "cluster/enrol.h"
#include "cluster/objectives.h"
#include "cluster/text.h"
#include "proto/drive_url.h"
#include "reactor/drive_serial.h"
#include "reactor/pci_address.h"
#include "reactor/seam.h"

#include <ctype.h>

#define IMAGE_SUFFIX ".img"

enum {
    ORDINAL_BYTES = 8,
    MAP_BYTES_FOR_DRIVES = STORE_VALUE_BYTES_MAX / 16 * 15,
};

bool enrol_check_plain(const char *path, struct problem *problem)
{
    for (const char *letter = path; *letter != '\0'; letter++)
        if (iscntrl((unsigned char)*letter))
            return refuse(problem, "the device's path has a control character; use a link to it");
    return true;
}

bool enrol_check_unadopted(const struct cluster_map *map, const char *node, const char *path,
                           struct problem *problem)
{
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct volume_spec *spec = &map->volumes[i].spec;
        if (volume_exists(&map->volumes[i]) && strcmp(spec->source.node, node) == 0 &&
            strcmp(spec->source.path, path) == 0)
            return refuse(problem, "%s:%.160s is already being adopted; see braid volume show %s",
                          node, path, spec->name);
    }
    return true;
}

bool enrol_check_names(const struct drive_add *add, struct problem *problem)
{
    if (!enrol_check_plain(add->device, problem))
        return false;
    if (is_drive_url(add->device) && !drive_url_parse(add->device, &(struct drive_url){0}, problem))
        return false;
    if (add->device[0] != '/' && !is_pci_address(add->device) && !is_drive_url(add->device) &&
        drive_serial(add->device) == NULL)
        return refuse(problem, "'%s' is not an absolute path; write one like /dev/nvme1n1",
                      add->device);
    if (add->tier[0] != '\0' && !tier_check(add->tier, problem))
        return false;
    return add->name[0] == '\0' || name_check("drive", add->name, problem);
}

bool enrol_check_addition(const struct outlook *outlook, const struct drive_add *add,
                          struct problem *problem)
{
    const struct map_node *node = map_node_named(outlook->map, add->node);
    if (node == NULL)
        return refuse(problem, "there is no node '%s'; see braid node list", add->node);
    if (!enrol_check_names(add, problem) ||
        !enrol_check_unadopted(outlook->map, add->node, add->device, problem))
        return false;
    if (outlook->liveness[node->id] != LIVENESS_UNKNOWN && !outlook_staying(outlook, node->id))
        return refuse(problem, "%s is down or stopping; start it first", node->name);
    if (outlook->store_problem[0] != '\0')
        return refuse(problem, "nothing was changed, as %s", outlook->store_problem);
    return true;
}

const struct map_drive *enrol_namespace_holder(const struct cluster_map *map, uint64_t identifiers)
{
    for (uint32_t i = 0; identifiers != 0 && i < map->drives_count; i++)
        if (map->drives[i].remote.identifiers == identifiers)
            return &map->drives[i];
    return NULL;
}

bool enrol_has_room(const struct cluster_map *map)
{
    return map->drives_count < DRIVES_MAX && map_packed_bytes(map) < MAP_BYTES_FOR_DRIVES;
}

static bool is_alphanumeric(char letter)
{
    return isascii(letter) && isalnum((unsigned char)letter);
}

/* The end of its NQN, and its namespace's id: "jbof7-n1". Returns `text`, as a path. */
static const char *name_namespace(const struct drive_url *url, char text[DEVICE_PATH_BYTES])
{
    const char *colon = strrchr(url->nqn, ':');
    text_set(text, DEVICE_PATH_BYTES, "/%.40s-n%u", colon != NULL ? colon + 1 : url->nqn,
             url->nsid);
    return text;
}

/* "S123" for its first namespace, and "S123-n2" for another. Returns `text`, as a path. */
static const char *name_serial(const char *serial, char text[DEVICE_PATH_BYTES])
{
    int letters = (int)strcspn(serial, "/");
    bool first = serial[letters] == '\0' || strcmp(serial + letters, "/1") == 0;
    text_set(text, DEVICE_PATH_BYTES, "/%.*s%s%s", letters, serial, first ? "" : "-n",
             first ? "" : strrchr(serial, '/') + 1);
    return text;
}

void enrol_name_for(const char *path, uint32_t ordinal, char name[NAME_BYTES])
{
    struct drive_url url;
    char namespace_name[DEVICE_PATH_BYTES];
    if (is_drive_url(path) && drive_url_parse(path, &url, &(struct problem){0}))
        path = name_namespace(&url, namespace_name);
    if (drive_serial(path) != NULL)
        path = name_serial(drive_serial(path), namespace_name);
    const char *start = is_pci_address(path) ? path : strrchr(path, '/');
    assert(start != NULL);
    while (*start != '\0' && !is_alphanumeric(*start))
        start++;
    size_t length = strlen(start);
    size_t suffix_length = strlen(IMAGE_SUFFIX);
    if (length > suffix_length && strcmp(start + length - suffix_length, IMAGE_SUFFIX) == 0)
        length -= suffix_length;

    char stem[NAME_BYTES - ORDINAL_BYTES] = "drive";
    if (length > 0)
        TEXT_SET(stem, "%.*s", (int)length, start);
    for (char *letter = stem; *letter != '\0'; letter++)
        if (!is_alphanumeric(*letter) && *letter != '.' && *letter != '_')
            *letter = '-';
    if (ordinal == 1)
        text_set(name, NAME_BYTES, "%s", stem);
    else
        text_set(name, NAME_BYTES, "%s-%u", stem, ordinal);
}

bool enrol_was_removed(const struct cluster_map *map, const struct uuid *uuid)
{
    for (uint32_t i = 0; i < map->removed_count; i++)
        if (uuid_equal(&map->removed[i], uuid))
            return !uuid_is_zero(uuid) && map_drive(map, uuid) == NULL;
    return false;
}

bool enrol_passes_over(const struct cluster_map *map, const char *node, const char *drive)
{
    for (uint32_t i = 0; i < map->passed_over_count; i++)
        if (strcmp(map->passed_over[i].node, node) == 0 &&
            strcmp(map->passed_over[i].name, drive) == 0)
            return true;
    return false;
}

static void remember_removal(struct cluster_map *draft, const struct map_drive *drive)
{
    const char *node = map_node(draft, drive->node)->name;
    if (draft->removed_count == REMOVED_DRIVES_MAX)
        memmove(draft->removed, draft->removed + 1, --draft->removed_count * sizeof(struct uuid));
    *RECORD_APPEND(draft, removed) = drive->uuid;
    if (drive->path[0] != '\0' || draft->passed_over_count == DRIVES_MAX ||
        enrol_passes_over(draft, node, drive->name))
        return;
    struct configured_drive *entry = RECORD_APPEND(draft, passed_over);
    TEXT_SET(entry->node, "%s", node);
    TEXT_SET(entry->name, "%s", drive->name);
}

/* A deleted volume may still name a drive from which its member has been erased. */
static bool is_sound_without(const struct cluster_map *map, const struct uuid *uuid)
{
    struct cluster_map without;
    struct problem problem;
    record_copy(cluster_map_schema(), &without, map);
    enrol_remove(&without, uuid);
    bool sound = map_check(&without, &problem);
    record_free(cluster_map_schema(), &without);
    return sound;
}

bool enrol_may_remove(const struct cluster_map *map, const struct uuid *uuid)
{
    const struct map_drive *drive = map_drive(map, uuid);
    if (drive == NULL || drive->order != ORDER_REMOVE)
        return false;
    struct drive_usage *usage = map_usage(map);
    bool empty = usage[drive - map->drives].members == 0;
    free(usage);
    return empty && is_sound_without(map, uuid);
}

void enrol_remove(struct cluster_map *draft, const struct uuid *uuid)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < draft->drives_count; i++) {
        struct map_drive *drive = &draft->drives[i];
        if (uuid_equal(&drive->replace_with, uuid))
            drive->replace_with = (struct uuid){0};
        if (uuid_equal(&drive->uuid, uuid))
            remember_removal(draft, drive);
        else
            draft->drives[kept++] = *drive;
    }
    draft->drives_count = kept;
}
