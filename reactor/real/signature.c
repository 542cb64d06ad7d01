#include "reactor/real/signature.h"

#include <blkid.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    SIGNATURES_MAX = 1024 /* ZFS has 128 magic numbers in each of four labels */
};

/* libblkid reads at any alignment, so the device goes through the page cache meanwhile. */
struct search {
    int32_t handle;
    int file_flags;
    blkid_probe probe;
};

static bool search_begin(struct search *search, int32_t handle)
{
    *search = (struct search){handle, fcntl(handle, F_GETFL), blkid_new_probe()};
    assert(search->probe != NULL);
    if (fcntl(handle, F_SETFL, search->file_flags & ~O_DIRECT) != 0 ||
        blkid_probe_set_device(search->probe, handle, 0, 0) != 0)
        return false;
    blkid_probe_set_superblocks_flags(search->probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_BADCSUM |
                                                         BLKID_SUBLKS_MAGIC);
    blkid_probe_enable_partitions(search->probe, true);
    blkid_probe_set_partitions_flags(search->probe, BLKID_PARTS_MAGIC | BLKID_PARTS_FORCE_GPT);
    return true;
}

static int search_end(struct search *search, bool succeeded)
{
    blkid_free_probe(search->probe);
    (void)posix_fadvise(search->handle, 0, 0, POSIX_FADV_DONTNEED);
    return fcntl(search->handle, F_SETFL, search->file_flags) == 0 && succeeded ? 0 : -EIO;
}

int signature_find(int32_t handle, char signature[SIGNATURE_BYTES])
{
    struct search search;
    int found = search_begin(&search, handle) ? blkid_do_fullprobe(search.probe) : -1;
    const char *type = NULL;
    signature[0] = '\0';
    if (found == 0 && blkid_probe_lookup_value(search.probe, "TYPE", &type, NULL) == 0)
        (void)snprintf(signature, SIGNATURE_BYTES, "%s", type);
    else if (found == 0 && blkid_probe_lookup_value(search.probe, "PTTYPE", &type, NULL) == 0)
        (void)snprintf(signature, SIGNATURE_BYTES, "a %s partition table", type);
    return search_end(&search, found >= 0);
}

static bool wipe_each(blkid_probe probe)
{
    for (uint32_t i = 0; i < SIGNATURES_MAX; i++) {
        int found = blkid_do_probe(probe);
        if (found != 0)
            return found > 0;
        if (blkid_do_wipe(probe, false) != 0)
            return false;
    }
    return false;
}

int signature_wipe_all(int32_t handle)
{
    struct search search;
    bool wiped = search_begin(&search, handle) && wipe_each(search.probe) && fsync(handle) == 0;
    (void)ioctl(handle, BLKRRPART); /* so that the kernel forgets the partitions, if it had any */
    return search_end(&search, wiped);
}
