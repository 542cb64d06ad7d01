#include "tools/braid/shape.h"

#include "reactor/core.h"
#include "tools/braid/local.h"
#include "tools/braid/text_file.h"
#include "tools/units.h"

#include <ini.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define SHAPE_VERSION "1"

static const struct number_key {
    const char *name;
    size_t offset_bytes;
    uint64_t min;
    uint64_t max;
} number_keys[] = {
    {"nodes", offsetof(struct shape, nodes), 1, LOCAL_NODES_MAX},
    {"drives", offsetof(struct shape, drives), 1, NODE_DRIVES_MAX},
    {"drive-size", offsetof(struct shape, drive_bytes), 1, INT64_MAX},
    {"cores", offsetof(struct shape, cores), 1, CORES_MAX},
    {"ram", offsetof(struct shape, ram), 0, UINT64_MAX},
    {"laid-out", offsetof(struct shape, laid_out), 0, 1},
    {"volumes-left", offsetof(struct shape, volumes_left), 0, LOCAL_NODES_MAX},
};

struct reading {
    struct shape *shape;
    uint32_t numbers_seen; /* a bit per key */
    bool version_known;
};

const char *shape_path(const char *directory, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/" SHAPE_FILE, directory);
    return path;
}

bool shape_exists(const char *directory)
{
    char path[PATH_MAX];
    return access(shape_path(directory, path), F_OK) == 0;
}

static int read_key(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct reading *reading = context;
    struct problem ignored;
    if (strcmp(name, "version") == 0)
        reading->version_known = strcmp(value, SHAPE_VERSION) == 0;
    if (strcmp(name, "frontend") == 0)
        return address_parse(value, &reading->shape->frontend, &ignored);
    for (uint32_t i = 0; i < COUNT_OF(number_keys); i++) {
        const struct number_key *key = &number_keys[i];
        uint64_t *number = (uint64_t *)((char *)reading->shape + key->offset_bytes);
        if (strcmp(name, key->name) != 0)
            continue;
        reading->numbers_seen |= 1U << i;
        return number_parse(value, number, &ignored) && *number >= key->min && *number <= key->max;
    }
    return true;
}

bool shape_load(const char *directory, struct shape *shape, struct problem *problem)
{
    char path[PATH_MAX];
    *shape = (struct shape){0};
    struct reading reading = {.shape = shape};
    int bad_line = ini_parse(shape_path(directory, path), read_key, &reading);
    if (bad_line < 0)
        return refuse(problem, "cannot read %s; run as the user who made it", path);
    if (!reading.version_known)
        return refuse(problem,
                      "%s is not of version " SHAPE_VERSION "; use the braid that wrote it", path);
    if (bad_line > 0)
        return refuse(problem, "%s:%d is not as braid up wrote it; undo the edit", path, bad_line);
    if (reading.numbers_seen != (1U << COUNT_OF(number_keys)) - 1 || shape->frontend.port == 0 ||
        shape->volumes_left > shape->nodes)
        return refuse(problem, "%s is not as braid up wrote it; undo the edit", path);
    return true;
}

bool shape_save(const char *directory, const struct shape *shape, struct problem *problem)
{
    char path[PATH_MAX];
    char address[ADDRESS_BYTES];
    struct text_file file;
    text_file_begin(&file);
    fputs("# braid up's own record. To change a node, edit its " LOCAL_CONFIG ".\n"
          "version = " SHAPE_VERSION "\n",
          file.stream);
    fprintf(file.stream, "frontend = %s\n", address_format(&shape->frontend, address));
    for (uint32_t i = 0; i < COUNT_OF(number_keys); i++)
        fprintf(file.stream, "%s = %" PRIu64 "\n", number_keys[i].name,
                *(const uint64_t *)((const char *)shape + number_keys[i].offset_bytes));
    return text_file_commit(&file, shape_path(directory, path), problem);
}
