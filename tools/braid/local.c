#include "tools/braid/local.h"

#include "tools/braid/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define LOCK_PATIENCE_NS (90 * SECOND_NS)
#define LOCK_RETRY_NS (20 * MILLISECOND_NS)

const char *local_path(const char *directory, uint32_t index, const char *file, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s/node%u/%s", LOCAL_DIRECTORY_BYTES_MAX, directory, index + 1,
             file);
    return path;
}

const char *local_map_path(const char *directory, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s/store/map", LOCAL_DIRECTORY_BYTES_MAX, directory);
    return path;
}

bool local_node_count(const char *directory, uint32_t *count, struct problem *problem)
{
    char path[PATH_MAX];
    for (*count = LOCAL_NODES_MAX; *count > 0; --*count)
        if (access(local_path(directory, *count - 1, LOCAL_CONFIG, path), F_OK) == 0)
            return true;
    if (errno == EACCES)
        return refuse(problem, "no permission to read %s; run as the user who made it", directory);
    return refuse(problem, "%s holds no cluster; check the name, or make one with: braid up %s",
                  directory, directory);
}

int local_lock(const char *directory, struct problem *problem)
{
    int lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0) {
        refuse(problem, "cannot open %s: %s; name a directory of your own", directory,
               strerror(errno));
        return -1;
    }
    uint64_t deadline_ns = clock_now_ns() + LOCK_PATIENCE_NS;
    while (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (clock_now_ns() > deadline_ns) {
            close(lock);
            refuse(problem, "another braid up or down is busy in %s; let it finish", directory);
            return -1;
        }
        clock_sleep(LOCK_RETRY_NS);
    }
    return lock;
}
