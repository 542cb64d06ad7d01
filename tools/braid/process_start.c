#include "tools/braid/process.h"

#include "tools/braid/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_ERROR_MARK " error: "

/* The one beside this program, or else a bare name to look up on PATH. */
static const char *find_braidd(char path[PATH_MAX])
{
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof("braidd"));
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (slash == NULL)
        return "braidd";
    memcpy(slash + 1, "braidd", sizeof("braidd"));
    return access(path, X_OK) == 0 ? path : "braidd";
}

/* The child inherits no signal settings, and no descriptor on which our caller might wait. */
static int spawn_detached(char *const *arguments, int log, pid_t *pid)
{
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    int error = posix_spawnp(pid, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

bool process_start(const char *directory, uint32_t index, bool traced, struct child *child,
                   struct problem *problem)
{
    char path[PATH_MAX];
    int log = open(local_path(directory, index, LOCAL_LOG, path),
                   O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (log < 0)
        return refuse_write(path, problem);
    *child = (struct child){.log_bytes = lseek(log, 0, SEEK_END)};

    char program[PATH_MAX];
    const char *arguments[] = {find_braidd(program), "--config",
                               local_path(directory, index, LOCAL_CONFIG, path),
                               traced ? "--trace" : NULL, NULL};
    int error = spawn_detached((char *const *)arguments, log, &child->pid);
    close(log);
    return error == 0 ||
           refuse(problem, "cannot run braidd: %s; install it beside braid or on PATH",
                  strerror(error));
}

/* Finds the last error that the log gained after `offset_bytes`. */
static bool logged_error(const char *path, off_t offset_bytes, struct problem *error)
{
    FILE *log = fopen(path, "re");
    if (log == NULL)
        return false;
    bool found = false;
    char line[2 * PROBLEM_BYTES];
    fseeko(log, offset_bytes, SEEK_SET);
    while (fgets(line, sizeof(line), log) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        const char *mark = strstr(line, LOG_ERROR_MARK);
        if (mark != NULL) {
            refuse(error, "%s", mark + strlen(LOG_ERROR_MARK));
            found = true;
        }
    }
    fclose(log);
    return found;
}

static bool disk_is_full(const char *path)
{
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0;
}

bool process_ended(const char *directory, uint32_t index, struct child *child, struct problem *why)
{
    int status = 0;
    if (child->pid == 0 || waitpid(child->pid, &status, WNOHANG) == 0)
        return false;
    child->pid = 0;

    char log[PATH_MAX];
    local_path(directory, index, LOCAL_LOG, log);
    if (WIFSIGNALED(status))
        refuse(why, "it was ended by signal %d; see %s", WTERMSIG(status), log);
    else if (WEXITSTATUS(status) == 0)
        refuse(why, "it was told to stop");
    else if (logged_error(log, child->log_bytes, why))
        return true;
    else if (disk_is_full(log))
        refuse(why, "the disk that holds %s is full; free some space and try again", directory);
    else
        refuse(why, "it exited with status %d; see %s", WEXITSTATUS(status), log);
    return true;
}
