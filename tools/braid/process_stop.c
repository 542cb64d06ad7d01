#include "tools/braid/process.h"

#include "tools/braid/clock.h"
#include "tools/braid/command.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define GRACE_NS (15 * SECOND_NS)
#define POLL_NS (10 * MILLISECOND_NS)

bool process_running(const char *directory, uint32_t index)
{
    char path[PATH_MAX];
    int file = open(local_path(directory, index, LOCAL_PID_FILE, path), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool locked = flock(file, LOCK_SH | LOCK_NB) != 0;
    close(file);
    return locked;
}

static bool has_open(pid_t pid, const struct stat *file)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd", pid);
    DIR *descriptors = opendir(path);
    if (descriptors == NULL)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(descriptors)) != NULL;) {
        struct stat other;
        found = fstatat(dirfd(descriptors), entry->d_name, &other, 0) == 0 &&
                other.st_dev == file->st_dev && other.st_ino == file->st_ino;
    }
    closedir(descriptors);
    return found;
}

/* The number in the file may be stale, or from another namespace: then this gives 0. */
static pid_t verified_pid(const char *directory, uint32_t index)
{
    char path[PATH_MAX];
    int file = open(local_path(directory, index, LOCAL_PID_FILE, path), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    char text[16] = "";
    struct stat identity;
    bool readable = read(file, text, sizeof(text) - 1) > 0 && fstat(file, &identity) == 0;
    close(file);
    pid_t pid = (pid_t)strtol(text, NULL, 10);
    return readable && pid > 0 && has_open(pid, &identity) ? pid : 0;
}

static bool deliver(const char *directory, uint32_t index, int signal_number)
{
    pid_t pid = verified_pid(directory, index);
    /* A frozen node acts on no other signal until it continues. */
    return pid != 0 && kill(pid, signal_number) == 0 && kill(pid, SIGCONT) == 0;
}

/* Signals each of the `remaining` nodes once, and strikes them off as they end. */
static bool stop_with(const char *directory, bool remaining[LOCAL_NODES_MAX], int signal_number)
{
    bool signalled[LOCAL_NODES_MAX] = {false};
    for (uint64_t deadline_ns = clock_now_ns() + GRACE_NS; clock_now_ns() < deadline_ns;) {
        bool any = false;
        for (uint32_t index = 0; index < LOCAL_NODES_MAX; index++) {
            remaining[index] = remaining[index] && process_running(directory, index);
            if (remaining[index] && !signalled[index])
                signalled[index] = deliver(directory, index, signal_number);
            any |= remaining[index];
        }
        if (!any)
            return true;
        clock_sleep(POLL_NS);
    }
    return false;
}

bool process_stop(const char *directory, const bool chosen[LOCAL_NODES_MAX],
                  struct problem *problem)
{
    bool remaining[LOCAL_NODES_MAX];
    for (uint32_t index = 0; index < LOCAL_NODES_MAX; index++)
        remaining[index] = chosen[index];
    if (stop_with(directory, remaining, SIGTERM))
        return true;
    for (uint32_t index = 0; index < LOCAL_NODES_MAX; index++)
        if (remaining[index])
            fail(EXIT_DONE, "warning: node%u did not stop when asked; killing it", index + 1);
    return stop_with(directory, remaining, SIGKILL) ||
           refuse(problem,
                  "some nodes of %s cannot be stopped; run as the user who started them, "
                  "and check for a hung drive",
                  directory);
}

bool process_stop_all(const char *directory, uint32_t *count, struct problem *problem)
{
    bool running[LOCAL_NODES_MAX];
    *count = 0;
    for (uint32_t index = 0; index < LOCAL_NODES_MAX; index++) {
        running[index] = process_running(directory, index);
        *count += running[index];
    }
    return process_stop(directory, running, problem);
}
