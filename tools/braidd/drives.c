#include "tools/braidd/drives.h"

#include "raid/seal.h"
#include "reactor/real/device.h"
#include "reactor/real/log.h"

#include <blkid.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool same_drive(const char *one_path, const char *other_path)
{
    struct stat one;
    struct stat other;
    if (stat(one_path, &one) != 0 || stat(other_path, &other) != 0)
        return strcmp(one_path, other_path) == 0;
    if (S_ISBLK(one.st_mode) && S_ISBLK(other.st_mode))
        return one.st_rdev == other.st_rdev;
    return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool check_distinct(const struct config *config, struct problem *problem)
{
    const struct config_drive *drives = config->drives;
    for (uint32_t i = 0; i < config->drive_count; i++)
        for (uint32_t j = 0; j < i; j++)
            if (same_drive(drives[j].path, drives[i].path))
                return refuse(problem, "drives %s and %s are both %s; list each drive once",
                              drives[j].name, drives[i].name, drives[i].path);
    return true;
}

/* 0 if libblkid knows nothing on the drive, -EEXIST if it names `signature`, else -EIO. */
static int probe_signature(int file, char signature[NAME_BYTES])
{
    blkid_probe probe = blkid_new_probe();
    assert(probe != NULL);
    int found = blkid_probe_set_device(probe, file, 0, 0);
    if (found == 0) {
        blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_BADCSUM);
        blkid_probe_enable_partitions(probe, true);
        found = blkid_do_fullprobe(probe);
    }
    const char *type = NULL;
    if (found == 0 && blkid_probe_lookup_value(probe, "TYPE", &type, NULL) == 0)
        (void)snprintf(signature, NAME_BYTES, "%s", type);
    else if (found == 0 && blkid_probe_lookup_value(probe, "PTTYPE", &type, NULL) == 0)
        (void)snprintf(signature, NAME_BYTES, "a %s partition table", type);
    blkid_free_probe(probe);
    if (found < 0)
        return -EIO;
    return type == NULL ? 0 : -EEXIST;
}

/* A labelled drive is not probed: hosts' data on it may look like anything. */
static int find_foreign_signature(const char *path, char signature[NAME_BYTES])
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -errno;
    struct seal seal = {0};
    int result = pread(file, &seal, sizeof(seal), 0) < 0 ? -errno : 0;
    if (result == 0 && seal_claimed_bytes(&seal) == 0)
        result = probe_signature(file, signature);
    (void)posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    close(file);
    return result;
}

static bool judge_failure(const struct config_drive *drive, int error, const char *signature,
                          struct problem *problem)
{
    const char *name = drive->name;
    const char *path = drive->path;
    switch (error) {
    case EBUSY:
        return refuse(problem,
                      "drive %s (%s) is claimed by another process, or mounted; free it first",
                      name, path);
    case EEXIST:
        return refuse(problem, "drive %s (%s) holds %s; if that may be lost, erase it with wipefs",
                      name, path, signature);
    case ENOTBLK:
        return refuse(problem, "drive %s (%s) is not a file or a block device; correct its path",
                      name, path);
    case EACCES:
    case EPERM:
        return refuse(problem, "drive %s (%s): %s; let this user read and write it", name, path,
                      strerror(error));
    default:
        log_line(LOG_LEVEL_ERROR, "drive %s (%s): %s; running without it until the next start",
                 name, path, strerror(error));
        return true;
    }
}

static bool claim_drive(const struct config_drive *drive, struct drive_setup *setup,
                        struct problem *problem)
{
    memcpy(setup->name, drive->name, NAME_BYTES);
    struct device device;
    char signature[NAME_BYTES] = "";
    int result = device_open(drive->path, &device);
    if (result == 0) {
        result = find_foreign_signature(drive->path, signature);
        if (result < 0)
            close(device.handle);
    }
    setup->device = result < 0 ? result : device.handle;
    if (result < 0)
        return judge_failure(drive, -result, signature, problem);

    setup->size_bytes = device.size_bytes;
    setup->sector_bytes = device.sector_bytes;
    setup->atomic_bytes = device.atomic_bytes;
    if (!device.direct)
        log_line(LOG_LEVEL_WARNING, "drive %s (%s) has no direct I/O; using the page cache",
                 drive->name, drive->path);
    return true;
}

bool drives_claim(const struct config *config, struct node_setup *setup, struct problem *problem)
{
    if (!check_distinct(config, problem))
        return false;
    for (; setup->drive_count < config->drive_count; setup->drive_count++)
        if (!claim_drive(&config->drives[setup->drive_count], &setup->drives[setup->drive_count],
                         problem))
            return false;
    for (uint32_t i = 0; i < setup->drive_count && config->atomic_bytes != 0; i++)
        setup->drives[i].atomic_bytes = config->atomic_bytes;
    return true;
}

void drives_release(const struct node_setup *setup)
{
    for (uint32_t i = 0; i < setup->drive_count; i++)
        if (setup->drives[i].device >= 0)
            close(setup->drives[i].device);
}
